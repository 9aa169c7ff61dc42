"""Finished trials on disk, each with the files that it read."""

import os
import pickle
from pathlib import Path

from helpers.fingerprint import reads
from helpers.storage import atomic, cache_home

#: A time, in seconds since 1970, before which no trial counts as done. `build --rerun` sets it.
RERUN = "MARROWBOOK_RERUN"


def find(name: str) -> bytes | None:
    """The pickled result of the trial with this fingerprint, if all that it read is as it was."""
    path = _place(name)
    if not path.exists() or path.stat().st_mtime < float(os.environ.get(RERUN) or 0):
        return None
    read, result = pickle.loads(path.read_bytes())
    if not reads.unchanged(read, Path.cwd()):
        return None
    reads.note(*read)
    return result


def keep(name: str, read: reads.Reads, result: bytes) -> None:
    with atomic(_place(name)) as scratch:
        scratch.write_bytes(pickle.dumps((read, result)))


def _place(name: str) -> Path:
    return cache_home() / "trials" / f"{name}.pickle"
