import numpy as np
import pytest
from skimage.draw import disk

from helpers.esn.patches import augment, background, swirl
from helpers.images import resize

NOISE = np.random.default_rng(0).integers(0, 256, (3, 24, 24, 3), np.uint8)


@pytest.mark.parametrize("radius", [20, 50, 80])
def test_the_swirl_is_counterclockwise_and_fades_with_the_radius(radius):
    patch = np.zeros((201, 201, 3), np.uint8)
    patch[disk((100, 100 + radius), 3)] = 255
    row, column = np.argwhere(swirl(patch, 35)[..., 0] > 127).mean(axis=0) - 100
    assert np.hypot(row, column) == pytest.approx(radius, abs=0.5)
    assert np.degrees(np.arctan2(-row, column)) == pytest.approx(35 * (1 - radius / 100), abs=1)


def test_each_patch_gives_six_in_a_row():
    for patch, six in zip(NOISE, augment(NOISE).reshape(3, 6, 24, 24, 3), strict=True):
        np.testing.assert_array_equal(six[:3], [patch, swirl(patch, 35), swirl(patch, -35)])
        np.testing.assert_array_equal(six[3:], [np.fliplr(variant) for variant in six[:3]])
    assert augment(NOISE[:0]).shape == (0, 24, 24, 3)


def test_no_variant_is_a_turned_copy_of_another():
    turned = {np.rot90(variant, k).tobytes() for variant in augment(NOISE) for k in range(4)}
    assert len(turned) == 3 * 6 * 4


@pytest.mark.parametrize("crop", [0.47, 0.7, 1.0])
def test_background_has_neither_the_cell_nor_a_neighbour_at_its_centre(crop):
    image = np.full((103, 100, 3), 220, np.uint8)
    image[disk((51, 50), 30 * crop)] = 60
    image[disk((51, 50 + 62 * crop), 20 * crop, shape=(103, 100))] = 60
    patches = background([image] * 30, 20, crop, random_state=0)
    assert patches.shape == (30, 20, 20, 3)
    assert patches[:, 7:13, 7:13].mean(axis=(1, 2, 3)).min() > 140  # a centred one gives 60
    assert len(np.unique(patches, axis=0)) > 10


@pytest.mark.parametrize("crop", [0.47, 0.7, 1.0])
def test_background_keeps_the_scale_and_has_no_seam(crop):
    ramp = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None, None], (200, 200, 3))
    cell_slope = np.median(np.diff(resize([ramp], 10, crop).astype(int), axis=1))
    slopes = np.diff(background([ramp] * 10, 10, crop, random_state=0).astype(int), axis=1)
    assert np.abs(slopes).max() <= cell_slope + 1
    assert np.median(np.abs(slopes)) == pytest.approx(cell_slope, abs=1)


def test_background_needs_no_mirroring_when_the_frame_has_room():
    image = np.full((200, 200, 3), 200, np.uint8)
    image[..., 0], image[..., 2] = np.indices((200, 200))
    patches = background([image] * 20, 20, 0.47, random_state=0).astype(int)
    assert (np.diff(patches[..., 0], axis=1) > 0).all()
    assert (np.diff(patches[..., 2], axis=2) > 0).all()


def test_background_is_seeded_and_checks_its_input():
    np.testing.assert_array_equal(background(NOISE, 8, 0.5, 1), background(NOISE, 8, 0.5, 1))
    with pytest.raises(ValueError, match="crop"):
        background(NOISE, 8, 0)
    with pytest.raises(ValueError, match="uint8"):
        background(NOISE / 255, 8, 0.5)
