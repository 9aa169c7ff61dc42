"""Run calls in parallel, and never run one twice.

A call's result is kept on disk under a fingerprint of its arguments and code. Each call gets one
thread, so that its numbers do not depend on how many cores there are or on what runs beside it.
"""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import cloudpickle
import joblib
from threadpoolctl import threadpool_limits

from helpers import cluster, dry_run
from helpers.fingerprint import fingerprint
from helpers.progress import progress
from helpers.storage import atomic, cache_home

T = TypeVar("T")
ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
# The build names a folder in this variable, which holds a file for each chapter now running.
RUNNING = "MARROWBOOK_RUNNING"


def compute(calls: Iterable[Callable[[], T]], title: str = "Trials") -> list[T]:
    """Return what each call returns, from the cache or from a worker process.

    Make the calls with ``functools.partial``. The workers are joblib's, so
    ``joblib.parallel_config`` can send them elsewhere, as can naming a Dask scheduler in the
    environment variable ``MARROWBOOK_SCHEDULER``.
    """
    calls = list(calls)
    paths = [_place(call) for call in calls]
    if dry_run.LISTED is not None:
        return [dry_run.note(call, path) for call, path in zip(calls, paths, strict=True)]
    missing = {path: call for path, call in zip(paths, calls, strict=True) if not path.exists()}
    if missing:
        done = _run([(path.name, call) for path, call in missing.items()])
        for name, result in progress(done, title, len(missing)):
            path = paths[0].with_name(name)
            _place(missing[path])  # raises if the code on disk changed while the trial ran
            with atomic(path) as scratch:
                scratch.write_bytes(result)
    return [pickle.loads(path.read_bytes()) for path in paths]


def _place(call: Callable[[], object]) -> Path:
    return cache_home() / "trials" / f"{fingerprint(call)}.pickle"


def _run(waiting: list[tuple[str, Callable[[], object]]]) -> Iterator[tuple[str, bytes]]:
    """Yield each call's name and pickled result, as they finish."""
    packed = ((name, cloudpickle.dumps(call)) for name, call in waiting)
    if address := os.environ.get(cluster.SCHEDULER):
        yield from cluster.run(address, _work, packed)
        return
    left = len(waiting)
    # A build's kernel has one thread. Working there spares a worker's imports and traced graphs.
    while left and os.environ.get(RUNNING) and (left == 1 or _cores() < 2):
        left -= 1
        yield _work(*next(packed))
    if left:  # with one job, joblib would run it in this process and on all its threads
        yield from joblib.Parallel(max(2, _cores()), return_as="generator_unordered", batch_size=1)(
            joblib.delayed(_work)(*job) for job in packed
        )


def _cores() -> int:
    running = os.environ.get(RUNNING)
    return joblib.cpu_count() // max(1, len(list(Path(running).iterdir())) if running else 1)


def _work(name: str, packed: bytes) -> tuple[str, bytes]:
    os.environ.update(ONE_THREAD)
    call = pickle.loads(packed)
    with threadpool_limits(1), joblib.parallel_config("sequential"):
        return name, cloudpickle.dumps(call())
