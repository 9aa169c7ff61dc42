import subprocess
import sys
import unicodedata
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image

from helpers import data
from helpers.data.annotations import load_attributes, load_masks
from helpers.errors import UserError
from helpers.images import fit_crop, resize


def noise(seed, shape=(12, 12, 3)):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def write(root, *paths, seed=0):
    for i, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(seed + i)).save(root / path)
    return root


def labelled(cells):
    return dict(zip(cells.ids, cells.labels, strict=True))


def reasons(cells):
    return dict(cells.skipped.to_numpy())


@pytest.mark.parametrize(
    "paths",
    [
        ["a/1.png", "b/2.png"],
        ["my cells/v2/a/1.png", "my cells/v2/b/2.png"],
        ["a/0001-1000/1.png", "b/0001-1000/2.png"],
        ["Train/a/1.png", "test/b/2.png"],
        ["a/train/1.png", "b/slide 1/deep/2.png"],
    ],
)
def test_class_folders_are_found_however_they_are_nested(tmp_path, paths):
    assert labelled(data.load(write(tmp_path, *paths))) == dict(zip(paths, "ab", strict=True))


def test_a_zip_gives_what_its_folder_gives(tmp_path):
    folder = write(tmp_path / "cells", "é one/1.JPG", "é one/2.TIFF", "b/3.bmp", "b/.hidden.png")
    write(folder, "__MACOSX/b/3.bmp", ".trash/c/4.png")
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    unpacked, packed = data.load(folder), data.load(tmp_path / "cells.zip")
    assert list(unpacked.labels) == ["b", "é one", "é one"]
    assert labelled(packed) == labelled(unpacked)
    assert np.array_equal(packed.images(8), unpacked.images(8))
    assert packed.skipped.empty


def test_every_pixel_format_gives_the_same_image(tmp_path):
    grey = noise(0, (9, 14))
    plain = Image.fromarray(grey)
    variants = {
        "grey.png": plain,
        "rgba.png": plain.convert("RGBA"),
        "palette.png": plain.convert("P"),
        "deep.png": Image.fromarray(grey.astype(np.uint16) * 257),
        "deep.tif": Image.fromarray((grey.astype(np.uint16) * 257).astype(">u2")),
    }
    write(tmp_path, "a/rgb.png", "b/other.png")
    for name, picture in (variants | {"rgb.png": plain.convert("RGB")}).items():
        picture.save(tmp_path / "a" / name)
    cells = data.load(tmp_path).select(["a"])
    assert len(cells) == 6
    assert all(np.array_equal(image, np.dstack([grey] * 3)) for image in cells)
    assert len(set(cells.groups)) == 1


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_colour_gives_the_8_bit_image(tmp_path, ending, bits):
    write(tmp_path, "a/plain.png", "b/other.png")
    cv2.imwrite(
        str(tmp_path / f"a/deep.{ending}"), noise(0)[..., ::-1].astype(np.uint16) << (bits - 8)
    )
    assert np.array_equal(data.load(tmp_path)[0], noise(0))
    assert data.load(tmp_path).skipped.empty


def test_unusable_files_are_skipped_and_named(tmp_path):
    write(tmp_path, "a/1.png", "b/2.png", "b/cut.jpg", "stray.png")
    (tmp_path / "b/cut.jpg").write_bytes((tmp_path / "b/cut.jpg").read_bytes()[:-60])
    (tmp_path / "a/empty.png").touch()
    (tmp_path / "a/photo.heic").write_bytes(b"x")
    (tmp_path / "a/gone.png").symlink_to(tmp_path / "nowhere")
    cells = data.load(tmp_path)
    assert list(cells.ids) == ["a/1.png", "b/2.png"]
    assert set(reasons(cells)) == {
        "b/cut.jpg",
        "a/empty.png",
        "a/photo.heic",
        "a/gone.png",
        "stray.png",
    }
    assert str(tmp_path) not in "".join(cells.skipped["reason"])


def test_a_changed_file_is_audited_again(tmp_path):
    before = data.load(write(tmp_path, "a/1.png", "b/2.png"))
    after = data.load(write(tmp_path, "a/1.png", seed=9))
    assert list(before.table["digest"] == after.table["digest"]) == [False, True]


def test_copies_share_a_group_and_disputed_ones_are_left_out(tmp_path):
    write(tmp_path, "a/1.png", "a/2.png", "b/3.png")
    write(tmp_path, "a/1 copy.bmp", "b/2.png")
    cells = data.load(tmp_path)
    assert dict(zip(cells.ids, cells.groups, strict=True)) == {
        "a/1 copy.bmp": 0,
        "a/1.png": 0,
        "b/3.png": 1,
    }
    assert reasons(cells) == dict.fromkeys(
        ["a/2.png", "b/2.png"], "the same image is labelled a and b"
    )


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "holds no JPEG"),
        (["a/1.png", "a/2.png"], "single class"),
        (["1.png", "2.png"], "single class"),
        (["train/a/1.png", "test/a/2.png"], "single class"),
    ],
)
def test_too_little_to_classify_gets_one_sentence(tmp_path, paths, message):
    with pytest.raises(UserError, match=message):
        data.load(write(tmp_path, *paths))


def test_a_huge_image_is_refused(tmp_path):
    write(tmp_path, "a/1.png", "b/2.png")
    Image.new("L", (4097, 2)).save(tmp_path / "a/slide.png")
    with pytest.raises(UserError, match="a/slide.png is over 4,096"):
        data.load(tmp_path)


CSV = "file,label,patient\nimg/é 1.png,blast,7\nimg/2.png,NK,7\nimg/3.png,blast,8\n"
SAVED = {
    "clean": CSV.encode(),
    "excel": CSV.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "windows": CSV.replace("/", "\\").encode("cp1252"),
    "unicode text": CSV.replace(",", "\t").encode("utf-16"),
    "mac": unicodedata.normalize("NFD", CSV).replace("\n", "\r").encode(),
    "title and gaps": f"sep=,\nMy cells,,\n,,\n{CSV},,\n\n".encode(),
    "typed": CSV.replace("file,label,patient", "File Name, Class ,Patient ID")
    .replace(",7\ni", ", 007\ni", 1)
    .encode(),
    "full stop": CSV.replace("blast,8", "blast.,8").encode(),
    "bare names": CSV.replace("img/", "").replace(".png", "").encode(),
    "full paths": CSV.replace("img/", "C:/Users/me/img/").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, saved):
    write(tmp_path, "img/é 1.png", "img/2.png", "img/3.png")
    (tmp_path / "labels.csv").write_bytes(SAVED[saved])
    for source in (tmp_path, tmp_path / "labels.csv"):
        cells = data.load(source)
        assert labelled(cells) == {"img/2.png": "NK", "img/3.png": "blast", "img/é 1.png": "blast"}
        assert list(cells.groups) == [0, 1, 0]
        assert cells.skipped.empty


def test_csv_rows_and_images_that_do_not_pair_up_are_named(tmp_path):
    write(tmp_path, *(f"{i}.png" for i in range(1, 7)))
    rows = "1.png,a,p\n1.png,a,p\n2.png,b,q\n3.png,,q\n4.png,a,\n9.png,a,p\n6.png,a,p\n6.png,b,p\n"
    (tmp_path / "labels.csv").write_text("file,label,patient\n" + rows)
    cells = data.load(tmp_path)
    assert list(cells.ids) == ["1.png", "2.png"]
    assert reasons(cells) == {
        "3.png": "no label on line 5 of labels.csv",
        "4.png": "no patient on line 6 of labels.csv",
        "5.png": "not in the labels CSV",
        "6.png": "the same image is labelled a and b",
        "9.png": "named on line 7 of labels.csv, but there is no such image",
    }


def test_a_shared_image_ties_two_patients_together(tmp_path):
    write(write(tmp_path, "1.png", "2.png", "3.png"), "4.png")
    (tmp_path / "l.csv").write_text("file,label,patient\n1,a,p\n2,b,q\n3,b,r\n4,a,q\n")
    assert list(data.load(tmp_path).groups) == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label\n1.png,a\n", "line 2 of l.csv could be x/1.png or y/1.png"),
        ("x/1.png,a\ny/1.png,b\n", "headings file and label"),
        ("file,class,category\nx/1.png,a,b\n", "could each be the label"),
    ],
)
def test_an_ambiguous_csv_names_the_cause(tmp_path, table, message):
    (write(tmp_path, "x/1.png", "y/1.png") / "l.csv").write_text(table)
    with pytest.raises(UserError, match=message):
        data.load(tmp_path)


def test_all_idb2_is_labelled_by_its_last_digit(tmp_path, monkeypatch):
    write(tmp_path / "all-idb2", "ALL_IDB2/img/Im001_1.tif", "ALL_IDB2/img/Im131_0.jpg")
    monkeypatch.setenv("MARROWBOOK_DATA", str(tmp_path))
    cells = data.load("all-idb2")
    assert [cells.names[code] for code in cells.labels] == ["Lymphoblast", "Healthy cell"]
    with pytest.raises(UserError, match="marrowbook fetch pbc"):
        data.load("pbc")


def test_bloodmnist_keeps_its_split(tmp_path, monkeypatch):
    arrays = {}
    for i, part in enumerate(["train", "val", "test"]):
        arrays |= {f"{part}_images": noise(i, (2, 28, 28, 3)), f"{part}_labels": [[i], [7]]}
    (tmp_path / "bloodmnist").mkdir()
    np.savez(tmp_path / "bloodmnist/bloodmnist_64.npz", **arrays)
    monkeypatch.setenv("MARROWBOOK_DATA", str(tmp_path))
    cells = data.load("bloodmnist")
    assert list(cells.labels) == ["BA", "PLATELET", "EO", "PLATELET", "ERB", "PLATELET"]
    assert np.array_equal(cells[2], arrays["val_images"][0])
    assert list(cells.parts) == ["train", "train", "val", "val", "test", "test"]


def test_a_class_too_small_to_split_is_left_out_and_named(tmp_path):
    write(tmp_path, *(f"{c}/{i}.png" for c, n in [("a", 4), ("b", 3), ("c", 2)] for i in range(n)))
    cells = data.load_task(tmp_path)
    assert cells.classes == ["a", "b"]
    assert "too few to split" in reasons(cells)["c/1.png"]
    with pytest.raises(UserError, match="no class z"):
        data.load_task(tmp_path, classes="a,z")


def test_a_list_picks_its_cells_and_misses_none(tmp_path, drawn):
    names = [*drawn.ids[:3], *drawn.ids[-3:]]
    (tmp_path / "drawn.txt").write_text("\n".join(names))
    assert list(data.load_task("drawn", listed=tmp_path).ids) == names
    (tmp_path / "drawn.txt").write_text("\n".join([*names, "absent"]))
    with pytest.raises(UserError, match="absent among them"):
        data.load_task("drawn", listed=tmp_path)


def test_resize_keeps_the_centre_and_the_crop_follows_the_margin(drawn):
    wide = np.pad(drawn[0], [(0, 0), (30, 30), (0, 0)])
    assert np.array_equal(resize([wide], 128)[0], drawn[0])
    some = drawn.sample(5)
    padded = [np.pad(image, [(64, 64), (64, 64), (0, 0)], constant_values=220) for image in some]
    assert fit_crop(padded) == pytest.approx(fit_crop(some) / 2, abs=0.06)


def test_light_modules_leave_tensorflow_alone():
    code = (
        "import sys, helpers.data, helpers.esn; from helpers.methods import METHODS;"
        "METHODS['features-svm'](); sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_real_marrow_has_its_classes_and_no_bucket_folders(data_home):
    cells = data.load("mll")
    assert len(cells.classes) == 21
    assert cells.counts()["ABE"] == 8
    assert labelled(data.load(data_home / "mll")) == labelled(cells)


def test_real_blood_has_eight_or_eleven_classes_and_its_known_faults(data_home):
    coarse, fine = data.load("pbc"), data.load("pbc", fine=True)
    assert (len(coarse.classes), len(fine.classes)) == (8, 11)
    assert {path.split("/")[-1] for path in reasons(coarse)} == {"BNE_191112.jpg", "EO_225902.jpg"}
    assert len(set(coarse.groups)) < len(coarse)
    assert data.load_task("pbc", "kainz").classes == ["MY", "MMY", "BNE", "ERB"]


def test_real_annotations_load(data_home):
    masks = load_masks("wbc-masks")
    assert set(masks["set"]) == {"Dataset 1", "Dataset 2"}
    assert all(0 < m.nucleus.sum() < m.cell.sum() for m in masks.itertuples())
    assert load_attributes().shape == (10_298, 11)
