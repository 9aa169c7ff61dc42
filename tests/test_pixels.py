import zipfile

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from helpers import data
from helpers.data.files import Store
from helpers.errors import UserError


@pytest.fixture
def cell(drawn):
    return np.array(drawn[0][10:])  # not square, so that a transposition shows


def planes(image):
    return np.moveaxis(image, 2, 0)


def wide(image, bits=16):
    return image.astype(np.uint16) << (bits - 8)


def opaque(image):
    return np.dstack([image, np.full_like(image[..., 0], np.iinfo(image.dtype).max)])


RGB, write = {"photometric": "rgb"}, tifffile.imwrite
SAVED = {
    "lzw.tif": lambda p, i: write(p, i, compression="lzw", **RGB),
    "tiled, big.tif": lambda p, i: write(p, i, tile=(32, 32), bigtiff=True, **RGB),
    "planar.tif": lambda p, i: write(p, planes(i), planarconfig="separate", **RGB),
    "planar 16.tif": lambda p, i: write(p, planes(wide(i)), planarconfig="separate", **RGB),
    "big-endian 12.tif": lambda p, i: write(p, wide(i, 12), byteorder=">", **RGB),
    "signed.tif": lambda p, i: write(p, wide(i, 14).astype("i2"), **RGB),
    "imagej.tif": lambda p, i: write(p, planes(i), imagej=True, metadata={"axes": "CYX"}),
    "channels.ome.tif": lambda p, i: write(
        p, planes(wide(i)), photometric="minisblack", metadata={"axes": "CYX"}
    ),
    "float.tif": lambda p, i: write(p, np.float32(i / 255), **RGB),
    "float 255.tif": lambda p, i: write(p, np.float32(i), **RGB),
    "alpha.tif": lambda p, i: write(p, opaque(wide(i)), extrasamples=["unassalpha"], **RGB),
    "spare.tif": lambda p, i: write(p, np.dstack([i, 0 * i[..., 0]]), extrasamples=[0], **RGB),
    "preview.tif": lambda p, i: (write(p, i, **RGB), write(p, i[::9, ::9], append=True, **RGB)),
    "cmyk.tif": lambda p, i: Image.fromarray(i).convert("CMYK").save(p),
    "png.tif": lambda p, i: Image.fromarray(i).save(p, "PNG"),
    "alpha 16.png": lambda p, i: cv2.imwrite(p, opaque(wide(i[..., ::-1]))),
    "lossless.webp": lambda p, i: Image.fromarray(i).save(p, lossless=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_cell_reads_the_same_however_it_was_saved(tmp_path, cell, name):
    SAVED[name](tmp_path / name, cell)
    assert np.array_equal(Store(tmp_path)[name], cell)


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_undone_as_pillow_does(tmp_path, cell, ending, orientation):
    picture = Image.fromarray(cell)
    picture.getexif()[274] = orientation
    picture.save(tmp_path / f"a.{ending}", exif=picture.getexif())
    assert np.array_equal(Store(tmp_path)[f"a.{ending}"], ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_transparent_pixels_are_white(tmp_path, cell, dtype):
    stored = opaque(cell if dtype is np.uint8 else wide(cell))
    stored[:30], cell[:30] = 0, 255
    write(tmp_path / "a.tif", stored, extrasamples=["assocalpha"], **RGB)
    cv2.imwrite(tmp_path / "a.png", stored[..., [2, 1, 0, 3]])
    assert all(np.array_equal(Store(tmp_path)[name], cell) for name in ("a.tif", "a.png"))


def two_classes(root, first, second):
    for name, image in (("a", first), ("b", second)):
        (root / name).mkdir()
        write(root / name / "1.tif", image, **RGB)
    return root


def test_depth_belongs_to_the_set_and_hot_pixels_do_not_move_it(tmp_path, drawn):
    hot, dim = wide(drawn[0], 12), wide(drawn[100], 12) // 2
    hot[5, :9] = 65535
    cells = data.load(two_classes(tmp_path, hot, dim))
    assert np.array_equal(cells[0][6:], drawn[0][6:]) and cells[0][5, 0, 0] == 255
    assert np.array_equal(cells[1], drawn[100] // 2) and "as 12 bits" in cells.report()


def test_files_that_may_differ_in_depth_are_refused(tmp_path, drawn):
    with pytest.raises(
        UserError, match="in b/1.tif but .* in a/1.tif, so they may differ in depth"
    ):
        data.load(two_classes(tmp_path, wide(drawn[0], 12), wide(drawn[100], 16)))


def test_what_is_not_one_picture_of_a_cell_is_left_out_with_the_cause(tmp_path, drawn):
    folder = two_classes(tmp_path, drawn[0], drawn[100]) / "a"
    frames, rng = [Image.fromarray(image) for image in drawn[1:4]], np.random.default_rng(0)
    write(folder / "stack.tif", drawn[1:6].images(64), **RGB)
    write(folder / "grey pages.tif", planes(drawn[1]), photometric="minisblack")
    write(folder / "dyes.tif", planes(drawn[1])[:2], imagej=True, metadata={"axes": "CYX"})
    write(folder / "centred.tif", np.float32(drawn[1]) - 200, **RGB)
    write(folder / "dark.tif", rng.integers(90, 110, (128, 128, 3), np.uint16), **RGB)
    for name in ("pages.tif", "film.png"):
        frames[0].save(folder / name, save_all=True, append_images=frames[1:])
    Image.fromarray(np.uint8(rng.normal([230, 220, 225], 3, (128, 128, 3)))).save(
        folder / "glass.jpg"
    )
    Image.fromarray(data.drawing.draw("BLA", 0).mask).save(folder / "outline.png")
    frames[0].save(folder / "1_mask.jpg")
    cells = data.load(tmp_path)
    assert {path[2:]: why.split(":")[0] for path, why in cells.skipped.to_numpy()} == {
        "stack.tif": "it holds 5 images",
        "grey pages.tif": "it holds 3 images",
        "pages.tif": "it holds 3 images",
        "film.png": "it holds 3 images",
        "dyes.tif": "it has 2 channels, not one or three",
        "centred.tif": "its values have no known range",
        "dark.tif": "blank",
        "glass.jpg": "blank",
        "outline.png": "a mask or a diagram",
        "1_mask.jpg": "a mask or a thumbnail, by its name",
    }


def test_a_huge_image_is_refused_from_its_header(tmp_path, drawn, monkeypatch):
    two_classes(tmp_path, drawn[0], drawn[100])
    write(tmp_path / "a/slide.tif", shape=(5000, 5000, 3), dtype="u1", **RGB)
    monkeypatch.setattr(tifffile.TiffPageSeries, "asarray", lambda *_: pytest.fail("read whole"))
    with pytest.raises(UserError, match="a/slide.tif is over 4,096"):
        data.load(tmp_path)


def zipped(path, drawn, names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, image in zip(names, drawn, strict=False):
            archive.writestr(name, cv2.imencode(".bmp", image[..., ::-1])[1].tobytes())
    return path


@pytest.mark.parametrize("pattern", ["cells\\{}\\1.bmp", "./{}/1.bmp", "/{}/1.bmp", "../{}/1.bmp"])
def test_a_zip_reads_the_same_whichever_program_wrote_its_names(tmp_path, drawn, pattern):
    cells = data.load(zipped(tmp_path / "c.zip", drawn, map(pattern.format, "ab")))
    assert cells.classes == ["a", "b"] and np.array_equal(cells[1], drawn[1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"\x14\0\0\0\x08\0", b"\x15\0\0\0\x09\0", "a compression that Python lacks: unpack"),
        (b"\x14\0\0\0\x08\0", b"\x14\0\x01\0\x08\0", "a password: unpack"),
        (b"PK\x05\x06", b"", "is damaged or incomplete"),
        (b"PK\x01\x02", b"PK\x01\x03", "is damaged"),
        (b"b/2.bmp", b"a/1.bmp", "two files called a/1.bmp"),
    ],
)
def test_an_odd_zip_is_refused_with_the_cause(tmp_path, drawn, old, new, message):
    path = zipped(tmp_path / "c.zip", drawn, ["a/1.bmp", "b/2.bmp"])
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(UserError, match=message):
        data.load(path)


def test_a_damaged_member_costs_only_itself(tmp_path, drawn):
    path = zipped(tmp_path / "c.zip", drawn, ["a/1.bmp", "a/2.bmp", "b/3.bmp"])
    path.write_bytes(path.read_bytes()[:45] + b"\xff" * 15 + path.read_bytes()[60:])
    assert list(data.load(path).skipped["path"]) == ["a/1.bmp"]
    path.write_bytes(path.read_bytes().replace(b"a/1.bmp", b"a/1.csv"))
    with pytest.raises(UserError, match="a/1.csv cannot be read"):
        data.load(path)
