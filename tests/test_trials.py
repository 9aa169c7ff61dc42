import os
import sys
import time
from functools import partial

import numpy as np
import pytest
from joblib import delayed
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from helpers import metrics, splits, trials, workers
from helpers.data import Cells
from helpers.fingerprint import fingerprint
from helpers.images import resize
from helpers.methods import METHODS


def in_notebook(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace["thing"]


def test_a_call_runs_once_and_a_failure_keeps_what_finished(tmp_path):
    note = in_notebook(
        "import time\n"
        "def thing(path, fail=False):\n"
        "    while fail and not list(path.glob('*.pickle')): time.sleep(0.05)\n"
        "    assert not fail\n"
        "    open(path, 'a').write('x')\n"
        "    return 7"
    )
    good = partial(note, tmp_path / "runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARROWBOOK_CACHE", str(tmp_path))
        with pytest.raises(AssertionError):
            trials.compute([good, partial(note, tmp_path / "trials", fail=True)])
        assert trials.compute([good, good]) == [7, 7]
    assert (tmp_path / "runs").read_text() == "x"


def test_the_fingerprint_follows_cells_and_parameters(drawn):
    images, labels = drawn[:4].images(8), list("aabb")
    plain = fingerprint(Cells.from_arrays(images, labels))
    assert plain == fingerprint(Cells.from_arrays(images.copy(), labels))
    assert plain != fingerprint(Cells.from_arrays(images, labels, ids=list("wxyz")))
    assert plain != fingerprint(Cells.from_arrays(images, list("abab")))
    images[0, 0, 0, 0] ^= 1
    assert plain != fingerprint(Cells.from_arrays(images, labels))
    esn = METHODS["esn"]
    assert len({fingerprint(m) for m in (esn(), esn(), esn(units=7), esn(random_state=1))}) == 3


@pytest.mark.parametrize(
    "code",
    [
        "def thing(): return 1",
        "scale = 1\ndef thing(): return [scale for _ in 'a']",
        "def inner(): return 1\nthing = lambda: inner()",
        "def thing(a=1): return thing(a)",
        "def outer(a): return lambda: a\nthing = outer(1)",
        "class Mine:\n    def fit(self): return super().fit(1)\nthing = Mine()",
        "from sklearn.base import BaseEstimator as B\nclass M(B):\n    x = 1\nthing = M()",
    ],
)
def test_the_fingerprint_follows_notebook_code(code):
    before = fingerprint(in_notebook(code))
    assert before == fingerprint(in_notebook("# a comment\n\n" + code))
    assert before != fingerprint(in_notebook(code.replace("1", "2")))


def test_trials_equal_fitting_by_hand(drawn):
    cells = drawn.select(["LYT", "NGS", "PMO"]).sample(9)
    folds = splits.folds(cells, 3)
    methods = {"svm": METHODS["features-svm"](), "dice": DummyClassifier(strategy="stratified")}
    methods["hybrid"] = METHODS["challenger"](size=16, width=4, epochs=1, vote=5)
    found = trials.run(methods, cells, iter(folds))
    for name, method in methods.items():
        for fold, (train, test) in enumerate(folds):
            method.set_params(random_state=fold).fit(cells[train], cells.labels[train])
            rows = found[(found["method"] == name) & (found["fold"] == fold)]
            assert list(rows["id"]) == list(cells.ids[test])
            assert np.allclose(rows.filter(like="p("), method.predict_proba(cells[test]), atol=1e-3)


def thumbnails(images):
    return resize(images, 4).reshape(len(images), -1) / 255


def test_a_classifier_gives_its_own_answers_with_or_without_probabilities(drawn):
    cells = drawn.select(["LYT", "NGS"]).sample(9)
    train, test = split = splits.holdout(cells, 1 / 3)
    last = {
        "margins": RidgeClassifier(),
        "wary": FixedThresholdClassifier(GaussianNB(), threshold=0),
    }
    methods = {name: make_pipeline(FunctionTransformer(thumbnails), m) for name, m in last.items()}
    found = dict(list(trials.run(methods, cells, [split]).groupby("method")))
    for name, method in methods.items():
        expected = method.fit(cells[train], cells.labels[train]).predict(cells[test])
        assert list(found[name]["predicted"]) == list(expected)
    with pytest.raises(ValueError, match="no probabilities"):
        metrics.calibration_error(found["margins"])


def test_a_leaky_split_is_refused(drawn):
    twice = drawn[[0, 0, 100, 101]]
    with pytest.raises(ValueError, match="both sides"):
        trials.run({"m": DummyClassifier()}, twice, [(np.array([0, 2]), np.array([1, 3]))])


def test_a_worker_that_keeps_a_large_graph_is_not_replaced():
    def keep(size):
        time.sleep(1.1)  # joblib looks at a worker's memory once a second
        sys.kept = np.ones(size, np.uint8)
        return os.getpid()

    pool = workers.pool(2, generation=-1, batch_size=1)
    assert len(set(pool(map(delayed(keep), [0, 0, *[350_000_000] * 4])))) == 2


def test_a_dict_of_calls_gives_a_dict():
    assert trials.compute({"a": partial(abs, -1), ("b", 2): partial(abs, -2)}) == {
        "a": 1,
        ("b", 2): 2,
    }
