"""Pickle what a notebook defines, for a process that cannot import it."""

import io
import sys
from copy import copy
from functools import cached_property, lru_cache, reduce
from types import FunctionType
from typing import Any

import cloudpickle

MEMOIZED = type(lru_cache(abs))


def has_address(value: Any) -> bool:
    """Whether another process can import this function or class by its name."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str) or module == "__main__":
        return False
    if _in_notebook(value):  # though it may wear another function's name, and sit in its place
        return False
    parts = name.split(".")
    return reduce(lambda at, part: getattr(at, part, None), parts, sys.modules.get(module)) is value


def _in_notebook(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__globals__.get("__name__") == "__main__"


class Packer(cloudpickle.Pickler):
    """cloudpickle, with the three decorators of ``functools`` that it cannot carry."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, MEMOIZED) and not has_address(value):
            return _memoized, (_Later(),), value.__wrapped__, None, None, _set_memoized
        if _in_notebook(value) and value.__module__ != "__main__":
            parts = value.__code__, value.__globals__, None, value.__defaults__, value.__closure__
            plain = FunctionType(*parts)
            plain.__kwdefaults__ = value.__kwdefaults__
            return copy, (plain,)
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    file = io.BytesIO()
    Packer(file).dump(value)
    return file.getvalue()


def can_pack(value: object) -> bool:
    try:
        pack(value)
    except Exception:  # a lock, an open file, ...: each kind raises an error of its own
        return False
    return True


class _Later:
    """A function that is filled in afterwards, since it may call its own memoized self."""

    function: Any

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


def _memoized(later: _Later) -> Any:
    return lru_cache(None)(later)


def _set_memoized(memoized: Any, function: Any) -> None:
    memoized.__wrapped__.function = function
    memoized.__wrapped__ = function
