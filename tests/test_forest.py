import pickle

import numpy as np
import pytest
from skimage.transform import rotate
from sklearn.base import clone

from helpers.esn.rotation import disc
from helpers.forest import PAPER, RotationForest, _best_split
from helpers.images import resize


def bars(n, seed):
    """A dark bar, cross or square on noise, always upright."""
    images = np.random.default_rng(seed).integers(190, 250, (n, 40, 40, 3), np.uint8)
    labels = np.arange(n) % 3
    images[labels < 2, 16:24, 6:34] //= 3
    images[labels == 1, 6:34, 16:24] = 70
    images[labels == 2, 10:30, 10:30] //= 3
    return images, labels


IMAGES, LABELS = bars(24, 0)
NEW_IMAGES, NEW_LABELS = bars(24, 1)
ANGLES = np.random.default_rng(0).uniform(0, 360, 24)


def paper(**changes):
    return RotationForest(**PAPER | {"trees": 6, "crop": 1.0, "random_state": 0} | changes)


def plain_row(image, angle):
    grey = resize([image], 20)[0].mean(axis=2)
    return np.rint(rotate(grey, angle, order=1, mode="edge")[disc(20)])


def plain_path(tree, row):
    path = [0]
    while tree.left[path[-1]]:
        a, b, threshold = tree.splits[path[-1]]
        path.append(tree.left[path[-1]] + int(row[a] - row[b] > threshold))
    return path


@pytest.mark.parametrize("forest", [paper(), RotationForest(6, random_state=0)])
def test_it_knows_shapes_at_angles_that_no_image_had(forest):
    probabilities = forest.fit(IMAGES, LABELS).predict_proba_turned(NEW_IMAGES, ANGLES)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), NEW_LABELS)


def test_predictions_equal_a_plain_walk_down_the_trees():
    forest = paper().fit(IMAGES, np.arange(24) % 5)
    expected = [
        np.mean([tree.shares[plain_path(tree, row)[-1]] for tree in forest.trees_], axis=0)
        for row in map(plain_row, NEW_IMAGES, ANGLES)
    ]
    np.testing.assert_allclose(forest.predict_proba_turned(NEW_IMAGES, ANGLES), expected, atol=1e-6)


def test_nodes_hold_the_histogram_of_all_rows_and_stop_at_the_limits():
    labels = np.arange(24) % 5
    tree = paper(trees=1, depth=4, skip=89, min_rows=20).fit(IMAGES, labels).trees_[0]
    counts, levels = np.zeros(tree.shares.shape), np.zeros(len(tree.left))
    for image, label in zip(IMAGES, labels, strict=True):
        for angle in (0, 90, 180, 270):
            path = plain_path(tree, plain_row(image, angle))
            counts[path, label] += 1
            levels[path] = range(len(path))
    sizes = counts.sum(axis=1)
    np.testing.assert_allclose(tree.shares, counts / sizes[:, None], atol=1e-6)
    may_split = (sizes >= 20) & (levels < 4) & (counts.max(axis=1) < sizes)
    np.testing.assert_array_equal(tree.left > 0, may_split)


@pytest.mark.parametrize("seed", range(5))
def test_the_split_has_the_least_gini_impurity(seed):
    # With so few pixels and grey levels, the random tests cover every possible split.
    rng = np.random.default_rng(seed)
    rows, targets = rng.integers(0, 4, (200, 3), np.uint8), rng.integers(0, 4, 200, np.int32)

    def impurity(a, b, threshold):
        right = rows[:, a].astype(int) - rows[:, b] > threshold
        sides = [side for side in (targets[right], targets[~right]) if len(side)]
        return sum(len(s) * (1 - ((np.bincount(s) / len(s)) ** 2).sum()) for s in sides)

    least = min(impurity(a, b, t) for a in range(3) for b in range(3) for t in range(-3, 4))
    split = _best_split(rows, targets, np.arange(200, dtype=np.int32), 4, rng)
    assert impurity(*split) == pytest.approx(least)


def test_a_pruned_forest_equals_one_grown_small():
    labels = np.arange(24) % 5
    large = paper().fit(IMAGES, labels)
    before = large.predict_proba(NEW_IMAGES)
    for trees, depth in [(2, 2), (6, 4), (3, 12)]:
        np.testing.assert_array_equal(
            large.pruned(trees, depth).predict_proba(NEW_IMAGES),
            paper(trees=trees, depth=depth).fit(IMAGES, labels).predict_proba(NEW_IMAGES),
        )
    np.testing.assert_array_equal(large.predict_proba(NEW_IMAGES), before)
    with pytest.raises(ValueError, match="Cannot prune"):
        large.pruned(7, 2)


def test_starts_average_evenly_spaced_angles():
    forest = paper().fit(IMAGES, np.arange(24) % 5)
    single = [forest.predict_proba_turned(NEW_IMAGES, angle) for angle in (0, 120, 240)]
    voted = forest.set_params(starts=3).predict_proba(NEW_IMAGES)
    np.testing.assert_allclose(voted, np.mean(single, axis=0), atol=1e-6)


def test_max_rows_bounds_the_training_set():
    assert len(paper(max_rows=99).fit(IMAGES, LABELS).trees_[0].left) == 1  # under min_rows
    assert len(paper(max_rows=120).fit(IMAGES, LABELS).trees_[0].left) > 1


def test_blank_images_give_the_class_shares():
    blank = np.zeros((8, 9, 9, 3), np.uint8)
    forest = paper().fit(blank, ["a"] * 6 + ["b"] * 2)
    np.testing.assert_allclose(forest.predict_proba(blank[:1]), [[0.75, 0.25]])


def test_it_is_seeded_and_picklable():
    forest = paper(crop=None).fit(list(IMAGES), LABELS)
    for twin in (pickle.loads(pickle.dumps(forest)), clone(forest).fit(IMAGES, LABELS)):
        np.testing.assert_array_equal(twin.predict_proba(IMAGES), forest.predict_proba(IMAGES))


@pytest.mark.parametrize("bad", [{"trees": 0}, {"depth": 2.5}, {"skip": -1}, {"size": 1}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        paper(**bad).fit(IMAGES, LABELS)
