"""Values in memory that a module's file does not vouch for, as after ``siamese.MARGIN = 2``."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from enum import Enum
from functools import cached_property, reduce
from importlib import import_module
from types import ModuleType
from unittest.mock import patch

from helpers.fingerprint.code import Place, Syntax, is_ours
from helpers.fingerprint.packing import can_pack, has_address

Settings = dict[Place, object]  # each place starts with its module's name


def altered(module: str, written: Syntax) -> Settings:
    """What a fresh import of the module might not give."""
    names = dict(vars(sys.modules[module])) if module in sys.modules else {}
    values: Settings = {(name,): value for name, value in names.items()}
    for name, kind in names.items():
        own = isinstance(kind, type) and (name,) in written.definitions
        if own and not issubclass(kind, (Enum, tuple)):
            values |= {(name, key): value for key, value in vars(kind).items()}
    return {
        (module, *place): value
        for place, value in sorted(values.items())
        if _is_altered(module, place, value, written) and can_pack(value)
    }


@contextmanager
def applied(settings: Settings) -> Iterator[None]:
    """Give this process another's settings for a while."""
    with ExitStack() as stack:
        for (module, *scope, name), value in settings.items():
            owner = reduce(getattr, scope, import_module(module))
            stack.enter_context(patch.object(owner, name, value, create=True))
        yield


def _is_altered(module: str, place: Place, value: object, written: Syntax) -> bool:
    name = place[-1]
    if place in written.definitions:
        value = value.func if isinstance(value, cached_property) else value
        origin = getattr(value, "__module__", module), getattr(value, "__name__", name)
        return origin != (module, name)
    if name.startswith("__") or isinstance(value, ModuleType):
        return False
    if place in written.constants:
        return not hasattr(value, "__get__") and repr(value) != repr(written.constants[place])
    if is_ours(module) or len(place) > 1:
        parts = value.values() if isinstance(value, Mapping) else [value]
        return any(getattr(part, "__module__", None) == "__main__" for part in parts)
    return not has_address(value)  # whatever a user's module computed
