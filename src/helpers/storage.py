"""Where marrowbook keeps things on disk, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def data_home() -> Path:
    """The folder with one folder for each named data set."""
    return _folder("MARROWBOOK_DATA", "data")


def cache_home() -> Path:
    """The folder of finished trials and file audits. Deleting it only costs time."""
    return _folder("MARROWBOOK_CACHE", "cache")


def _folder(variable: str, name: str) -> Path:
    default = user_cache_path("marrowbook") / name
    return Path(os.environ.get(variable) or default).expanduser().resolve()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` once it is wholly written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
