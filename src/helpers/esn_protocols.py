"""Two other ways to train the echo state network: all folds at once, and as a single stream."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from helpers.esn.network import RotationESN, add_steps
from helpers.esn.reservoir import (
    Reservoir,
    Step,
    solve_readout,
)
from helpers.images import Images

_GRAM_BYTES = 900_000_000  # Gram matrices that cross-validation holds at once


def cross_val_proba(
    esn: RotationESN,
    images: Images,
    labels: ArrayLike,
    folds: Iterable[tuple[ArrayLike, ArrayLike]],
) -> list[np.ndarray]:
    """Cross-validate, driving the reservoir with each cell once instead of once for each fold.

    Gram matrices add, so a fold's is that of all cells less that of the cells it leaves out. If the
    folds' matrices exceed 900 MB (over ten folds at 4,000 units), they take several passes.

    Parameters
    ----------
    esn
        The settings; it is not changed. Its ``crop`` must be given. All folds share its reservoir.
    images, labels
        All cells.
    folds
        Pairs of training and test indices, such as repeats of tenfold cross-validation. A fold
        need not use every cell.

    Returns
    -------
    list of numpy.ndarray
        For each fold the probabilities of its test cells, shape ``(len(test), classes)``, with the
        classes sorted: what ``fit`` and ``predict_proba`` give, up to rounding. A class that is
        absent from a fold's training cells has probability 0.
    """
    if esn.crop is None:
        raise ValueError("Give crop explicitly: fitting it here would see the test cells.")
    esn = clone(esn)
    targets = esn._encode(images, labels)
    esn._prepare(images)
    everyone, classes = np.arange(len(images)), len(esn.classes_)
    left_out, tests = [], []
    for train, test in folds:
        train, test = everyone[np.asarray(train)], everyone[np.asarray(test)]
        if len(np.unique([*train, *test])) < len(train) + len(test):
            raise ValueError("A fold lists a cell twice, or for both training and testing.")
        left_out.append(~np.isin(everyone, train))
        tests.append(test)

    scores = [np.zeros((len(test), classes)) for test in tests]
    for reservoir in esn.reservoirs_:
        for fold, (readout, means) in enumerate(
            _fold_readouts(esn, reservoir, images, targets, left_out)
        ):
            scores[fold] += means[tests[fold]] @ readout.T
    for fold, out in enumerate(left_out):
        scores[fold][:, np.bincount(targets[~out], minlength=classes) == 0] = -np.inf
    return [esn._probabilities(score) for score in scores]


def _fold_readouts(
    esn: RotationESN,
    reservoir: Reservoir,
    images: Images,
    targets: np.ndarray,
    left_out: list[np.ndarray],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield for each fold its readout weights and the mean features of all cells."""
    means = np.empty((len(images), 1 + esn.units + esn._direct_inputs), np.float32)
    at_once = max(1, _GRAM_BYTES // esn._empty_gram().nbytes - 1)
    for first in range(0, len(left_out), at_once):
        groups = [(esn._empty_gram(), out) for out in left_out[first : first + at_once]]
        # Groups that share no cell add up to the total, which saves summing it separately.
        total, remaining, disjoint = esn._empty_gram(), np.ones(len(images), bool), []
        for gram, out in groups:
            if remaining[out].all():
                remaining[out] = False
                disjoint.append(gram)
        for cells in esn._batches(len(images)):
            patches = esn._patches(images, cells)
            batch = [(gram, members[cells]) for gram, members in [*groups, (total, remaining)]]
            means[cells] = esn._harvest(reservoir, patches, targets[cells], batch)
            if esn.readout == "steps" and (esn.starts > 1 or esn.mirror):  # training saw one turn
                means[cells] = esn._mean_features(reservoir, patches, 0)
        while disjoint:
            total += disjoint.pop()
        del batch
        while groups:
            yield solve_readout(total - groups.pop(0)[0], len(esn.classes_), esn.ridge), means


def single_stream_proba(
    esn: RotationESN,
    images: Images,
    labels: ArrayLike,
    test_images: Images,
    gaps: tuple[int, int] = (50, 100),
) -> np.ndarray:
    """Train and predict as the paper does: one cell after another, with silent gaps between.

    The reservoir is never reset, and the gaps are trained on too, with all targets 0. This is slow,
    and here only to check that running the cells side by side from rest gives the same labels.

    Parameters
    ----------
    esn
        The settings, with ``readout="steps"``, one turn and one reservoir; it is not changed.
    images, labels
        Training cells.
    test_images
        Cells to predict, in a second stream.
    gaps
        Fewest and most silent steps after a cell.

    Returns
    -------
    numpy.ndarray
        Shape ``(len(test_images), classes)``, with the classes sorted.
    """
    if (esn.readout, esn.starts, esn.mirror, esn.reservoirs) != ("steps", 1, False, 1):
        raise ValueError(
            "A single stream needs readout='steps', starts=1, mirror=False and reservoirs=1."
        )
    if not 0 <= gaps[0] <= gaps[1]:
        raise ValueError(f"gaps must be the fewest and the most silent steps, not {gaps}.")
    esn = clone(esn)
    targets = esn._encode(images, labels)
    esn._prepare(images)
    rng, classes = np.random.default_rng(esn.random_state), len(esn.classes_)

    def recordings(images: Images, order: Iterable[int]) -> Iterator[list[Step]]:
        """Yield for each cell the steps of its turn and of the gap after it."""
        states = None
        for i in order:
            silence = [None] * rng.integers(gaps[0], gaps[1], endpoint=True)
            stream = [*esn._stream(esn._patches(images, [i]), 0), *silence]
            steps = list(esn.reservoirs_[0].run(stream, states))
            states = steps[-1][1]
            yield [(u if esn.direct else None, x) for u, x in steps[esn.warmup :]]

    gram, order = esn._empty_gram(), rng.permutation(len(images))
    for target, steps in zip(targets[order], recordings(images, order), strict=True):
        one_hot = np.eye(classes, dtype=np.float32)[[target]]
        for part, wanted in [(steps[: esn.steps], one_hot), (steps[esn.steps :], 0 * one_hot)]:
            list(add_steps(iter(part), wanted, [(gram, np.array([True]))]))
    readout = solve_readout(gram, classes, esn.ridge)
    scores = np.empty((len(test_images), classes))
    for i, steps in enumerate(recordings(test_images, range(len(test_images)))):
        scores[i] = readout @ esn._average(steps)[0]
    return esn._probabilities(scores)
