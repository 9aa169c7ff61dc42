import subprocess
import sys

import numpy as np
import pandas as pd
import plain_features as plain
import pytest
from PIL import Image
from scipy import ndimage
from skimage import draw as shapes
from skimage.morphology import convex_hull_image

from helpers.data.drawing import draw
from helpers.features import FEATURES, MOST_ON_ONE_CORE, convex_hull, extract, measure

NAMES = [name.removeprefix("cell_") for name in FEATURES[:48]]
# Only the order of the sums differs from the plain version.
TOLERANCE = {"rtol": 1e-7, "atol": 1e-7}


def named(image, mask):
    return pd.Series(measure(image, mask), NAMES)


def random_region(seed):
    """A noisy image and a ragged mask, with holes and pieces."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(8, 60, 2)
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0.5, 4))
    mask = field > np.quantile(field, rng.uniform(0.2, 0.95))
    return rng.integers(0, 256, (*shape, 3), np.uint8), mask


def test_columns_follow_the_papers_order():
    assert len(set(FEATURES)) == 144
    kinds = ["shape"] * 8 + ["colour"] * 15 + ["texture"] * 20 + ["fractal"] * 5
    assert [name.split("_")[:2] for name in FEATURES] == [
        [region, kind] for region in ("cell", "nucleus", "cytoplasm") for kind in kinds
    ]
    assert {"cytoplasm_colour_blue_skewness", "cell_texture_contrast_45"} <= set(FEATURES)


def test_drawn_cells_equal_the_plain_version():
    images = [draw(label, 1).image for label in ("BLA", "NGS", "EOS", "EBO")]
    expected = [plain.features(image) for image in images]
    np.testing.assert_allclose(extract(images, "paper"), expected, **TOLERANCE)


@pytest.mark.parametrize("name", ["mll", "pbc"])
def test_real_cells_equal_the_plain_version(data_home, name):
    paths = sorted((data_home / name).rglob("[A-Z]*.jpg"))
    images = [np.asarray(Image.open(path).convert("RGB")) for path in paths[:: len(paths) // 6]]
    expected = [plain.features(image) for image in images]
    np.testing.assert_allclose(extract(images, "paper"), expected, **TOLERANCE)


@pytest.mark.parametrize("seed", range(12))
def test_ragged_regions_equal_the_plain_version(seed):
    image, mask = random_region(seed)
    expected = plain.region_features(image, plain.to_grey(image), mask)
    np.testing.assert_allclose(measure(image, mask), expected, **TOLERANCE)
    np.testing.assert_array_equal(convex_hull(mask), convex_hull_image(mask))


@pytest.mark.parametrize("pixels", [[], [(2, 2)], [(0, 0), (0, 1)], [(0, 4), (4, 0)]])
def test_tiny_regions_equal_the_plain_version(pixels):
    image, mask = np.full((5, 5, 3), 77, np.uint8), np.zeros((5, 5), bool)
    for pixel in pixels:
        mask[pixel] = True
    expected = plain.region_features(image, plain.to_grey(image), mask)
    np.testing.assert_allclose(measure(image, mask), expected, **TOLERANCE)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("change", "angles"),
    [(np.fliplr, [0, 135, 90, 45]), (np.rot90, [90, 135, 0, 45])],
)
def test_a_turn_or_flip_only_swaps_the_texture_angles(seed, change, angles):
    image, mask = random_region(seed)
    swap = {str(old): new for old, new in zip([0, 45, 90, 135], angles, strict=True)}
    parts = [name.rsplit("_", 1) for name in NAMES]
    swapped = [f"{stem}_{swap.get(end, end)}" for stem, end in parts]
    np.testing.assert_allclose(
        named(change(image), change(mask))[swapped], measure(image, mask), atol=1e-6
    )


@pytest.mark.parametrize("seed", range(4))
def test_pixels_outside_the_region_do_not_count(seed):
    image, mask = random_region(seed)
    np.testing.assert_array_equal(measure(image * mask[..., None], mask), measure(image, mask))


def test_names_match_what_is_known_of_an_ellipse():
    mask = np.zeros((200, 200), bool)
    mask[shapes.ellipse(100, 100, 80, 40, rotation=0.4)] = True
    image = np.full((200, 200, 3), (10, 20, 30), np.uint8)
    image[::2, :, 2] = 130  # stripes along the rows
    area, perimeter = np.pi * 80 * 40, 9.6884 * 40
    expected = {
        "shape_area": area,
        "shape_perimeter": perimeter,
        "shape_convexity": 1,
        "shape_solidity": 1,
        "shape_elongation": 0.5,
        "shape_eccentricity": np.sqrt(0.75),
        "shape_compactness": 4 * np.pi * area / perimeter**2,
        "shape_roundness": 4 * np.pi * area / perimeter**2,
        "colour_green_mean": 20,
        "colour_blue_variance": 50**2,
        "colour_blue_kurtosis": -2,
        "colour_blue_skewness": 0,
        "colour_blue_entropy": 1,
        "texture_contrast_0": 0,
        "texture_correlation_90": -1,
    }
    found = named(image, mask)[list(expected)].to_dict()
    assert found == pytest.approx(expected, rel=0.03, abs=0.01)


def test_fractal_dimension_runs_from_a_slope_to_noise():
    mask = np.ones((256, 256), bool)
    slope = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None, None], (256, 256, 3))
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 1), np.uint8).repeat(3, axis=2)
    np.testing.assert_allclose(named(slope, mask).filter(like="fractal"), 2, atol=0.03)
    np.testing.assert_allclose(named(noise, mask).filter(like="fractal"), 3, atol=0.25)


def test_default_features_ignore_the_colour_of_the_lamp():
    image = draw("MON", 0).image
    table = extract([image, np.rint(image * [0.9, 0.7, 0.6]).astype(np.uint8)])
    means = table.filter(like="_mean")
    np.testing.assert_allclose(means.iloc[0], means.iloc[1], atol=3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("segmentation", ["default", "paper"])
def test_odd_images_give_finite_features(segmentation):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*shape, 3), np.uint8) for shape in [(1, 1), (28, 28), (3, 900)]]
    images += [np.full((30, 40, 3), level, np.uint8) for level in (0, 255)]
    table = extract(images, segmentation)
    assert list(table.columns) == FEATURES
    assert np.isfinite(table.to_numpy()).all()
    assert not table.iloc[-2:].to_numpy().any()
    assert extract([], segmentation).shape == (0, 144)


def test_counts_do_not_overflow_in_a_large_flat_region():
    values = named(np.full((1500, 1500, 3), 250, np.uint8), np.ones((1500, 1500), bool))
    assert values["colour_red_mean"] == 250
    assert values["texture_energy_0"] == pytest.approx(1)


def test_many_cells_on_all_cores_equal_a_few_on_one(drawn):
    images = list(drawn.images(48)[: MOST_ON_ONE_CORE + 1])
    halves = [extract(half) for half in (images[:150], images[150:])]
    assert extract(images).equals(pd.concat(halves, ignore_index=True))
    with pytest.raises(ValueError, match="uint8"):
        extract([*images, images[0] / 255])


def test_tensorflow_is_not_imported():
    code = "import sys, helpers.features; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
