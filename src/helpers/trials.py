"""Run trials in parallel, and never run one twice.

A trial is one fit and its held-out predictions. Its result is kept on disk under a fingerprint of
its cells, parameters, seed and code. Each trial gets one thread, so that its numbers do not depend
on how many cores there are or on what runs beside it.
"""

import os
import pickle
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from helpers.data.cells import Cells
from helpers.fingerprint import fingerprint
from helpers.storage import atomic, cache_home

T = TypeVar("T")
CELLS_A_JOB = 256


def compute(calls: Iterable[Callable[[], T]], title: str = "Trials") -> list[T]:
    """Return what each call returns, from the cache or from a worker process.

    Make the calls with ``functools.partial``. The workers are joblib's, so
    ``joblib.parallel_config`` can send them elsewhere.
    """
    calls = list(calls)
    paths = [_place(call) for call in calls]
    missing = {path: call for path, call in zip(paths, calls, strict=True) if not path.exists()}
    if missing:
        # With one job, joblib would run the trial in this process and on all its threads.
        workers = max(2, joblib.cpu_count())
        jobs = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        done = jobs(joblib.delayed(_work)(path.name, call) for path, call in missing.items())
        for name, result in tqdm(done, title, len(missing), leave=False, delay=1):
            path = paths[0].with_name(name)
            _place(missing[path])  # raises if the code on disk changed while the trial ran
            with atomic(path) as scratch:
                scratch.write_bytes(result)
    return [pickle.loads(path.read_bytes()) for path in paths]


def _place(call: Callable[[], object]) -> Path:
    return cache_home() / "trials" / f"{fingerprint(call)}.pickle"


def _work(name: str, call: Callable[[], object]) -> tuple[str, bytes]:
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    with threadpool_limits(1):
        return name, cloudpickle.dumps(call())


def measure(describe: Callable[[Cells], pd.DataFrame], cells: Cells) -> pd.DataFrame:
    """Apply a function that fits nothing and gives a row for each cell, in parallel and cached.

    The table's ``attrs["seconds"]`` is the time that one cell took.
    """
    starts = range(0, len(cells), CELLS_A_JOB)
    jobs = [partial(_timed, describe, cells[start : start + CELLS_A_JOB]) for start in starts]
    tables, seconds = zip(*compute(jobs, "Measuring cells"), strict=True)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["seconds"] = sum(seconds) / len(cells)
    return table


def _timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def fit(method: BaseEstimator, images: Any, labels: np.ndarray, **options: Any) -> BaseEstimator:
    """Fit a fresh copy of ``method``. Give this to :func:`compute` to keep the fitted model."""
    return clone(method).fit(images, labels, **options)


def _trial(method: BaseEstimator, train: Any, labels: np.ndarray, test: Any) -> dict[str, Any]:
    model, fit_seconds = _timed(fit, method, train, labels)
    probabilities, predict_seconds = _timed(model.predict_proba, test)
    return {
        "probabilities": probabilities,
        "classes": model.classes_,
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "parameters": getattr(model, "n_parameters_", np.nan),
    }


def tabulate(test: Cells, probabilities: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """A row for each test cell: id, group, truth, predicted, and ``p(CODE)`` for each class."""
    table = test.table[["id", "group", "label"]].rename(columns={"label": "truth"})
    table["predicted"] = np.asarray(classes)[probabilities.argmax(axis=1)]
    return table.join(pd.DataFrame(probabilities, columns=[f"p({code})" for code in classes]))


def run(
    methods: Mapping[Any, BaseEstimator],
    cells: Cells,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    by: str | list[str] = "method",
) -> pd.DataFrame:
    """Fit a fresh copy of each method on each split, and return all held-out predictions.

    Parameters
    ----------
    methods
        Classifiers by name. A name may be a tuple, with one entry for each column in ``by``.
    splits
        Pairs of training and test indices. Split ``i`` adds ``i`` to each ``random_state``.

    Returns
    -------
    pandas.DataFrame
        The columns of :func:`tabulate`, after ``by`` and ``fold``. Each row repeats its trial's
        ``fit_seconds`` and ``predict_seconds`` on one core, and its number of ``parameters``.
    """
    for train, test in splits:
        if np.intersect1d(cells.groups[train], cells.groups[test]).size:
            raise ValueError("A split has one patient, or copies of one image, on both sides.")
    plan, calls = [], []
    for name, method in methods.items():
        # What a method measures on each cell alone is measured once for all folds and methods.
        table = measure(method.describer(), cells) if hasattr(method, "describer") else None
        inputs = cells if table is None else table.iloc
        for fold, (train, test) in enumerate(splits):
            seeded = _reseeded(method, fold)
            calls.append(partial(_trial, seeded, inputs[train], cells.labels[train], inputs[test]))
            plan.append((name, fold, train, test, 0 if table is None else table.attrs["seconds"]))
    tables = []
    for (name, fold, train, test, seconds), result in zip(plan, compute(calls), strict=True):
        table = tabulate(cells[test], result.pop("probabilities"), result.pop("classes"))
        result["fit_seconds"] += seconds * len(train)
        result["predict_seconds"] += seconds * len(test)
        keys = {by: name} if isinstance(by, str) else dict(zip(by, name, strict=True))
        tables.append(pd.DataFrame(keys | {"fold": fold}, table.index).join(table).assign(**result))
    return pd.concat(tables, ignore_index=True)


def _reseeded(method: BaseEstimator, offset: int) -> BaseEstimator:
    seeds = {
        key: (seed or 0) + offset
        for key, seed in method.get_params().items()
        if key.endswith("random_state") and isinstance(seed, int | None)
    }
    return clone(method).set_params(**seeds)
