"""The one progress bar."""

import multiprocessing
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Show a bar once a loop has run for two seconds, and clear it after. Workers show none."""
    worker = multiprocessing.parent_process() is not None
    return tqdm(steps, title, total, leave=False, mininterval=0.5, delay=2, disable=worker)
