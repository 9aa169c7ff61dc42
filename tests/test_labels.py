"""What a user's folders and tables say: read, and reported, or refused with the cause."""

import os
import re
import shlex

import numpy as np
import pytest
from PIL import Image
from test_data import labelled, noise, reasons, write

from helpers import data, splits
from helpers.errors import UserError

CLASSES = ["blast", "lymph"]


def tree(root, pattern, count=6):
    """``count`` files of each class. Cell ``i`` is patient ``p``'s, in the part ``part``."""
    about = [(c, i, i % 3, "train" if i % 3 else "test") for c in CLASSES for i in range(count)]
    paths = [pattern.format(c=c, i=i, p=p, part=part, PART=part.upper()) for c, i, p, part in about]
    write(root, *paths)
    return dict(zip(paths, about, strict=True))


def table(root, heading, row, name="labels.csv", encoding="utf-8"):
    files = tree(root, "{c}{i}.png")
    rows = [
        row.format(
            f=f, stem=f[:-4], c=c, k=CLASSES.index(c), j=1 - CLASSES.index(c), i=i, p=p, part=s
        )
        for f, (c, i, p, s) in files.items()
    ]
    (root / name).write_text("\n".join([heading, *rows]), encoding)
    return files


def assert_read(cells, files, patients, split):
    about = [files[path] for path in cells.ids]
    assert len(cells) == len(files) and list(cells.labels) == [row[0] for row in about]
    expected = np.array([row[2] for row in about] if patients else range(len(about)))
    assert np.array_equal(cells.groups[:, None] == cells.groups, expected[:, None] == expected)
    assert list(cells.parts) == [row[3] if split else "train" for row in about]
    assert ("Patients or slides: 3." in cells.report()) == patients
    assert ("Given split: train 8, test 4." in cells.report()) == split


@pytest.mark.parametrize(
    ("pattern", "patients", "split"),
    [
        ("Patient {p}/{c}/{i}.png", True, False),
        ("{c}/slide_0{p}/{i}.png", True, False),
        ("{c}/patient{p}_cell{i}.png", True, False),
        ("my test cells/{c}/batch {p}/{i}.png", False, False),
        ("{c}/{c} pictures/{i}.png", False, False),
        ("{part}/P{p}/{c}/{i}.png", True, True),
        ("{c}/P0{p}_cell{i}.png", True, False),
        ("slide {i}/patient{p}_day{i}/{c}/1.png", True, False),
        ("{part}/{c}_{part}/{i}.png", False, True),
        ("{part}Images/{c}/{i}.png", False, True),
        ("{c}/{part}/{i}.png", False, True),
        ("images/{PART}_SIMPLE/{c}/{i}.png", False, True),
        ("set/C-NMC_{part}ing_data/{c}/{i}.png", False, True),
    ],
)
def test_each_level_of_folders_gets_its_role(tmp_path, pattern, patients, split):
    files = tree(tmp_path, pattern)
    assert_read(data.load(tmp_path), files, patients, split)


def test_a_tree_unpacked_again_inside_itself_has_the_same_classes(tmp_path):
    tree(tmp_path, "cells/{c}/{i}.png")
    tree(tmp_path, "cells/cells/{c}/{i}.png")
    for root in (tmp_path, tmp_path / "cells"):
        cells = data.load(root)
        assert cells.classes == CLASSES and len(set(cells.groups)) == 12


@pytest.mark.parametrize("pattern", ["all/Smith{p}x/{c}/{i}.png", "1025{p}/{c}/{i}.png"])
def test_an_unclear_level_is_refused_and_each_way_out_works(tmp_path, pattern):
    files = tree(tmp_path / "my cells", pattern)
    with pytest.raises(
        UserError, match="could be the folders .* or the folders blast, lymph"
    ) as error:
        data.load(tmp_path / "my cells")
    first, second, third = (shlex.split(way)[0] for way in re.findall("'.*?'", str(error.value)))
    assert len(data.load(first).classes) == 3
    assert_read(data.load(second), files, patients=False, split=False)
    assert_read(data.load(third), files, patients=True, split=False)


def test_a_folder_beside_the_split_is_no_class(tmp_path):
    tree(tmp_path, "{part}/{c}/{i}.png")
    write(
        tmp_path, "unlabelled/1.png", "external/blast/1.png", "train/blast/@eaDir/x/1.png", seed=50
    )
    cells = data.load(tmp_path)
    assert len(cells) == 12 and set(reasons(cells).values()) == {
        "in none of the folders of the split"
    }


@pytest.mark.parametrize(
    ("heading", "row", "patients", "split"),
    [
        ("id,label", "{stem},{c}", False, False),
        ("annotator,choice,id,image", "{p},{c},{i},/data/upload/1/3fa85f64-{f}", False, False),
        ("filename, blast, lymph", "{f}, {j}, {k}", False, False),
        ("image_id,file_name,class_id,class_name", "{i},{f},{k},{c}", False, False),
        ("file,label,width,Notes,patient_age,blur", "{f},{c},{p},n{p},{p},0.{p}5", False, False),
        ("file,label,_ward", "{f},{c},w{p}", False, False),
        ("file,label,patient_uid", "{f},{c},u{p}", True, False),
        ("file,label,Patienten-Nr.", "{f},{c},{p}", True, False),
        ("file,label,Smear ID", "{f},{c},{p}", True, False),
        ("file,label,slide,donor,ward", "{f},{c},{i},{p},w{p}", True, False),
        (",labels,fold", "{f},{c},{p}", False, False),
        ("path,label,Patient ID (at diagnosis)", "D:\\lab\\{f},{c},P0{p}", True, False),
        ("file,type,diagnosis", "{f},{part},{c}", False, True),
        ("file,label,split,case", "{f},{c},{part}ing,{p}", True, True),
    ],
)
def test_each_column_gets_its_role(tmp_path, heading, row, patients, split):
    files = table(tmp_path, heading, row)
    assert_read(data.load(tmp_path), files, patients, split)


@pytest.mark.parametrize(
    ("heading", "row", "message"),
    [
        ("file,label,患者", "{f},{c},{p}", "unclear what 患者 .* Call it patient .* or _患者"),
        ("file,verdict", "{f},{c}", "unclear what verdict .* Call it label"),
        ("file,label,sample_id", "{f},{c},S{p}", "unclear what sample_id"),
        ("file,shape,diagnosis,case", "{f},{c},d{p},{p}", "unclear what shape .* Call it label"),
        ("file,label", "{f},{c}, young", "line 2 of labels.csv does not fit its headings"),
        ("file,label,second", "{f},{c},blast", None),
        ("file,label,split,patient", "{f},{c},{part},{k}", "one patient or slide on both sides"),
        ("file,label,split", "{f},{c},fold{p}", "split holds fold0, fold1, fold2, not train"),
        ("file,label,label", "{f},{c},{c}", "two columns called label"),
        ("cell no,kind", "{stem},{c}", "single class.* labels.csv was not used"),
    ],
)
def test_an_unclear_column_is_refused(tmp_path, heading, row, message):
    table(tmp_path, heading, row)
    if message is None:  # a second opinion that differs on one cell
        text = (tmp_path / "labels.csv").read_text().replace("lymph,blast", "lymph,lymph", 5)
        (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(UserError, match=message or "label and second could each be the label"):
        data.load(tmp_path)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("бласт", "cp1251"),
        ("淋巴细胞", "gbk"),
        ("芽球", "shift_jis"),
        ("młody", "cp1250"),
        ("βλάστη", "cp1253"),
    ],
)
def test_an_unknown_encoding_is_blamed(tmp_path, word, encoding):
    table(tmp_path, "file,label", "{f},{k}" + word, encoding=encoding)
    with pytest.raises(UserError, match="save it as CSV UTF-8"):
        data.load(tmp_path)


def test_missing_values_are_no_class_and_numbers_have_one_spelling(tmp_path):
    labels = ["1", "01", "1.0", "2", "#N/A", "NA", "nan", "#REF!", "?"]
    write(tmp_path, *(f"{i}.png" for i in range(len(labels))))
    rows = "".join(f"{i}.png,{label}\n" for i, label in enumerate(labels))
    (tmp_path / "l.csv").write_text(f"file,label\n{rows}")
    cells = data.load(tmp_path)
    assert list(cells.labels) == ["1", "1", "1", "2"] and len(cells.skipped) == 5


def test_tables_for_patients_and_for_each_part_join_the_folders(tmp_path):
    files = tree(tmp_path, "{c}/{c}{i}.png")
    rows = "".join(f"{path.split('/')[1]},{row[2]}\n" for path, row in files.items())
    (tmp_path / "patients.csv").write_text(f"file,patient\n{rows}")
    assert_read(data.load(tmp_path), files, patients=True, split=False)
    for part in ("train", "test"):
        rows = "".join(f"{path},{row[0]}\n" for path, row in files.items() if row[3] == part)
        (tmp_path / f"{part}.csv").write_text(f"file,label\n{rows}")
    assert_read(data.load(tmp_path), files, patients=True, split=True)


def test_a_list_of_test_files_is_a_split_and_a_diagnosis_is_no_cell_class(tmp_path):
    files = tree(tmp_path, "P{p}/{c}/{c}{i}.png")
    (tmp_path / "test.txt").write_text("\n".join(p for p, row in files.items() if row[3] == "test"))
    rows = "".join(f"{path},{i}\n" for i, path in enumerate(files))
    (tmp_path / "slides.csv").write_text(f"file,slide\n{rows}")
    assert_read(data.load(tmp_path), files, patients=True, split=True)
    (tmp_path / "slides.csv").write_text(f"file,diagnosis\n{rows}")
    with pytest.raises(UserError, match="slides.csv and the folder names disagree"):
        data.load(tmp_path)


def test_sources_that_disagree_are_refused_until_one_is_chosen(tmp_path):
    files = tree(tmp_path, "{c}/{i}.png")
    rows = "".join(f"{path},{row[0] if row[1] else 'lymph'}\n" for path, row in files.items())
    (tmp_path / "a.csv").write_text(f"file,label\n{rows}")
    with pytest.raises(UserError, match="disagree on 1 images: blast/0.png is lymph on line 2"):
        data.load(tmp_path)
    assert labelled(data.load(tmp_path / "a.csv"))["blast/0.png"] == "lymph"
    assert labelled(data.load(tmp_path / "{label}"))["blast/0.png"] == "blast"
    for name, codes in (("a.csv", "xy"), ("b.csv", "yx")):
        rows = "".join(f"{path},{codes[row[1] % 2]}\n" for path, row in files.items())
        (tmp_path / name).write_text(f"file,label\n{rows}")
    with pytest.raises(UserError, match="x on line 2 of a.csv but y on line 2 of b.csv"):
        data.load(tmp_path)


def test_a_models_answers_never_replace_the_folders_until_a_person_has_changed_one(tmp_path):
    files = tree(tmp_path, "{c}/{i}.png")
    answers = {0: "EO,0.9,0.9,0.1,", 1: "LY,0.8,0.2,0.8,"}
    rows = "".join(f"{path},{answers[row[1] % 2]}\n" for path, row in files.items())
    text = f"file,label,confidence,p(EO),p(LY),problem\n{rows}"
    (tmp_path / "out.csv").write_text(text, "utf-8-sig")
    with pytest.raises(UserError, match=r"out.csv \(a model's answers\) and the folder names"):
        data.load(tmp_path)
    assert "none of them changed" in data.load(tmp_path / "out.csv").report()
    (tmp_path / "out.csv").write_text(text.replace(",EO,", ",LY,", 1), "utf-8-sig")
    assert data.load(tmp_path).counts().to_dict() == {"EO": 5, "LY": 7}


def test_a_given_split_is_the_holdout(tmp_path):
    tree(tmp_path, "{part}/{c}/{i}.png")
    cells = data.load(write(tmp_path, "valid/blast/9.png", seed=50))
    train, test = ({path.split("/")[0] for path in cells.ids[s]} for s in splits.holdout(cells))
    assert (train, test) == ({"train"}, {"test"})
    no_test = cells[cells.parts != "test"]
    assert list(no_test.ids[splits.holdout(no_test)[1]]) == ["valid/blast/9.png"]
    assert set(data.load(tmp_path / "{other}" / "{label}").parts) == {"train"}


def test_only_a_published_set_passes_for_one(tmp_path):
    write(tmp_path / "a", "eosinophil/EO_1.jpg", "lymphocyte/LY_2.jpg")
    assert data.load(tmp_path / "a").classes == ["eosinophil", "lymphocyte"]
    write(tmp_path / "b", "sick/Im001_0.tif", "well/Im002_1.tif")
    assert data.load(tmp_path / "b").classes == ["sick", "well"]
    write(tmp_path / "c", "Im001_0.tif", "Im002_1.tif")
    assert data.load(tmp_path / "c").name == "all-idb2"
    Image.fromarray(noise(0, (1368, 1712, 3))).save(tmp_path / "c/Im001_0.tif")
    with pytest.raises(UserError, match="as in ALL-IDB1"):
        data.load(tmp_path / "c")
    np.savez(tmp_path / "dermamnist.npz", train_images=noise(0, (2, 28, 28, 3)))
    with pytest.raises(UserError, match="not named as a BloodMNIST file"):
        data.load(tmp_path / "dermamnist.npz")


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    scandir = os.scandir

    def guarded(path):  # root may read anything, so the refusal is played
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    write(tmp_path, "a/1.png", "b/2.png", "locked/3.png")
    monkeypatch.setattr(os, "scandir", guarded)
    assert reasons(data.load(tmp_path)) == {"locked/": "a folder that cannot be read"}


def test_a_workbook_is_to_be_saved_as_csv(tmp_path):
    (write(tmp_path, "1.png", "2.png") / "labels.xlsx").write_bytes(b"PK")
    for path in (tmp_path, tmp_path / "labels.xlsx"):
        with pytest.raises(UserError, match="labels.xlsx.* workbook: save it as CSV"):
            data.load(path)


def test_names_cannot_steer_a_terminal(tmp_path):
    assert "\x1b" not in data.load(write(tmp_path, "\x1b[2J/1.png", "b/2.png")).report()
