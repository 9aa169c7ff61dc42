import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.sparse.csgraph import connected_components

from helpers import data, splits
from helpers.data import Cells, copies


def disguise(image, rng):
    """Turn, mirror, resize, restain and compress."""
    image = np.rot90(image[:, :: rng.choice([1, -1])], rng.integers(4))
    image = np.uint8(255 * (image / 255) ** rng.uniform(0.8, 1.25, 3))
    file, size = io.BytesIO(), tuple(rng.integers(64, 300, 2))
    Image.fromarray(image).resize(size).save(file, "JPEG", quality=int(rng.integers(50, 96)))
    return np.asarray(Image.open(file))


def assert_copies_are_found(originals, rng):
    origin = rng.permutation(
        np.repeat(np.arange(len(originals)), rng.integers(1, 4, len(originals)))
    )
    cells = Cells.from_arrays([disguise(originals[int(i)], rng) for i in origin], origin % 2)
    assert np.array_equal(cells.groups, pd.factorize(origin)[0])


@pytest.mark.parametrize("seed", range(3))
def test_disguised_copies_share_a_group_and_other_cells_do_not(drawn, seed):
    assert_copies_are_found(drawn.sample(20, seed), np.random.default_rng(seed))


@pytest.mark.parametrize("name", ["mll", "pbc"])
def test_so_do_copies_of_real_cells(data_home, name):
    cells = data.load(name)
    distinct = cells[~cells.table["group"].duplicated().to_numpy()]
    assert_copies_are_found(distinct.sample(20), np.random.default_rng(0))


def test_the_search_equals_comparing_every_pair_under_every_symmetry(drawn, monkeypatch):
    monkeypatch.setattr(copies, "ROWS", 16)
    rng = np.random.default_rng(0)
    # Slight shifts put many pairs on either side of the threshold.
    shifted = [np.roll(drawn[int(i)], rng.integers(3, size=2), (0, 1)) for i in np.arange(150) // 3]
    images = [disguise(image, rng) for image in shifted]

    def units(views):
        flat = np.array([copies.detail(np.ascontiguousarray(view)).ravel() for view in views])
        return flat / np.linalg.norm(flat, axis=1, keepdims=True)

    turned = [[np.rot90(i[:, ::side], k) for i in images] for side in (1, -1) for k in range(4)]
    best = np.max([units(images) @ units(views).T for views in turned], axis=0)
    found = copies.originals(np.array([copies.detail(image) for image in images]))
    # Turning before or after scaling rounds differently, hence the margin.
    loose, strict = (connected_components(best > copies.ALIKE + d)[1] for d in (-0.002, 0.002))
    same = [groups[:, None] == groups for groups in (strict, found, loose)]
    assert (same[0] <= same[1]).all() and (same[1] <= same[2]).all() and 50 < len(set(found)) < 140


def test_no_copy_of_a_held_out_file_is_trained_on(tmp_path, drawn):
    rng, cells = np.random.default_rng(0), drawn.select(["LYT", "NGS"]).sample(6)
    for i, (image, label) in enumerate(zip(cells, cells.labels, strict=True)):
        for part in ("train", "test") if i % 3 == 0 else ("train",):
            (tmp_path / part / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(disguise(image, rng)).save(tmp_path / part / label / f"{i}.png")
    found = data.load(tmp_path)
    train, test = ({path.split("/")[-1] for path in found.ids[s]} for s in splits.holdout(found))
    assert (len(train), len(test), len(found.skipped)) == (8, 4, 4) and not train & test
