"""What stands in for trials while a dry run lists them."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from helpers.classifier import Measured
from helpers.data.cells import Cells


@dataclass
class Listing:
    """Whether this is a dry run, and each call met in it: its description, and if it is cached."""

    active: bool = False
    calls: dict[str, tuple[str, bool]] = field(default_factory=dict)


LISTING = Listing()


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


def note(call: Callable[[], object], name: str, result: bytes | None) -> Any:
    """List the call, and return its cached result or a pending one."""
    LISTING.calls[name] = describe(call), result is not None
    return pickle.loads(result) if result else Pending(name)


def describe(value: object) -> str:
    """A call on one line: its functions, its models and the sizes of its cells."""
    if isinstance(value, partial):
        parts = map(describe, [*value.args, *value.keywords.values()])
        return f"{describe(value.func)}({', '.join(filter(None, parts))})"
    if isinstance(value, BaseEstimator):
        return " ".join(value.__repr__(N_CHAR_MAX=2000).split())
    if isinstance(value, Cells | Measured | pd.DataFrame):
        return f"{len(value):,} cells"
    return value if isinstance(value, str) else getattr(value, "__name__", "")
