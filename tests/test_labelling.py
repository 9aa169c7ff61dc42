import csv
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import data, labelling, saving
from helpers.cli import main
from helpers.errors import UserError
from helpers.methods import METHODS

NAMES = {"LYT": "=1+1", "NGS": "$a_b$", "PMO": "{x} <b>"}
SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def folder(tmp_path, drawn, monkeypatch):
    """Class folders with awkward names to learn from, and a flat folder of new cells."""
    monkeypatch.chdir(tmp_path)
    for code, name in NAMES.items():
        for i, image in enumerate(drawn.select([code])[:12]):
            path = Path("known", name, f"{i}.png") if i < 10 else Path("new", f"-{code} {i}.PNG")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
    Path("new/torn.jpg").write_bytes(b"\xff\xd8 not much of a picture")
    return tmp_path


def test_train_then_label_gives_a_csv_of_text_and_a_count(folder, capsys):
    assert main(["train", "features-svm", "known", "svm.model"]) == 0
    assert main(["label", "svm.model", "new", "new/labels.csv"]) == 0
    said = capsys.readouterr().out
    assert "Left out torn.jpg: broken" in said and said.count(" 33.3 ") == 3
    written = Path("new/labels.csv").read_text("utf-8-sig")
    rows = list(csv.reader(written.splitlines()))
    assert rows[1][:2] == ["'-LYT 10.PNG", "'=1+1"] and len(rows) == 8
    assert not any(field.startswith(("=", "-", "+", "@")) for row in rows for field in row)

    # The table serves as a labels CSV, once a person has checked it.
    assert data.load("new").counts().to_dict() == dict.fromkeys(NAMES.values(), 2)

    Path("new/labels.csv").write_text("corrected")
    assert main(["label", "svm.model", "new", "new/labels.csv"]) == 1
    assert Path("new/labels.csv").read_text() == "corrected"
    assert main(["label", "svm.model", "new", "new/labels.csv", "--force"]) == 0
    assert Path("new/labels.csv").read_text("utf-8-sig") == written
    for bad in (["svm.model", "nowhere"], ["new/torn.jpg", "new"], ["nothing", "new"]):
        assert main(["label", *bad, "other.csv"]) == 1
    assert main(["train", "svm", "known", "other.model"]) == 1


def test_the_count_has_every_class_and_the_textbook_interval():
    # Newcombe (1998), Statistics in Medicine 17, table II: 81 of 263 gives 0.2553 to 0.3662.
    labels = pd.Categorical(["a"] * 81 + ["b"] * 182 + [None], ["a", "b", "c"])
    count = labelling.differential(pd.DataFrame({"label": labels}))
    assert count["cells"].to_dict() == {"a": 81, "b": 182, "c": 0}
    assert count.loc["a", ["low", "high"]].tolist() == pytest.approx([25.53, 36.62], abs=0.01)


@pytest.mark.parametrize("name", METHODS)
def test_models_saved_in_format_1_still_give_their_predictions(name):
    """These files stand for what users have stored. Never write them again: add a migration."""
    stored = np.load(SAVED / "expected.npz")
    found = saving.load(SAVED / f"{name}.model").predict_proba(stored["images"])
    assert np.allclose(found, stored[name], atol=0.01)


def test_a_later_format_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as file:
        file.writestr("about.json", json.dumps({"format": saving.FORMAT + 1}))
        file.writestr("model.pickle", b"")
    with pytest.raises(UserError, match="later marrowbook"):
        saving.load(tmp_path / "model")
