import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import nbformat
import pandas as pd
import pytest
import yaml
from PIL import Image
from tiny_book import MARROWBOOK, TRIALS, answer, wait_for, write_chapter

from helpers.book import chapters
from helpers.book.build import build
from helpers.cli import main
from helpers.errors import UserError
from helpers.study import predictions

ROOT = Path(__file__).parents[1]


def test_a_build_runs_what_changed_and_survives_failures(book, capsys):
    page, source = book / "_build/html/book/01-a.html", book / "notebooks/01-a.ipynb"
    before = source.read_bytes()
    assert main(["build", "--only", "a", "-p", "epochs", "7"]) == 0
    assert "answer 777" in page.read_text() and str(book) not in page.read_text()
    assert "has not been run" in page.with_name("02-b.html").read_text()
    assert source.read_bytes() == before
    good = page.read_text()

    write_chapter(book, "02-b", "1 / 0")
    capsys.readouterr()
    assert main(["build", "-p", "epochs", "7"]) == 1
    said = capsys.readouterr()
    assert "unchanged" in said.out
    assert "Chapter 02-b failed in code cell 2:" in said.err and "ZeroDivisionError" in said.err

    write_chapter(book, "02-b", "pass", text="A [broken link](nowhere.md).")
    assert main(["build", "-p", "epochs", "7"]) == 1
    assert "nowhere" in capsys.readouterr().err
    assert page.read_text() == good

    executed = book / "book/01-a.ipynb"
    executed.write_text(executed.read_text().replace("Prose.", "My own notes."))
    assert main(["build"]) == 1
    assert "has been edited" in capsys.readouterr().err
    assert "My own notes." in executed.read_text()


def test_an_edit_to_prose_runs_no_code_and_an_edit_to_code_does(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    code = "import os; print(os.urandom(8).hex())"
    write_chapter(book, "01-a", code)
    build(book, only=["1"])
    first = answer(book)
    write_chapter(book, "01-a", code, text="Better words.")
    build(book, only=["1"])
    assert answer(book) == first and "Better words." in (book / "book/01-a.ipynb").read_text()
    write_chapter(book, "01-a", code + " ; pass")
    build(book, only=["1"])
    assert answer(book) != first


READER = """import os, pathlib
from functools import partial
from helpers import data as cell_data, trials
from helpers.data import Cells

place = pathlib.Path("..", "else" + "where")
import sys; sys.path.append(str(place))
import lookup
cells = cell_data.load(place / "cells")
[text] = trials.compute([(place / "in a trial").read_text])
chance = os.urandom(8).hex(), trials.compute([partial(os.urandom, 8)])[0].hex()
print(lookup.N, (place / "in a cell").read_text(), text, cells[0].max(), len(cells), *chance)"""


def test_a_page_runs_again_when_anything_that_it_read_changes_or_on_request(book, monkeypatch):
    def picture(path, level):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), level).save(path)

    def built(*options):
        assert main(["build", "--only", "1", *options]) == 0
        return answer(book).split()

    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    write_chapter(book, "01-a", READER)
    place = book / "elsewhere"
    picture(place / "cells/a/1.png", 1), picture(place / "cells/b/1.png", 99)
    for name, text in [("lookup.py", "N = 1"), ("in a cell", "1"), ("in a trial", "1")]:
        (place / name).write_text(text)
    first = built()
    assert first[:5] == list("11112") and built() == first
    again = built("--rerun")
    assert again[5] != first[5] and again[6] != first[6]
    for change, expected in [
        (lambda: (place / "lookup.py").write_text("N = 1 + 1"), "21112"),
        (lambda: (place / "in a cell").write_text("2"), "22112"),
        (lambda: (place / "in a trial").write_text("2"), "22212"),
        (lambda: picture(place / "cells/a/1.png", 2), "22222"),
        (lambda: picture(place / "cells/b/2.png", 98), "22223"),
    ]:
        change()
        found = built()
        assert found[:5] == list(expected) and found[6] == again[6]
    assert str(book) not in (book / "book/01-a.ipynb").read_text()


def test_a_dry_run_lists_the_trials_and_runs_none(book, monkeypatch, capsys):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    write_chapter(book, "01-a", TRIALS)
    assert main(["build", "--dry-run", "--only", "1"]) == 0
    said = capsys.readouterr().out
    assert "7 trials: 0 cached, 7 to run" in said
    assert (
        "to run  trial(DummyClassifier(random_state=2, strategy='stratified'), 8 cells, 4" in said
    )
    assert not [*book.glob("cache/*"), *book.glob("book/*.ipynb"), *book.glob("_build")]
    build(book, only=["1"])
    assert len(list(book.glob("cache/trials/*"))) == 7
    assert main(["build", "--dry-run", "--only", "1", "-p", "epochs", "5"]) == 0
    assert "9 trials: 7 cached, 2 to run" in capsys.readouterr().out
    write_chapter(book, "01-a", "1 / 0")
    assert main(["build", "--dry-run", "--only", "1"]) == 1


@pytest.mark.parametrize("address", ["", "https://github.com/some-lab/cells.git"])
def test_launch_buttons_appear_with_an_address_and_open_the_sources(book, address):
    ours = yaml.safe_load((ROOT / "_config.yml").read_text())
    config = {key: ours[key] for key in ("only_build_toc_files", "execute", "launch_buttons")}
    config["repository"] = ours["repository"] | {"url": address}
    config["sphinx"] = {"extra_extensions": ["helpers.book.launch"]}
    (book / "_config.yml").write_text(yaml.safe_dump(config))
    html = build(book, only=["2"]).parent
    page = (html / "book/02-b.html").read_text()
    links = re.findall(r'href="(https://(?:mybinder|colab)[^"]*)', page)
    assert "mybinder" not in (html / "book/index.html").read_text()
    if not address:
        assert not links and not (html / "colab").exists()
        return
    assert links == [
        "https://mybinder.org/v2/gh/some-lab/cells/main?urlpath=lab/tree/notebooks/02-b.ipynb",
        "https://colab.research.google.com/github/some-lab/cells/blob/colab/02-b.ipynb",
    ]
    cells = nbformat.read(html / "colab/02-b.ipynb", 4).cells
    assert "https://github.com/some-lab/cells /content" in cells[1].source
    assert cells[-1].source == "print('second')"


def test_lab_serves_the_notebooks_with_this_python(book):
    options = ["--no-browser", "--ip=127.0.0.1", "--IdentityProvider.token=secret"]
    home = {
        "JUPYTER_RUNTIME_DIR": str(book / "runtime"),
        "JUPYTER_CONFIG_DIR": str(book / "runtime"),
    }
    with subprocess.Popen([*MARROWBOOK, "lab", *options], env=os.environ | home) as server:
        try:
            wait_for(lambda: list(book.glob("runtime/jpserver-*.html")))
            url = json.loads(next(book.glob("runtime/jpserver-*.json")).read_text())["url"]

            def ask(what):
                with suppress(URLError):  # the server writes its address before it listens
                    return json.load(urlopen(f"{url}api/{what}?token=secret"))

            listing = wait_for(lambda: ask("contents/notebooks"))
            kernels = ask("kernelspecs")
        finally:
            server.terminate()
    assert "01-a.ipynb" in [entry["name"] for entry in listing["content"]]
    assert kernels["default"] == "python3"


EXPERIMENTS = """from functools import partial
from sklearn.dummy import DummyClassifier
from helpers import splits, trials
from helpers.data import load
from helpers.study import Record

cells = load(data).sample(3)
record, folds = Record("01-a", cells), splits.folds(cells)
dice = {"dice": DummyClassifier(strategy="uniform", random_state=epochs)}
found = record.experiment("first", partial(trials.run, dice, cells, folds))
print("|".join(found) + "|")"""


def test_an_experiment_is_recorded_as_it_ends_and_is_not_trained_again(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    write_chapter(book, "01-a", f"{EXPERIMENTS}\n1 / 0")
    assert main(["build", "--profile", "study", "--only", "1"]) == 1
    stored = pd.read_csv(book / "book/results/01-a/predictions/first.csv.gz")
    assert list(stored)[:6] == ["method", "fold", "id", "truth", "predicted", "confidence"]
    assert len(stored) == 30 and (stored["confidence"] == 0.1).all()

    shutil.rmtree(book / "cache/trials")
    write_chapter(book, "01-a", EXPERIMENTS)
    build(book, "study", only=["1"])
    assert "recorded study (30 drawn cells, 10 classes)|this run|" in answer(book)
    assert not (book / "cache/trials").exists()
    build(book, "study", only=["1"], overrides={"epochs": "6"})
    assert len(list(book.glob("cache/trials/*"))) == 3
    assert pd.read_csv(book / "book/results/01-a/predictions/first.csv.gz").equals(stored)

    note = (book / "book/results/01-a/predictions/first.yml").read_text()
    write_chapter(book, "01-a", EXPERIMENTS.replace("uniform", "prior"))
    assert main(["build", "--profile", "study", "--only", "1", "--keep", "frist"]) == 1
    assert main(["build", "--profile", "study", "--only", "1", "--keep", "first"]) == 0
    assert (book / "book/results/01-a/predictions/first.yml").read_text() == note
    assert len(list(book.glob("cache/trials/*"))) == 3


def test_a_long_experiment_resumes_at_the_run_that_failed(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    stored, first = book / "book/results/01-a", "partial(trials.run, dice, cells, folds)"
    second = "lambda: trials.run(dice, cells, folds[:1]).assign(method='second')"
    write_chapter(book, "01-a", EXPERIMENTS.replace(first, f"{first}, lambda: 1 / 0"))
    assert main(["build", "--profile", "study", "--only", "1"]) == 1
    assert [bool(part) for part in predictions.read_parts(stored, "first")] == [True, False]

    shutil.rmtree(book / "cache/trials")
    write_chapter(book, "01-a", EXPERIMENTS.replace(first, f"{first}, {second}"))
    build(book, "study", only=["1"], overrides={"epochs": "5"})
    assert "recorded study" not in answer(book)  # half an experiment is not shown
    build(book, "study", only=["1"])
    assert len(list(book.glob("cache/trials/*"))) == 1
    assert [len(part.table) for part in predictions.read_parts(stored, "first")] == [30, 10]
    assert len(pd.read_csv(stored / "predictions/first.csv.gz")) == 40

    write_chapter(book, "01-a", EXPERIMENTS.replace(first, f"{first}, {first}"))
    with pytest.raises(UserError, match="methods of its own"):
        build(book, "study", only=["1"])


def test_a_dry_run_lists_every_run_of_an_experiment(book, capsys):
    first = "partial(trials.run, dice, cells, folds)"
    second = "partial(trials.run, {'largest': DummyClassifier()}, cells, folds)"
    write_chapter(book, "01-a", EXPERIMENTS.replace(first, f"{first}, {second}"))
    assert main(["build", "--only", "1", "--dry-run"]) == 0
    assert "6 trials: 0 cached" in capsys.readouterr().out


def test_an_experiment_that_read_a_file_is_never_taken_from_the_record(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    (book / ".mine").mkdir()
    reading = f"""lambda: trials.run(dice, cells, folds).assign(
        note=open({str(book / ".mine/note")!r}).read()
    )"""
    code = EXPERIMENTS.replace("partial(trials.run, dice, cells, folds)", reading)
    write_chapter(book, "01-a", code)
    for note in ("old", "new"):
        (book / ".mine/note").write_text(note)
        build(book, "study", only=["1"])
        assert set(pd.read_csv(book / "book/results/01-a/predictions/first.csv.gz")["note"]) == {
            note
        }


def test_only_the_plain_study_is_recorded(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    build(book, "study", only=["1"], overrides={"epochs": "9"})
    assert not (book / "book/results").exists()
    profiles = "study: {01-a: {epochs: 5, by_set: {drawn: {epochs: 6}}}}"
    (book / "notebooks/profiles.yml").write_text(profiles)
    build(book, "study", only=["1"])
    assert (book / "book/results/01-a-drawn/answer.csv").read_text() == "6"
    assert (book / "book/results/01-a/answer.csv").read_text() == "5"
    assert "--profile study --only 01-a" in (book / "book/results/01-a/run.yml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "epoks", "2"], "Did you mean epochs?"),
        (["-p", "epochs", "many"], "epochs takes a value such as 3"),
        (["--only", "9"], "the chapters are 01-a, 02-b"),
        (["--profile", "slow"], "the profiles are quick, study"),
        (["--data", "nowhere"], "neither a path nor one of"),
        (["--out", "mine"], "not a built book"),
    ],
)
def test_a_bad_request_stops_before_anything_runs(book, capsys, arguments, message):
    (book / "mine/html").mkdir(parents=True)
    (book / "mine/html/thesis.html").touch()
    assert main(["build", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(book.glob("book/*.ipynb"))


@pytest.mark.parametrize("profile", ["quick", "study", "paper"])
def test_every_profile_fits_the_real_chapters(profile):
    typed = {"classes": "no, 01", "learning_rate": "1e-3", "shots": "1,2", "per_class": "none"}
    found = chapters.configure(chapters.read_chapters(ROOT), profile, "pbc", typed)
    merged = {name: value for chapter in found for name, value in chapter.parameters.items()}
    assert len(found) == 6
    assert [merged[name] for name in typed] == [["no", "01"], 0.001, [1, 2], None]
    assert {(c.parameters["data"], c.parameters["listed"]) for c in found} == {("pbc", None)}


def test_the_study_on_other_cells_does_without_absent_annotations(tmp_path, monkeypatch):
    monkeypatch.setenv("MARROWBOOK_DATA", str(tmp_path))
    third = chapters.choose(chapters.read_chapters(ROOT), ["3"])
    for data, masks in [(None, "wbc-masks"), ("drawn", "drawn")]:
        assert chapters.configure(third, "study", data, {})[0].parameters["masks"] == masks


def test_init_copies_the_sources_and_overwrites_nothing(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    assert len(chapters.read_chapters(tmp_path)) == 6
    assert not list(tmp_path.glob("book/*.ipynb"))
    (tmp_path / "notebooks/02-esn.ipynb").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert (tmp_path / "notebooks/02-esn.ipynb").read_text() == "mine"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_sources_store_checked_text_and_no_other_output(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    checked = [cell for cell in cells if "nbval-check-output" in cell.metadata.get("tags", [])]
    assert checked and checked == [cell for cell in cells if cell.outputs]
    assert {output.output_type for cell in checked for output in cell.outputs} == {"stream"}


def test_nbval_fails_once_a_checked_output_is_altered(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/01-cells.ipynb", 4)
    imports = nbformat.v4.new_code_cell("import pandas as pd\nfrom helpers import metrics")
    notebook.cells = [imports, *(cell for cell in notebook.cells if cell.get("outputs"))]
    intact = nbformat.writes(notebook)
    (tmp_path / "intact.ipynb").write_text(intact)
    (tmp_path / "altered.ipynb").write_text(intact.replace("accuracy: 0.950", "accuracy: 0.951"))
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-rf", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    failed = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert len(failed) == 1 and "altered.ipynb" in failed[0], done.stdout
