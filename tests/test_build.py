import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from helpers.book import chapters
from helpers.book.build import build
from helpers.cli import main

ROOT = Path(__file__).parents[1]
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
KEEP = """import os, pathlib
if folder := os.environ["MARROWBOOK_RECORD_INTO"]:
    pathlib.Path(folder, "answer.csv").write_text(str(epochs))"""


def write_chapter(root, name, code, text="Prose."):
    cells = [
        new_markdown_cell(f"# {name}\n\n{text}"),
        new_code_cell('data = "drawn"\nepochs = 3\nrate = 0.1', metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), root / f"notebooks/{name}.ipynb")


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A book of two tiny chapters, as the working folder."""
    for folder in ("book", "notebooks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "_config.yml").write_text(
        "only_build_toc_files: true\nexecute: {execute_notebooks: 'off'}\n"
    )
    (tmp_path / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters:\n- file: book/01-a\n- file: book/02-b\n"
    )
    (tmp_path / "book/index.md").write_text("# Front\n")
    (tmp_path / "notebooks/profiles.yml").write_text("quick: {}\nstudy: {01-a: {epochs: 5}}\n")
    write_chapter(tmp_path, "01-a", f"{KEEP}\nprint('answer', epochs * 111)")
    write_chapter(tmp_path, "02-b", "print('second')")
    monkeypatch.chdir(tmp_path)
    return tmp_path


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
    assert "Chapter 02-b failed" in said.err and "ZeroDivisionError" in said.err

    write_chapter(book, "02-b", "pass", text="A [broken link](nowhere.md).")
    assert main(["build", "-p", "epochs", "7"]) == 1
    assert "nowhere" in capsys.readouterr().err
    assert page.read_text() == good

    executed = book / "book/01-a.ipynb"
    executed.write_text(executed.read_text().replace("Prose.", "My own notes."))
    assert main(["build"]) == 1
    assert "has been edited" in capsys.readouterr().err
    assert "My own notes." in executed.read_text()


def test_only_the_plain_study_is_recorded(book, monkeypatch):
    monkeypatch.setattr("helpers.book.site.render", lambda *_: None)
    build(book, "study", only=["1"], overrides={"epochs": "9"})
    assert not (book / "book/results").exists()
    build(book, "study", only=["1"])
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
    original = ROOT / "notebooks/01-cells.ipynb"
    shutil.copy(original, tmp_path / "intact.ipynb")
    (tmp_path / "altered.ipynb").write_text(
        original.read_text(encoding="utf-8").replace("accuracy: 0.950", "accuracy: 0.951"), "utf-8"
    )
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-rf", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    failed = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert len(failed) == 1 and "altered.ipynb" in failed[0], done.stdout
