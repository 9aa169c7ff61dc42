"""What stands in for trials while a dry run lists them."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from helpers.data.cells import Cells

#: In a dry run, each call met so far: its description, and whether it is cached.
LISTED: list[tuple[str, bool]] | None = None
_SEEN: set[object] = set()


class Pending:
    """A result that is not there yet. Its parts are pending too, so later calls can be listed."""

    __iter__ = None

    def __init__(self, *origin: object) -> None:
        self._origin = origin

    def __getattr__(self, name: str) -> "Pending":
        if name.startswith("_"):
            raise AttributeError(name)
        return Pending(self, name)

    def __getitem__(self, key: object) -> "Pending":
        return Pending(self, key)

    def __fingerprint__(self) -> object:
        return self._origin


def note(call: Callable[[], object], path: Path) -> Any:
    """List the call, and return its cached result or a pending one."""
    if LISTED is not None and path not in _SEEN:
        _SEEN.add(path)
        LISTED.append((describe(call), path.exists()))
    return pickle.loads(path.read_bytes()) if path.exists() else Pending(path.name)


def describe(value: object) -> str:
    """A call on one line: its functions, its models and the sizes of its cells."""
    if isinstance(value, partial):
        parts = map(describe, [*value.args, *value.keywords.values()])
        return f"{describe(value.func)}({', '.join(filter(None, parts))})"
    if isinstance(value, BaseEstimator):
        return " ".join(value.__repr__(N_CHAR_MAX=2000).split())
    if isinstance(value, Cells | pd.DataFrame):
        return f"{len(value):,} cells"
    return value if isinstance(value, str) else getattr(value, "__name__", "")
