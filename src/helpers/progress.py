"""The one progress bar."""

import multiprocessing
from collections.abc import Iterable

from tqdm import tqdm


def progress[T](steps: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Show a bar once a loop has run for two seconds, and clear it after.

    Workers share a line with the bar that counts their trials, so they show only a long loop.
    """
    delay, pause = (10, 2) if multiprocessing.parent_process() else (2, 0.5)
    return tqdm(steps, title, total, leave=False, mininterval=pause, delay=delay)
