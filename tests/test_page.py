import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from helpers import metrics, page, plots
from helpers.book.marks import VECTORS
from helpers.book.outputs import Outputs
from helpers.data import Cells, catalog
from helpers.page.atlas import descriptions
from helpers.study import RECORD_INTO, Record, predictions

AWKWARD = ["<b>x</b>", r"$\nosuch_$", "NA"]


def awkward_cells():
    images = np.random.default_rng(0).integers(256, size=(3, 8, 8, 3), dtype=np.uint8)
    return Cells.from_arrays(images, AWKWARD, name="<b>mine</b>")


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    for module in (page.text, page.drawing):
        monkeypatch.setattr(
            module, "display", lambda data, metadata, raw: outputs.append((data, metadata))
        )
    return outputs


def test_class_names_stay_text_on_pages_and_in_plots(shown):
    cells = awkward_cells()
    answers = pd.DataFrame({"id": cells.ids, "truth": AWKWARD, "predicted": AWKWARD[::-1]})
    page.banner(cells, "quick")
    page.table(cells.counts(), AWKWARD[0])
    page.say(AWKWARD[0])
    for kind in (page.atlas, page.quiz, page.browse):
        kind(cells, answers)
    pages = [data["text/html"] for data, _ in shown]
    assert all("&lt;b&gt;" in html and "<b>" not in html for html in pages) and len(pages) == 6

    counts = metrics.confusion(answers, AWKWARD)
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
    for folder, name, classes in (("01-a", "mll", "y x"), ("01-a-pbc", "pbc", "z x")):
        rows = [["m", 0, code, code, "x", 1.0] for code in classes.split()]
        table = pd.DataFrame(rows, columns=predictions.COLUMNS)
        study = tmp_path / "book/results" / folder
        predictions.write(study, "first", [predictions.Part(table, {})])
        (study / "data.csv").write_text(f"data,cells,classes\n{name},9,{classes}\n")
    record = Record("01-a", awkward_cells())
    assert [record.classes(run) for run in record.experiment("first").values()] == [
        ["y", "x"],
        ["z", "x"],
    ]


def test_the_record_leads_on_drawn_cells_and_this_run_on_any_others(drawn, shown):
    table = pd.Series({"mine": 1}, name="count").rename_axis("audit")
    for cells in (drawn, awkward_cells()):
        page.both(Record("01-cells", cells), "audit", table, "Audit")
    (study, behind), (mine, after) = (data["text/html"].split("<details") for data, _ in shown)
    assert "5891" in study and "mine" in behind and "mine" in mine and "5891" in after


def test_tables_and_figures_are_numbered_and_exported(shown, tmp_path, monkeypatch):
    monkeypatch.setenv(VECTORS, "1")
    runs = {"study (1,000 cells)": pd.DataFrame({"=a": ["=1+1"], "b": [0.123456]})}
    runs["this run"] = runs["study (1,000 cells)"]
    page.each(runs, lambda run: run, "Both")
    for ax, run in page.panels(runs):
        ax.plot(run["b"])
    for number in plt.get_fignums():
        page.drawing.show(plt.figure(number))
    plt.close("all")
    table, *figures = ({"data": data, "metadata": metadata} for data, metadata in shown)
    text = {"cell_type": "markdown", "source": "**Table.** First."}
    cells = [{"cell_type": "code", "metadata": {}, "outputs": o} for o in ([table], figures)]
    outputs = Outputs(tmp_path, "07-x")
    for cell in (text, *cells):
        outputs.enrich(cell)
    assert "Table 7.1" in text["source"] and "Table 7.2" in table["data"]["text/html"]
    [figure] = cells[1]["outputs"]
    assert re.fullmatch(r".*<picture.*<details.*<picture.*", figure["data"]["text/html"])
    folder = tmp_path / "exports/07-x"
    saved = pd.read_csv(folder / "table-7.2-study-1000-cells.csv")
    assert saved.to_dict("list") == {"'=a": ["'=1+1"], "b": [0.123456]}
    for place, points in (("", 604.8), ("phone", 288)):
        assert f'width="{points}pt"' in (folder / place / "figure-7.1-this-run.svg").read_text()


def test_experiments_join_only_in_the_runs_that_have_them_all():
    first, second = (pd.DataFrame({"method": [name]}) for name in "ab")
    both = page.joined({"this run": first, "study": first}, {"this run": second})
    assert {title: list(table["method"]) for title, table in both.items()} == {
        "this run": ["a", "b"]
    }


def test_the_glossary_defines_every_class_and_gives_its_code():
    text = (Path(__file__).parents[1] / "book/glossary.md").read_text(encoding="utf-8")
    for code, name in (catalog.MLL | catalog.PBC).items():
        assert descriptions()[name.lower()].endswith(".")
        assert re.search(rf"\[{name}\].*\| {code} \|", text)
