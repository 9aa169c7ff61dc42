import numpy as np
import pandas as pd
import pytest
from pandas.api.typing import DataFrameGroupBy
from scipy import ndimage
from skimage.measure import regionprops
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from helpers.data.drawing import CLASSES, Drawing, draw

PER_CLASS = 40
Labelled = list[tuple[str, Drawing]]


@pytest.fixture(scope="module")
def drawings() -> Labelled:
    return [(label, draw(label, seed)) for label in CLASSES for seed in range(PER_CLASS)]


@pytest.fixture(scope="module")
def measures(drawings: Labelled) -> DataFrameGroupBy:
    rows = []
    for label, (image, mask) in drawings:
        nucleus = mask == 255
        red, green, blue = image[mask == 128].mean(axis=0)
        rows.append(
            {
                "label": label,
                "span": np.sqrt((mask > 0).mean() * 4 / np.pi),
                "nuclear_share": nucleus.sum() / (mask > 0).sum(),
                "solidity": regionprops(nucleus.astype(int))[0].solidity,
                "lobes": ndimage.label(ndimage.binary_erosion(nucleus, iterations=3))[1],
                "blueness": blue - red,
                "redness": red - green,
                "nucleus_green": image[nucleus, 1].mean(),
            }
        )
    return pd.DataFrame(rows).groupby("label", sort=False)


def test_label_and_seed_fix_the_drawing() -> None:
    first, again = draw("NGS", 3), draw("NGS", 3)
    assert np.array_equal(first.image, again.image)
    assert np.array_equal(first.mask, again.mask)
    assert not np.array_equal(first.mask, draw("NGS", 4).mask)


def test_backgrounds_of_one_seed_are_unrelated() -> None:
    edges = [[draw(label, s).image[:12, :, 1].ravel() for label in CLASSES] for s in range(3)]
    assert abs(np.mean([np.corrcoef(e)[np.triu_indices(len(e), 1)] for e in edges])) < 0.15


@pytest.mark.parametrize("size", [20, 75, 128, 250])
def test_every_size_shows_the_same_cell(size: int) -> None:
    image, mask = draw("MMZ", 1, size)
    assert (image.shape, image.dtype) == ((size, size, 3), np.uint8)
    assert (mask.shape, mask.dtype) == ((size, size), np.uint8)
    nearest = ((np.arange(size) + 0.5) * 128 / size).astype(int)
    assert (mask == draw("MMZ", 1).mask[np.ix_(nearest, nearest)]).mean() > 0.98


def test_mask_is_one_whole_cell_around_its_nucleus(drawings: Labelled) -> None:
    for _, (_, mask) in drawings:
        cell = mask > 0
        assert set(np.unique(mask)) == {0, 128, 255}
        assert ndimage.label(cell)[1] == 1
        assert cell[64, 64] and cell.sum() == cell[1:-1, 1:-1].sum()
        assert np.array_equal(ndimage.binary_fill_holes(cell), cell)
        assert (ndimage.binary_erosion(cell) | (mask != 255)).all()


def test_mask_matches_the_picture(drawings: Labelled) -> None:
    for _, (image, mask) in drawings:
        nucleus, cytoplasm, background = (image[mask == part, 1].mean() for part in (255, 128, 0))
        assert nucleus < cytoplasm < background


def test_nucleus_shrinks_indents_and_darkens_with_maturity(measures: DataFrameGroupBy) -> None:
    stages = measures.mean().loc["BLA":"NGS"]
    assert stages.nuclear_share[:"NGB"].is_monotonic_decreasing
    assert stages.nuclear_share["BLA"] > 0.6 > 0.35 > stages.nuclear_share["NGS"]
    assert stages.solidity["PMO":].is_monotonic_decreasing
    assert stages.solidity["BLA"] > 0.95 > 0.8 > stages.solidity["NGS"]
    assert stages.nucleus_green.is_monotonic_decreasing
    assert stages.blueness.is_monotonic_decreasing


def test_classes_have_their_textbook_looks(measures: DataFrameGroupBy) -> None:
    typical = measures.median()
    assert typical.span.between(0.35, 0.75).all()
    assert typical.span.idxmax() == "PMO"
    assert typical.redness.idxmax() == "EOS"
    assert typical.nucleus_green.idxmin() == "EBO"
    assert typical.lobes[["NGB", "EOS", "NGS"]].tolist() == [1, 2, 3]


def test_classes_are_learnable_and_confused_with_neighbouring_stages(drawings: Labelled) -> None:
    ring = (np.hypot(*np.indices((128, 128)) - 63.5) // 8).astype(int)
    profiles = np.array([[d.image[ring == k].mean(axis=0) for k in range(8)] for _, d in drawings])
    profiles = profiles.reshape(len(drawings), -1)
    truth = np.repeat(np.arange(len(CLASSES)), PER_CLASS)
    guess = LinearDiscriminantAnalysis().fit(profiles[::2], truth[::2]).predict(profiles[1::2])
    distance = np.abs(guess - truth[1::2])
    assert 0.65 < (distance == 0).mean() < 0.93
    assert (distance == 1).sum() > (distance > 1).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("XYZ", 0), "'XYZ'.*BLA, PMO"), (("BLA", -1), "seed"), (("BLA", 0, 0), "size")],
)
def test_bad_arguments_are_explained(arguments: tuple, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        draw(*arguments)
