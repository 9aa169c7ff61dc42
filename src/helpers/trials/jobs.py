"""Run calls in parallel, and never run one twice.

A call's result is kept on disk under a fingerprint of its arguments and code, for as long as the
files that it read stay the same.
"""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, overload

import joblib

from helpers import workers
from helpers.fingerprint import code, describe, fingerprint, reads
from helpers.fingerprint.packing import pack
from helpers.progress import progress
from helpers.trials import cache, cluster, dry_run
from helpers.trials.worker import Order, Outcome, order, work

#: The build sets this variable to a chapter's share of the cores. Its kernel then has one thread.
CORES = "MARROWBOOK_CORES"


class _Workers:
    """The local workers, which are replaced once a file that they have read changes."""

    def __init__(self) -> None:
        self.generation = 0
        self.read: reads.Reads = {}

    def run(self, orders: Iterable[Order], cores: int) -> Iterator[Outcome]:
        if not reads.unchanged(self.read, Path()):
            self.generation, self.read = self.generation + 1, {}
        # With one job, joblib would run it in this process and on all its threads.
        options = {"return_as": "generator_unordered", "batch_size": 1}
        pool = workers.pool(max(2, cores), self.generation, **options)
        for outcome in pool(map(self._send, orders)):
            self.read.update(outcome.read)
            yield outcome

    def _send(self, one: Order) -> object:
        self.read.update({str(file): digest for file, digest in one.files.items()})
        return joblib.delayed(work)(one)


_WORKERS = _Workers()


@overload
def compute[K, T](calls: Mapping[K, Callable[[], T]], title: str = ...) -> dict[K, T]: ...  # type: ignore[overload-overlap]
@overload
def compute[T](calls: Iterable[Callable[[], T]], title: str = ...) -> list[T]: ...
def compute(calls: Any, title: str = "Trials") -> Any:
    """Return what each call returns, from the cache or from a worker process.

    A dict of calls gives a dict with the same keys, and any other collection a list.
    Make the calls with ``functools.partial``. The workers are joblib's, so
    ``joblib.parallel_config`` can send them elsewhere, as can naming a Dask scheduler in the
    environment variable ``MARROWBOOK_SCHEDULER``.
    """
    if isinstance(calls, Mapping):
        return dict(zip(calls, compute(calls.values(), title), strict=True))
    described = [(call, describe(call)) for call in calls]
    files = {file for _, about in described for file in about.files}
    code.require_current(files)
    reads.note(*files)
    results = {about.digest: cache.find(about.digest) for _, about in described}
    if dry_run.LISTING.active:
        return [
            dry_run.note(call, about.digest, results[about.digest]) for call, about in described
        ]
    missing = {}
    for call, about in described:
        if not about.complete:  # nor could it be sent to a worker
            results[about.digest] = pack(call())
        elif not results[about.digest]:
            missing[about.digest] = call, about
    done = _run((order(*job) for job in missing.values()), len(missing))
    for name, read, result in progress(done, title, len(missing)):
        results[name] = result
        reads.note(*read)
        code.require_current(files)
        if fingerprint(missing[name][0]) == name:  # or else its code or cells changed as it ran
            cache.keep(name, read, result)
    return [pickle.loads(results[about.digest] or b"") for _, about in described]


def _run(orders: Iterator[Order], count: int) -> Iterator[Outcome]:
    """Yield the outcomes as they come."""
    cores, one_thread = int(os.environ.get(CORES) or joblib.cpu_count()), CORES in os.environ
    if count and (address := os.environ.get(cluster.SCHEDULER)):
        yield from cluster.run(address, work, ((one,) for one in orders))
    elif one_thread and min(count, cores) < 2:  # spares a worker's imports and traced graphs
        yield from map(work, orders)
    elif count:
        yield from _WORKERS.run(orders, cores)
