import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from helpers import metrics, page, plots
from helpers.data import Cells, catalog
from helpers.page import predictions
from helpers.page.results import RECORD_INTO, Record

AWKWARD = ["<b>x</b>", r"$\nosuch_$", "NA"]


def awkward_cells():
    images = np.random.default_rng(0).integers(256, size=(3, 8, 8, 3), dtype=np.uint8)
    return Cells.from_arrays(images, AWKWARD, name="<b>mine</b>")


def test_class_names_stay_text_on_pages_and_in_plots(monkeypatch):
    shown, cells = [], awkward_cells()
    monkeypatch.setattr(page, "display", lambda html: shown.append(html.data))
    page.banner(cells, "quick")
    page.table(cells.counts(), AWKWARD[0])
    page.say(AWKWARD[0])
    assert all("&lt;b&gt;" in html and "<b>" not in html for html in shown) and len(shown) == 3

    counts = metrics.confusion(pd.DataFrame({"truth": AWKWARD, "predicted": AWKWARD}), AWKWARD)
    [ax] = plots.confusions({"": counts})
    ax.figure.savefig(io.BytesIO())  # would raise if the dollars were read as a formula
    assert [label.get_text() for label in ax.get_yticklabels()] == AWKWARD
    plt.close("all")


def test_a_kept_table_comes_back_as_recorded(tmp_path, monkeypatch):
    folder = tmp_path / "book/results/chapter"
    folder.mkdir(parents=True)
    monkeypatch.setenv("MARROWBOOK_BOOK", str(tmp_path))
    cells = awkward_cells()
    assert Record("chapter", cells).recorded("data") is None
    monkeypatch.setenv(RECORD_INTO, str(folder))
    record = Record("chapter", cells)
    record.keep("counts", cells.counts())
    assert record.recorded("counts", ["label"])["cells"].to_dict() == dict.fromkeys(AWKWARD, 1)
    assert record.source() == "3 <b>mine</b> cells, 3 classes"


def test_the_recorded_study_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Record("01-cells", awkward_cells()).source() == "5,891 MLL cells, 21 classes"


def test_a_chapter_shows_each_of_its_studies_without_running_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("MARROWBOOK_BOOK", str(tmp_path))
    table = pd.DataFrame([["m", 0, "a", "x", "x", 1.0]], columns=predictions.COLUMNS)
    for folder, name, classes in (("01-a", "mll", "y x"), ("01-a-pbc", "pbc", "z x")):
        study = tmp_path / "book/results" / folder
        predictions.write(study, "first", [predictions.Part(table, {})])
        (study / "data.csv").write_text(f"data,cells,classes\n{name},9,{classes}\n")
    record = Record("01-a", awkward_cells())
    assert [record.classes(title) for title in record.experiment("first")] == [
        ["y", "x"],
        ["z", "x"],
    ]


def test_experiments_join_only_in_the_runs_that_have_them_all():
    first, second = (pd.DataFrame({"method": [name]}) for name in "ab")
    both = page.joined({"this run": first, "study": first}, {"this run": second})
    assert {title: list(table["method"]) for title, table in both.items()} == {
        "this run": ["a", "b"]
    }


def test_the_glossary_defines_every_class_and_gives_its_code():
    text = (Path(__file__).parents[1] / "book/glossary.md").read_text(encoding="utf-8")
    for code, name in (catalog.MLL | catalog.PBC).items():
        assert f"\n### {name.lower()}\n" in text
        assert re.search(rf"\[{name}\].*\| {code} \|", text)
