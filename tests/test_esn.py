import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from reservoirpy.nodes import Reservoir, Ridge
from scipy import sparse
from scipy.special import softmax
from skimage.draw import ellipse
from skimage.transform import rotate
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedStratifiedKFold

from helpers import esn_protocols
from helpers.esn import PAPER, RotationESN
from helpers.esn.reservoir import recurrent_weights
from helpers.esn.rotation import disc, turn
from helpers.esn_protocols import cross_val_proba, single_stream_proba
from helpers.images import resize


def blobs(n, seed):
    """Round, oval and rod-like nuclei at random angles."""
    rng = np.random.default_rng(seed)
    images, shapes = rng.integers(200, 240, (n, 48, 48, 3), np.uint8), np.arange(n) % 3
    for image, shape in zip(images, shapes, strict=True):
        centre = 23.5 + rng.normal(0, 1, 2)
        image[ellipse(*centre, 10 + 3 * shape, 10 - 3 * shape, (48, 48), rng.uniform(-3, 3))] //= 3
    return images, np.array(["round", "oval", "rod"])[shapes]


IMAGES, LABELS = blobs(30, 0)
NEW_IMAGES, NEW_LABELS = blobs(30, 1)


def paper(**changes):
    return RotationESN(**PAPER | {"units": 40, "crop": 1.0, "random_state": 0} | changes)


def best(**changes):
    return RotationESN(**{"units": 100, "crop": 1.0, "random_state": 0} | changes)


def dense(weights):
    return weights.toarray() if sparse.issparse(weights) else weights


def peer_states(esn, inputs):
    ours = esn.reservoirs_[0]
    return Reservoir(
        W=dense(ours.weights).astype(float),
        Win=np.column_stack([ours.bias, dense(ours.input_weights)]).astype(float),
        lr=esn.leak,
    ).run(np.column_stack([inputs.any(axis=1), inputs]))  # equation 2 has no bias


def test_the_disc_has_the_papers_332_pixels():
    assert disc(20).sum() == 332


@pytest.mark.parametrize(("side", "channels"), [(20, 1), (13, 3)])
def test_turning_equals_scikit_image(side, channels):
    rng = np.random.default_rng(0)
    patches, angles = rng.random((6, side, side, channels)), [0, 90, 33.3, 33.3, -7.5, 412]
    expected = [
        rotate(patch, angle, order=1, mode="edge")[disc(side)].ravel()
        for patch, angle in zip(patches, angles, strict=True)
    ]
    np.testing.assert_allclose(turn(patches, angles), expected, atol=1e-6)


@pytest.mark.parametrize(("units", "connectivity"), [(1, 0.3), (7, 1), (400, 0.3), (600, 0.005)])
def test_recurrent_weights_have_the_radius_and_connectivity_asked_for(units, connectivity):
    weights = dense(recurrent_weights(units, connectivity, 0.8, np.random.default_rng(0)))
    assert np.abs(np.linalg.eigvals(weights)).max() == pytest.approx(0.8, rel=1e-3)
    assert np.count_nonzero(weights) == max(1, round(connectivity * units)) * units


@pytest.mark.parametrize("hold", [False, True])
def test_skipped_angles_are_silent_or_held(hold):
    inputs = paper(hold=hold).fit(IMAGES[:3], LABELS[:3]).trace(IMAGES[0], angle=2.5).inputs
    grey = resize(IMAGES[:1], 20)[0].mean(axis=2) / 127.5 - 1
    assert inputs.shape == (360, 332)
    for step in range(14):
        shown = rotate(grey, 2.5 + step - step % 6, order=1, mode="edge")[disc(20)]
        np.testing.assert_allclose(inputs[step], shown * (hold or step % 6 == 0), atol=1e-5)


@pytest.mark.parametrize("esn", [paper(skip=0), paper(skip=5), paper(skip=10, leak=1), best()])
def test_states_equal_reservoirpy_to_1e_5(esn):
    trace = esn.fit(IMAGES[:3], LABELS[:3]).trace(IMAGES[0])
    np.testing.assert_allclose(trace.states, peer_states(esn, trace.inputs), atol=1e-5)


@pytest.mark.parametrize("skip", [0, 5])
def test_readout_equals_reservoirpy_to_1e_2(skip):
    esn = paper(skip=skip).fit(IMAGES, LABELS)

    def features(image):
        inputs = esn.trace(image).inputs
        return np.column_stack([np.ones(360), peer_states(esn, inputs), inputs])

    targets = [np.tile(esn.classes_ == label, (360, 1)).astype(float) for label in LABELS]
    ridge = Ridge(1e-2, fit_bias=False).fit([features(image) for image in IMAGES], targets)
    outputs = np.array([ridge.run(features(image)) for image in NEW_IMAGES[:6]])
    np.testing.assert_allclose(esn.trace(NEW_IMAGES[0]).readouts, outputs[0], atol=1e-2)
    scores = outputs[:, 18:342].mean(axis=1)
    expected = softmax(scores / esn.temperature, axis=1)
    np.testing.assert_allclose(esn.predict_proba(NEW_IMAGES[:6]), expected, atol=1e-3)


def test_mean_readout_is_a_ridge_regression_on_mean_states():
    esn = best().fit(IMAGES, LABELS)
    means = [
        np.mean([esn.trace(view).states[esn.warmup :] for view in (image, image[:, ::-1])], (0, 1))
        for image in IMAGES
    ]
    targets = (LABELS[:, None] == esn.classes_).astype(float)
    ridge = Ridge(esn.ridge, fit_bias=False).fit(np.column_stack([np.ones(30), means]), targets)
    np.testing.assert_allclose(esn.readouts_[0], ridge.Wout.T, atol=1e-4)


@pytest.mark.parametrize(
    "esn",
    [paper(), paper(starts=3, hold=True), paper(skip=0, steps=36, reservoirs=2), best()],
)
def test_it_learns_shapes(esn):
    assert clone(esn).fit(IMAGES, LABELS).score(NEW_IMAGES, NEW_LABELS) >= 0.9


@pytest.mark.parametrize("esn", [paper(), best()])
def test_a_start_angle_turns_the_cell_counterclockwise(esn):
    esn, quarters = clone(esn).fit(IMAGES, LABELS), np.arange(30) % 4
    turned = [np.rot90(image, k) for image, k in zip(NEW_IMAGES, quarters, strict=True)]
    by_angle = esn.predict_proba_turned(NEW_IMAGES, 90 * quarters)
    np.testing.assert_allclose(by_angle, esn.predict_proba(turned), atol=0.02)


def test_the_default_ignores_turning_mirroring_and_brightness():
    esn = best().fit(IMAGES, LABELS)
    upright = esn.predict_proba(NEW_IMAGES)
    angles = np.random.default_rng(0).uniform(0, 360, 30)
    turned = [
        np.rint(rotate(image, angle, order=3, mode="edge", preserve_range=True)).astype(np.uint8)
        for image, angle in zip(NEW_IMAGES, angles, strict=True)
    ]
    np.testing.assert_allclose(esn.predict_proba_turned(NEW_IMAGES, angles), upright, atol=0.005)
    np.testing.assert_allclose(esn.predict_proba(turned), upright, atol=0.02)
    np.testing.assert_allclose(esn.predict_proba(NEW_IMAGES[:, :, ::-1]), upright, atol=1e-4)
    np.testing.assert_allclose(esn.predict_proba(NEW_IMAGES - 20), upright, atol=1e-4)


def test_more_starts_make_the_start_angle_matter_less():
    def wobble(starts):
        esn = paper(skip=0, steps=12, starts=starts).fit(IMAGES, LABELS)
        return np.abs(esn.predict_proba_turned(IMAGES, 11.3) - esn.predict_proba(IMAGES)).mean()

    assert wobble(8) < wobble(1) / 3


def test_a_single_stream_agrees_with_cells_side_by_side():
    esn = paper(skip=0, spectral_radius=0.6)
    streamed = single_stream_proba(esn, IMAGES, LABELS, NEW_IMAGES)
    parallel = esn.fit(IMAGES, LABELS).predict_proba(NEW_IMAGES)
    np.testing.assert_array_equal(streamed.argmax(axis=1), parallel.argmax(axis=1))
    np.testing.assert_allclose(streamed, parallel, atol=0.05)


@pytest.mark.parametrize("gram_bytes", [1, 10**9])
@pytest.mark.parametrize(
    "esn",
    [paper(steps=60, size=8), paper(steps=20, size=8, starts=2, reservoirs=2), best(steps=12)],
)
def test_cross_validation_equals_fitting_fold_by_fold(esn, gram_bytes, monkeypatch):
    monkeypatch.setattr(esn_protocols, "_GRAM_BYTES", gram_bytes)
    repeats = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    folds = [*repeats.split(IMAGES, LABELS), (np.arange(12), np.array([29, 20]))]
    together = cross_val_proba(esn, IMAGES, LABELS, folds)
    for (train, test), probabilities in zip(folds, together, strict=True):
        alone = clone(esn).fit(IMAGES[train], LABELS[train]).predict_proba(IMAGES[test])
        np.testing.assert_allclose(probabilities, alone, atol=2e-3)


def test_cross_validation_never_predicts_a_class_it_did_not_train_on():
    fold = np.flatnonzero(LABELS != "oval"), np.flatnonzero(LABELS == "oval")
    assert not cross_val_proba(best(), IMAGES, LABELS, [fold])[0][:, 0].any()


def test_cross_validation_refuses_leaks():
    with pytest.raises(ValueError, match="crop"):
        cross_val_proba(best(crop=None), IMAGES, LABELS, [([0, 1, 2], [3])])
    with pytest.raises(ValueError, match="both training and testing"):
        cross_val_proba(best(), IMAGES, LABELS, [([0, 1, 2], [2, 3])])


def test_memory_does_not_grow_with_cells_or_steps(monkeypatch):
    monkeypatch.setattr("helpers.esn.network._CHUNK_VALUES", 100_000)

    def peak(copies, steps):
        images, labels = list(IMAGES) * copies, np.tile(LABELS, copies)
        tracemalloc.start()
        paper(steps=steps, size=8).fit(images, labels)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1, 1)  # compiles
    assert peak(40, 120) < 1.2 * peak(10, 40)


def test_it_is_a_seeded_picklable_classifier_of_images_of_any_size():
    images = [image[: 40 + i % 5] for i, image in enumerate(IMAGES)]
    esn = best(crop=None).fit(images, LABELS)
    probabilities = esn.predict_proba(images)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(esn)).predict_proba(images), probabilities
    )
    np.testing.assert_array_equal(
        clone(esn).fit(images, LABELS).predict_proba(images), probabilities
    )
    np.testing.assert_allclose(esn.predict_proba(images[:1]), probabilities[:1], atol=1e-4)
    other = best(crop=None, random_state=1).fit(images, LABELS)
    assert not np.allclose(other.predict_proba(images), probabilities)
    assert esn.predict_proba_turned([], []).shape == (0, 3)


def test_blank_images_give_finite_probabilities():
    blank = np.full((40, 20, 20, 3), 255, np.uint8)
    assert np.isfinite(paper(skip=0).fit(blank, np.arange(40) % 2).predict_proba(blank)).all()


@pytest.mark.parametrize(
    "bad",
    [{"units": 0}, {"skip": 1.5}, {"leak": 0}, {"trim": 0.5}, {"readout": "last"}, {"crop": 2}],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        best(**bad).fit(IMAGES, LABELS)


def test_turned_prediction_checks_its_input():
    with pytest.raises(NotFittedError):
        best().predict_proba_turned(IMAGES, 0)
    for angles in ([1, 2], np.nan):
        with pytest.raises(ValueError, match="angle"):
            best(steps=4).fit(IMAGES, LABELS).predict_proba_turned(IMAGES, angles)


def test_importing_leaves_tensorflow_alone():
    code = "import sys, helpers.esn, helpers.forest; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_with_a_round_blur_the_corners_of_a_patch_do_not_matter(drawn):
    cells = drawn.select(["LYT", "NGS"]).sample(6)
    images = cells.images(96)
    corners = np.hypot(*np.indices((96, 96)) - 47.5) >= 48
    darkened = np.where(corners[..., None], np.uint8(0), images)
    for round_blur in (True, False):
        model = RotationESN(units=200, crop=1.0, round_blur=round_blur, random_state=0)
        moved = model.fit(images, cells.labels).predict_proba(darkened) - model.predict_proba(
            images
        )
        assert (abs(moved).max() < 1e-6) == round_blur
