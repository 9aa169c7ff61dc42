"""Methods on splits of cells, and the tables of their predictions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from helpers.classifier import Measured, Measuring
from helpers.data.cells import Cells
from helpers.images import Images
from helpers.splits import Split
from helpers.trials.dry_run import Pending
from helpers.trials.fitting import predict, staged_trial, timed, trial
from helpers.trials.jobs import compute

CELLS_A_JOB = 256


def measure(describe: Callable[[Cells], pd.DataFrame], cells: Cells) -> pd.DataFrame:
    """Apply a function that fits nothing and gives a row for each cell, in parallel and cached.

    The table's ``attrs["seconds"]`` is the time that one cell took.
    """
    starts = range(0, len(cells), CELLS_A_JOB)
    jobs = [partial(timed, describe, cells[start : start + CELLS_A_JOB]) for start in starts]
    found: list[Any] = compute(jobs, "Measuring cells")
    if pending := [part for part in found if isinstance(part, Pending)]:
        return pending[0]
    tables, seconds = zip(*found, strict=True)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["seconds"] = sum(seconds) / len(cells)
    return table


def tabulate(
    test: Cells,
    probabilities: np.ndarray,
    classes: Sequence[str],
    predicted: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for each test cell: id, group, truth, predicted, and ``p(CODE)`` for each class.

    Unless it is given, the prediction is the most probable class.
    """
    table = test.table[["id", "group", "label"]].rename(columns={"label": "truth"})
    best = np.asarray(classes)[probabilities.argmax(axis=1)] if predicted is None else predicted
    table["predicted"] = best.astype(str)
    return table.join(pd.DataFrame(probabilities, columns=[f"p({code})" for code in classes]))


def run(
    methods: Mapping[Any, BaseEstimator],
    cells: Cells,
    splits: Iterable[Split],
    by: str | list[str] = "method",
    keep: bool = False,
) -> pd.DataFrame:
    """Fit a fresh copy of each method on each split, and return all held-out predictions.

    Parameters
    ----------
    methods
        Classifiers by name. A name may be a tuple, with one entry for each column in ``by``.
    splits
        Pairs of training and test indices. Split ``i`` adds ``i`` to each ``random_state``.
    keep
        Also cache the first split's models, so that :func:`fitted` need not fit them again.

    Returns
    -------
    pandas.DataFrame
        The columns of :func:`tabulate`, after ``by`` and ``fold``. Each row repeats its trial's
        ``fit_seconds`` and ``predict_seconds`` on one core, and its number of ``parameters``.
        A classifier without ``predict_proba`` has NaN for its probabilities.
    """
    plan, calls, splits = [], [], list(splits)
    for name, method in methods.items():
        measured = _measured(method, cells)
        seconds = 0.0 if measured is None else measured.attrs["seconds"]
        for fold, (train, test) in enumerate(splits):
            lesson = _lesson(method, cells, measured, (train, test), fold)
            calls.append(partial(trial, *lesson, keep and fold == 0))
            plan.append((name, fold, train, test, seconds))
    tables = []
    for (name, fold, train, test, seconds), result in zip(plan, compute(calls), strict=True):
        table, costs = tabulate(cells[test], **result["answers"]), result["costs"]
        costs["fit_seconds"] += seconds * len(train)
        costs["predict_seconds"] += seconds * len(test)
        tables.append(_keyed(table, by, name, fold=fold).assign(**costs))
    return pd.concat(tables, ignore_index=True)


def curves(
    methods: Mapping[Any, BaseEstimator],
    cells: Cells,
    splits: Iterable[Split],
    stages: Iterable[int],
    by: str | list[str] = "method",
) -> pd.DataFrame:
    """As :func:`run`, for networks, with the predictions after each epoch in ``stages`` too.

    Each network trains once on a split. The column ``epochs`` says how far it had come.
    """
    plan, calls, splits, stages = [], [], list(splits), tuple(stages)
    for name, method in methods.items():
        measured = _measured(method, cells)
        for fold, split in enumerate(splits):
            calls.append(
                partial(staged_trial, *_lesson(method, cells, measured, split, fold), stages)
            )
            plan.append((name, fold, split[1]))
    tables = [
        _keyed(tabulate(cells[test], **answers), by, name, fold=fold, epochs=epochs)
        for (name, fold, test), result in zip(plan, compute(calls), strict=True)
        for epochs, answers in result.items()
    ]
    return pd.concat(tables, ignore_index=True)


def gather(jobs: Mapping[Any, Callable[[], pd.DataFrame]], *names: str) -> pd.DataFrame:
    """Run jobs that each give a table, and put the parts of their keys in these columns."""
    return pd.concat(compute(jobs), names=names).reset_index(list(names))


def fitted(
    methods: Mapping[str, BaseEstimator], cells: Cells, split: Split
) -> dict[str, BaseEstimator]:
    """Each method, fitted to the training cells of ``split`` as in :func:`run`'s first fold."""
    lessons = [_lesson(m, cells, _measured(m, cells), split, 0) for m in methods.values()]
    calls = [partial(trial, *lesson, True) for lesson in lessons]
    return {name: result["model"] for name, result in zip(methods, compute(calls), strict=True)}


def apply(models: Mapping[str, BaseEstimator], tests: Mapping[str, Cells]) -> pd.DataFrame:
    """Let fitted models name several sets of cells: ``method``, ``test``, then :func:`tabulate`."""
    plan = [(name, test) for name in models for test in tests]
    calls = [
        partial(predict, models[name], _inputs(tests[test], _measured(models[name], tests[test])))
        for name, test in plan
    ]
    tables = {
        (name, test): tabulate(tests[test], **answers)
        for (name, test), answers in zip(plan, compute(calls, "Predictions"), strict=True)
    }
    return (
        pd.concat(tables, names=["method", "test", None]).reset_index([0, 1]).reset_index(drop=True)
    )


def _measured(method: BaseEstimator, cells: Cells) -> pd.DataFrame | None:
    return measure(method.measurement(), cells) if isinstance(method, Measuring) else None


def _inputs(cells: Cells, measured: pd.DataFrame | None, rows: Any = slice(None)) -> Images:
    return cells[rows] if measured is None else Measured(cells[rows], measured.iloc[rows])


def _keyed(table: pd.DataFrame, by: str | list[str], name: Any, **more: int) -> pd.DataFrame:
    keys = {by: name} if isinstance(by, str) else dict(zip(by, name, strict=True))
    return pd.DataFrame(keys | more, table.index).join(table)


def _lesson(
    method: BaseEstimator, cells: Cells, measured: pd.DataFrame | None, split: Split, fold: int
) -> tuple[BaseEstimator, Images, np.ndarray, Images]:
    """The method with this fold's seed, its training cells, their labels, and its test cells."""
    train, test = split
    if np.intersect1d(cells.groups[train], cells.groups[test]).size:
        raise ValueError("A split has one patient, or copies of one image, on both sides.")
    known, asked = (_inputs(cells, measured, rows) for rows in split)
    return _reseeded(method, fold), known, cells.labels[train], asked


def _reseeded(method: BaseEstimator, offset: int) -> BaseEstimator:
    seeds = {
        key: (seed or 0) + offset
        for key, seed in method.get_params().items()
        if key.endswith("random_state") and isinstance(seed, int | np.integer | None)
    }
    return clone(method).set_params(**seeds)
