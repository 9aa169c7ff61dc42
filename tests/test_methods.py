import random

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from helpers import saving, splits
from helpers.feature_models import FeatureClassifier
from helpers.features import extract
from helpers.methods import METHODS

SMALL = {
    "esn": {"units": 200},
    "rotation-forest": {"trees": 8},
    "features-svm": {},
    "embedding-xception": {"width": 0.06, "epochs": 30},
    "siamese": {"size": 16, "width": 8, "epochs": 25},
    "real-cnn": {"size": 22, "epochs": 15},
    "quaternion-cnn": {"size": 22, "epochs": 15},
    "challenger": {"size": 24, "width": 8, "epochs": 15, "batch_size": 16},
}


@pytest.fixture(scope="module")
def task(drawn):
    cells = drawn.select(["LYT", "NGS", "PMO"]).sample(24)
    train, test = splits.holdout(cells, 1 / 3)
    return cells[train], cells[test]


@pytest.mark.parametrize("name", METHODS)
def test_each_method_is_a_reproducible_classifier_that_learns(name, task, tmp_path):
    train, test = task
    method = METHODS[name](**SMALL[name])
    with pytest.raises(NotFittedError):
        method.predict(test)
    states = random.getstate(), np.random.get_state()[2]  # noqa: NPY002
    model = clone(method).fit(train, train.labels)
    assert states == (random.getstate(), np.random.get_state()[2])  # noqa: NPY002
    probabilities = model.predict_proba(test)
    assert np.allclose(probabilities.sum(axis=1), 1) and probabilities.min() >= 0
    assert model.score(test, test.labels) > 0.75

    # Other fits leave this one alone, and a refit starts afresh, from an array as from lazy cells.
    method.fit(train, np.roll(train.labels, 5)).fit(np.stack(list(train)), train.labels)
    assert np.allclose(method.predict_proba(test), probabilities, atol=1e-5)
    saving.save(model, tmp_path / "model")
    restored = saving.load(tmp_path / "model")
    assert np.array_equal(restored.predict_proba(test), probabilities)
    assert np.allclose(restored.predict_proba(test[:3]), probabilities[:3], atol=1e-4)

    odd = [test[0][:90], np.zeros((28, 28, 3), np.uint8), test[1].repeat(3, 0).repeat(3, 1)]
    assert np.isfinite(model.predict_proba(odd)).all()
    assert model.predict(test[:0]).shape == (0,)
    with pytest.raises(ValueError, match="uint8"):
        model.predict(test.images(32) / 255)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "challenger"])
def test_paper_settings_differ_from_ours_and_can_be_overridden(name):
    assert repr(METHODS[name](paper=True)) != repr(METHODS[name]())
    assert METHODS[name](paper=True, random_state=5).random_state == 5


def test_scikit_learn_can_cross_validate_lazy_cells(task):
    assert cross_val_score(METHODS["features-svm"](), task[0], task[0].labels, cv=2).min() > 0.75


@pytest.mark.parametrize("classes", [["MMZ", "NGB"], ["MYB", "MMZ", "NGB", "NGS"]])
def test_the_svm_names_cells_as_scikit_learn_does_and_scales_on_training_cells(drawn, classes):
    cells = drawn.select(classes).sample(20)
    table, labels = extract(cells).to_numpy(), cells.labels
    model = FeatureClassifier(SVC(C=10), scaling="standard").fit(cells[::2], labels[::2])
    scaled = (table - table[::2].mean(0)) / table[::2].std(0)
    expected = SVC(C=10).fit(scaled[::2], labels[::2]).predict(scaled[1::2])
    assert np.mean(model.predict(cells[1::2]) == expected) >= 0.95  # ties may be broken otherwise
    assert np.allclose(model.scaler_.mean_, table[::2].mean(0))
