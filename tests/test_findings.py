"""The README and the front page say what ``book/results`` holds."""

import re
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import t
from sklearn.metrics import f1_score

from helpers.book.findings import ROLE, outdated, quote
from helpers.study import predictions

ROOT = Path(__file__).parents[1]


def findings(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.search(r"## Findings\n(.*?)\n## ", text, re.S)[1].strip()


def test_the_readme_and_the_chapters_quote_the_record_as_it_stands():
    assert findings("README.md").count("|") == findings("book/index.md").count("|") > 0
    assert not list(outdated(ROOT)), "run: python -m helpers.book.findings"


def test_the_front_page_types_no_result_by_hand():
    typed = re.sub(
        r"\(\S*\.(ipynb|md)[#\w-]*\)|F1|95%", "", ROLE.sub("", findings("book/index.md"))
    )
    assert not re.findall(r"\d+", typed)


def test_a_quote_is_one_cell_of_a_table(tmp_path):
    (tmp_path / "book/results/s").mkdir(parents=True)
    (tmp_path / "book/results/s/t.csv").write_text('a,b,c\n"x, y",1,-0.5\n"x, y",2,yes\n')
    assert quote(tmp_path, "s/t: x, y, 1, c: .0%") == "−50%"
    assert quote(tmp_path, "s/t: x, y, 2, c: s") == "yes"
    with pytest.raises(ValueError):
        quote(tmp_path, "s/t: x, y, c: s")


def test_chapter_2s_verdict_follows_from_its_predictions():
    table, _ = predictions.read(ROOT / "book/results/02-esn", "turning")
    assert set(predictions.COLUMNS) <= set(table)
    labels = table.set_index(["way", "method", "fold", "id"])["predicted"].sort_index()
    kept = (labels["whole angle"] == labels["as they lie"]).groupby("method").mean()
    verdicts = pd.read_csv(ROOT / "book/results/02-esn/verdicts.csv", index_col="claim")
    difference = verdicts.loc["steadier than the forest", "difference"]
    assert difference == pytest.approx(kept["network"] - kept["forest"], abs=1e-5)


def test_chapter_3s_verdict_follows_from_its_predictions():
    def by_fold(experiment, method):
        table, note = predictions.read(ROOT / "book/results/03-embedding", experiment)
        assert (note["parameters"]["epochs"], note["parameters"]["width"]) == (40, 1)  # the paper's
        table = table[(table["method"] == method) & (table["part"] == "validation")]
        table = table[table["epochs"] == 40] if "epochs" in table else table
        f1 = partial(f1_score, average="weighted")
        return table.groupby("fold").apply(lambda p: f1(p["truth"], p["predicted"]))

    lead = by_fold("xception", "Xception") - by_fold("classical", "polynomial SVM")
    expected = t.interval(0.95, 8, lead.mean(), lead.std() * (1 / 9 + 1 / 2) ** 0.5)
    found = pd.read_csv(ROOT / "book/results/03-embedding/verdicts.csv", index_col="claim")
    assert found.loc["beats the SVM", ["low", "high"]].tolist() == pytest.approx(expected, abs=1e-3)


def test_chapter_4s_verdict_follows_from_its_predictions():
    table, _ = predictions.read(ROOT / "book/results/04-siamese", "folds")
    valid = table.query("part == 'validation'").assign(right=lambda p: p["truth"] == p["predicted"])
    folds = valid.groupby(["method", "epochs", "fold"])["right"].mean()
    lead = folds["triplet", 150] - folds["CNN + SVM", 50]
    expected = t.interval(0.95, 4, lead.mean(), lead.std() * (1 / 5 + 0.2 / 0.64) ** 0.5)
    found = pd.read_csv(ROOT / "book/results/04-siamese/verdicts.csv", index_col="claim")
    assert found.loc["accuracy", ["low", "high"]].tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("task", ["blasts", "all classes"])
def test_chapter_5s_verdict_follows_from_its_predictions(task):
    table, note = predictions.read(ROOT / "book/results/05-quaternion", "draws")
    assert note["parameters"]["size"] == table["epochs"].max() == 100  # as in the paper
    last = table[(table["task"] == task) & (table["epochs"] == 100)]
    draws = (last["truth"] == last["predicted"]).groupby([last["method"], last["fold"]]).mean()
    lead = draws["quaternion HSV"] - draws["real RGB"]
    found = pd.read_csv(ROOT / "book/results/05-quaternion/verdicts.csv", index_col="task").loc[
        task
    ]
    assert found["difference"] == pytest.approx(lead.mean(), abs=1e-5)
    # The luck of the test cells comes on top of that of the draws.
    assert lead.sem() * 1.96 < found["high"] - found["difference"] < lead.sem() * 4


def test_the_challengers_gain_on_rare_classes_follows_from_its_predictions():
    study = ROOT / "book/results/06-comparison"
    table = pd.concat(predictions.read(study, name)[0] for name in ("folds", "rare"))
    found = pd.read_csv(study / "rare.csv", index_col="score")
    for method, average in product(("challenger", "no favour"), ("macro", "weighted")):
        own = table[table["method"] == method]
        expected = f1_score(own["truth"], own["predicted"], average=average)
        assert found.loc[f"{average} F1", method] == pytest.approx(expected, abs=1e-4)


def test_the_experts_agreement_is_that_of_the_published_table(data_home):
    rows = [line.split() for line in (data_home / "aml-lmu/annotations.dat").open()]
    again = [[row[1] == row[2], row[1] == row[3]] for row in rows if row[2] != "nan"]
    found = pd.read_csv(ROOT / "book/results/01-cells/experts.csv")
    assert found["score"].tolist() == pytest.approx(pd.DataFrame(again).mean().tolist(), abs=1e-4)


def test_the_record_stays_small():
    assert sum(file.stat().st_size for file in ROOT.glob("book/results/**/*")) < 20e6
