"""Values in a module that a fresh import would not give, as after ``siamese.MARGIN = 2``."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum
from functools import reduce
from importlib import import_module
from types import FunctionType
from typing import Any
from unittest.mock import patch

from helpers import imported
from helpers.fingerprint.packing import can_pack, has_address

Settings = dict[imported.Place, object]  # each place starts with its module's name
# These keep state as they run, and decide no result.
_MACHINERY = re.compile(r"helpers(\.(book|fingerprint|imported|trials)\b.*)?")


def altered(name: str) -> Settings:
    """What has changed in the module since its import. If that was unseen, all that might."""
    module, then = sys.modules.get(name), imported.VALUES.get(name)
    if module is None or _MACHINERY.fullmatch(name):
        return {}
    settings: Settings = {}
    for place, (value, content) in sorted(imported.values(module).items()):
        if then is None:
            same = _is_defined_at(name, place, value)
        else:
            same = place in then and then[place][0] is value and then[place][1] == content
        if not same and can_pack(value):
            settings[name, *place] = value
    return settings


@contextmanager
def applied(settings: Settings) -> Iterator[None]:
    """Give this process another's settings for a while."""
    with ExitStack() as stack:
        for (module, *scope, name), value in settings.items():
            owner = reduce(getattr, scope, import_module(module))
            stack.enter_context(patch.object(owner, name, value, create=True))
        yield


def _is_defined_at(module: str, place: imported.Place, value: Any) -> bool:
    if has_address(value):
        return (value.__module__, value.__qualname__) == (module, ".".join(place))
    # A class's descriptors, and all in an enumeration, come with the class.
    owner = vars(sys.modules[module])[place[0]]
    described = hasattr(value, "__get__") and not isinstance(value, FunctionType)
    return len(place) > 1 and (described or issubclass(owner, Enum | tuple))
