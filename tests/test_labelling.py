import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from helpers import data, labelling, saving
from helpers.cli import main
from helpers.methods import METHODS

NAMES = {"LYT": "=1+1", "NGS": "$a_b$", "PMO": "{x} <b>"}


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


def test_train_says_what_it_read_and_spares_held_out_cells_and_tiny_classes(folder, capsys):
    Path("known").rename("train")
    for path, source in [("test/$a_b$/1.png", "-NGS 10.PNG"), ("train/stray/1.png", "-LYT 10.PNG")]:
        Path(path).parent.mkdir(parents=True)
        Path("new", source).rename(path)
    assert main(["train", "features-svm", ".", "svm.model"]) == 0
    said, model = capsys.readouterr().out, saving.load("svm.model")
    assert "$a_b$ 11, =1+1 10, stray 1" in said and "Left out train/stray/1.png: class" in said
    assert list(model.classes_) == sorted(NAMES.values()) and model.model_.shape_fit_[0] == 30


def test_no_output_replaces_an_input_and_a_bad_one_is_found_before_the_work(folder, capsys):
    assert main(["train", "features-svm", "known", "svm.model"]) == 0
    shutil.make_archive("known", "zip", "known")
    Path("new/truth.csv").write_text("file,label\n-LYT 10.PNG,a\n")
    Path("alias").symlink_to("known.zip")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    capsys.readouterr()
    for command in [
        ["train", "features-svm", "known.zip", "known.zip"],
        ["train", "features-svm", "alias", "known.zip"],
        ["train", "features-svm", "known", "known/=1+1/1.png"],
        ["label", "svm.model", "new", "svm.model"],
        ["label", "svm.model", "new", "new/../new/-LYT 10.PNG"],
    ]:
        assert main([*command, "--force"]) == 1
        assert "is an input" in capsys.readouterr().err
    assert main(["label", "svm.model", "new", "new/truth.csv", "--force"]) == 1
    assert "holds a person's labels" in capsys.readouterr().err
    assert main(["train", "features-svm", "known", "svm.model/inside/a/file"]) == 1
    said = capsys.readouterr()
    assert "cannot be written" in said.err and not said.out
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_blank_frames_are_not_counted(folder):
    for level in (0, 255):
        Image.new("L", (128, 128), level).save(f"new/{level}.png")
    cells = data.load("known")
    table = labelling.label(METHODS["features-svm"]().fit(cells, cells.labels), "new")
    assert labelling.differential(table)["cells"].sum() == 6
    assert list(table["problem"]).count("blank") == 2
