"""The files and folders that running code reads, and whether they have changed since."""

import hashlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from helpers import imported
from helpers.fingerprint.code import syntax

#: Each path that was read, with its state then. One inside the working folder is relative to it.
Reads = dict[str, str | None]

MOST_HASHED = 2**26  # bytes. A larger file counts by its size and times.
_HERE = threading.local()
_WATCHES: list["Watch"] = []


class Watch:
    """While it is entered, notes what this process reads, other than what it wrote itself."""

    def __init__(self, *ignored: Path) -> None:
        self.folder, self.ignored = Path.cwd(), (*ignored, imported.PACKAGE, Path("/proc"))
        self.ignored += (Path("/sys"), Path("/dev"))
        self.read: Reads = {}
        self.written: set[str] = set()

    def __enter__(self) -> "Watch":
        _listen()
        _WATCHES.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _WATCHES.remove(self)

    def note(self, path: str | Path, writing: bool = False) -> None:
        whole, name = self._names(path)
        ignored = "__pycache__" in whole.parts or any(map(whole.is_relative_to, self.ignored))
        if writing:
            self.written.add(name)
        elif not (ignored or name in self.written or name in self.read):
            self.read[name] = state(whole)

    def wrote(self, path: str | Path) -> bool:
        """Whether this file, or one in this folder, was written."""
        whole = self._names(path)[0]
        return any((self.folder / name).is_relative_to(whole) for name in self.written)

    def seen(self) -> Reads:
        """All that was read so far, and the user's modules that are in memory."""
        for file in imported.loaded():
            self.note(file)
        return self.read

    def _names(self, path: str | Path) -> tuple[Path, str]:
        whole = Path(os.path.normpath(Path(path).absolute()))
        inside = whole.is_relative_to(self.folder)
        return whole, str(whole.relative_to(self.folder) if inside else whole)


def note(*paths: str | Path) -> None:
    """Count these paths as read."""
    for watch in _WATCHES:
        for path in paths:
            watch.note(path)


def named(strings: Iterable[str], folder: Path) -> Reads:
    """The files and folders that these strings may name. Code in C reads them unseen."""
    possible = [text for text in strings if text.strip("./") and len(text) < 250]
    states = {text: state(folder / text) for text in possible}
    return {text: was for text, was in states.items() if was or "." in text or "/" in text}


def unchanged(read: Mapping[str, str | None], folder: Path) -> bool:
    """Whether each path is as it was, for code that works in ``folder``."""
    return all(state(folder / name) == was for name, was in read.items())


@contextmanager
def unwatched() -> Iterator[None]:
    """Hide this thread's reads, of files whose content is accounted for in another way."""
    before, _HERE.hidden = getattr(_HERE, "hidden", False), True
    try:
        yield
    finally:
        _HERE.hidden = before


def state(path: Path) -> str | None:
    """A digest of a file, or of a folder's entries. None if there is neither."""
    with unwatched(), suppress(OSError, ValueError):
        if path.is_file():
            return _file_digest(path, stamp(path))
        shown = [e for e in path.iterdir() if e.name[0] != "." and e.name != "__pycache__"]
        entries = [(e.name, e.is_dir() or stamp(e)) for e in shown if e.suffix != ".ipynb"]
        return hashlib.sha256(ascii(sorted(entries)).encode()).hexdigest()
    return None


def stamp(path: str | Path) -> tuple[int, ...]:
    """Numbers that change when the file does. There are none for a link to nothing."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a third of the time, for each of 171,374 images)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=1024)
def _large_digest(path: Path, stamp: tuple[int, ...]) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if stamp[0] <= MOST_HASHED else repr(stamp)


def _file_digest(path: Path, stamp: tuple[int, ...]) -> str:
    if path.suffix == ".py":
        return syntax(path.read_bytes()).digest
    # A small file may be rewritten within one tick of the clock that stamps it.
    return (_large_digest if stamp[0] > 2**20 else _large_digest.__wrapped__)(path, stamp)


@cache
def _listen() -> None:
    sys.addaudithook(_heard)


def _heard(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.scandir", "os.listdir") or not _WATCHES:
        return
    if isinstance(arguments[0], int) or getattr(_HERE, "hidden", False):
        return
    path = os.fsdecode(arguments[0] or ".")
    searching = event != "open" and "importlib" in sys._getframe(1).f_code.co_filename
    if searching or imported.is_installed(f"{path}/"):
        return
    if path.endswith(".pyc"):
        with suppress(ValueError):
            path = source_from_cache(path)
    if event == "open" and os.path.isdir(path):  # noqa: PTH112
        return
    writing = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL))
    for watch in _WATCHES:
        watch.note(path, writing)
