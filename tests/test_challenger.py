import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.calibration import calibration_curve

from helpers import challenger, images, metrics, shifts, splits, trials
from helpers.fingerprint import fingerprint
from helpers.methods import METHODS
from helpers.networks import muon


@pytest.mark.parametrize("seed", range(5))
def test_orthogonalizing_keeps_the_singular_vectors_and_evens_out_the_values(seed):
    rng = np.random.default_rng(seed)
    matrix = (rng.normal(size=(90, 12)) * rng.uniform(1, 10, 12)).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    middle = left.T @ muon.orthogonalize(matrix).numpy() @ right.T
    assert np.allclose(middle, np.diag(np.diag(middle)), atol=1e-3)
    assert np.diag(middle).min() > 0.6 and np.diag(middle).max() < 1.25


def test_muon_equals_the_plain_rule():
    rng = np.random.default_rng(0)
    plain, velocity = rng.normal(size=(3, 3, 4, 5)).astype(np.float32), 0
    weight = tf.Variable(plain)
    rule = muon.Muon([weight])
    for count, gradient in enumerate(rng.normal(size=(4, *plain.shape)).astype(np.float32), 1):
        rule.update(0, weight, tf.constant(gradient), tf.constant(3e-3), tf.constant(float(count)))
        velocity = 0.9 * velocity + gradient
        u, s, v = np.linalg.svd((gradient + 0.9 * velocity).reshape(36, 5), full_matrices=False)
        s /= np.linalg.norm(s)
        for _ in range(3):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        plain = plain * (1 - 0.02 * muon.DECAY) - 0.02 * (u * s @ v).reshape(plain.shape)
    assert np.allclose(weight, plain, atol=1e-5)


def test_fused_normalization_and_the_smoothed_loss_equal_keras():
    rng = np.random.default_rng(0)
    x = rng.normal(3, 2, (16, 12, 12, 5)).astype(np.float32)
    ours, theirs = (
        challenger.FusedNormalization(momentum=0.5),
        keras.layers.BatchNormalization(momentum=0.5),
    )
    for training in (True, True, False):
        assert np.allclose(ours(x, training=training), theirs(x, training=training), atol=5e-3)
    logits, targets = x[:, 0, 0], rng.integers(5, size=16)
    peer = keras.losses.CategoricalCrossentropy(True, challenger.SMOOTHING)(
        np.eye(5)[targets], logits
    )
    assert np.isclose(challenger.smoothed_cross_entropy(None, logits, targets), peer, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_cell_is_shown_by_the_inverse_root_of_its_classs_size(seed):
    rng = np.random.default_rng(seed)
    targets = rng.permutation(np.repeat([0, 1, 2], [400, 100, 4]))
    batches = METHODS["challenger"](batch_size=32)._batches(targets, rng)
    due = np.array([1 / 20, 1 / 10, 1 / 2])[targets] * 512 / 32
    assert batches.shape == (16, 32)
    assert abs(np.bincount(batches.ravel(), minlength=504) - due).max() < 1


def test_a_rare_class_gains_odds_by_its_size(drawn):
    cells = drawn[np.concatenate([np.flatnonzero(drawn.labels == "LYT")[:32], [0]])]
    model = METHODS["challenger"](size=16, width=4, epochs=4, batch_size=4, vote=0)
    model.fit(cells, cells.labels)
    favoured = model.predict_proba(cells)
    gain = favoured / model.set_params(favour_rare=False).predict_proba(cells)
    assert list(model.classes_) == [cells.labels[-1], "LYT"]
    assert np.allclose(gain[:, 0] / gain[:, 1], 2)  # the fifth root of 32


def test_reliability_equals_scikit_learn_and_is_near_zero_for_honest_odds():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 20_000)
    truth = (rng.random((20_000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    table = pd.DataFrame(chances, columns=["p(0)", "p(1)", "p(2)"])
    table = table.assign(truth=truth, predicted=chances.argmax(axis=1))
    right = truth == table["predicted"]
    accuracy, confidence = calibration_curve(right, chances.max(1), n_bins=10, strategy="uniform")
    assert np.allclose(
        metrics.reliability(table)[["accuracy", "confidence"]].T, [accuracy, confidence]
    )
    assert metrics.calibration_error(table) < 0.015
    assert metrics.calibration_error(table.assign(truth=-1)) == pytest.approx(chances.max(1).mean())


def test_kept_models_name_changed_cells_as_a_fit_by_hand_does(drawn):
    cells = drawn.select(["LYT", "NGS", "PMO"]).sample(9)
    train, test = split = splits.holdout(cells, 1 / 3)
    dark, light = (shifts.changed(cells[test], f) for f in (np.square, np.sqrt))
    assert len({fingerprint(some) for some in (dark, light, cells[test])}) == 3
    assert np.array_equal(dark[0], np.rint(cells[test][0].astype(float) ** 2 / 255))
    method = METHODS["features-svm"]()
    found = trials.apply(
        trials.fitted({"svm": method}, cells, split), {"dark": dark, "light": light}
    )
    method.fit(cells[train], cells.labels[train])
    assert np.allclose(
        found.query("test == 'light'").filter(like="p("), method.predict_proba(light)
    )


def test_large_inputs_lie_on_disk_with_the_same_pixels(drawn, monkeypatch):
    in_memory = drawn[:20].images(16)
    monkeypatch.setattr(images, "MOST_IN_MEMORY", 1000)
    on_disk = drawn[:20].images(16)
    assert isinstance(on_disk, np.memmap) and np.array_equal(on_disk, in_memory)
