"""Where marrowbook keeps things on disk, and how it writes them."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from helpers.errors import UserError


def data_home() -> Path:
    """The folder with one folder for each named data set."""
    return _folder("MARROWBOOK_DATA", "data")


def cache_home() -> Path:
    """The folder of finished trials and file audits. Deleting it only costs time."""
    return _folder("MARROWBOOK_CACHE", "cache")


def book_home() -> Path:
    """The book whose recorded study the chapters show: by default, the package's own."""
    return Path(os.environ.get("MARROWBOOK_BOOK") or shipped_book()).expanduser().resolve()


def shipped_book() -> Path:
    """The book's sources. A wheel carries them; an editable install finds them in its checkout."""
    package = Path(__file__).parent
    return package / "sources" if (package / "sources").exists() else package.parents[1]


def _folder(variable: str, name: str) -> Path:
    default = user_cache_path("marrowbook") / name
    return Path(os.environ.get(variable) or default).expanduser().resolve()


def check_writable(path: Path) -> None:
    """Find out now whether :func:`atomic` could write ``path``, and leave nothing behind."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error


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
