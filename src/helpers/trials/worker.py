"""Run one call as the notebook that asked for it would, and report what it read."""

import os
import pickle
import sys
from contextlib import chdir, nullcontext
from importlib import invalidate_caches
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import joblib
import sklearn
from threadpoolctl import threadpool_limits

from helpers.errors import UserError
from helpers.fingerprint import Description, code, reads, settings
from helpers.fingerprint.packing import pack
from helpers.storage import cache_home

ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
# A user's code may remember, from an earlier call, a file that it does not open again.
_READ_BEFORE: reads.Reads = {}


class Order(NamedTuple):
    """A call, and the surroundings in which it was asked for."""

    name: str
    call: bytes
    folder: Path
    search_path: list[str]
    environment: dict[str, str | None]
    files: dict[Path, str]
    named: reads.Reads
    only_ours: bool


class Outcome(NamedTuple):
    name: str
    read: reads.Reads
    result: bytes


def order(call: object, about: Description) -> Order:
    here = Path.cwd()
    strings = () if about.only_ours else about.strings
    packed, named = pack((call, about.settings, sklearn.get_config())), reads.named(strings, here)
    variables = dict.fromkeys(filter(str.isupper, strings)) | about.environment
    surroundings = here, sys.path, variables
    return Order(about.digest, packed, *surroundings, about.files, named, about.only_ours)


def work(order: Order) -> Outcome:
    """One thread a call, so that its numbers do not depend on what runs beside it."""
    os.environ.update(ONE_THREAD)
    if not order.only_ours:
        invalidate_caches()
    with (
        chdir(order.folder) if order.folder.is_dir() else nullcontext(),  # a cluster may lack it
        patch.object(sys, "path", list(dict.fromkeys([*order.search_path, *sys.path]))),
        patch.dict(os.environ) if order.environment else nullcontext(),
        reads.Watch(cache_home()) as watch,
    ):
        for name, value in order.environment.items():
            if value is not None:
                os.environ[name] = value
            elif name in os.environ:
                del os.environ[name]
        code.require_current(order.files)
        if any(reads.state(file) not in (digest, None) for file, digest in order.files.items()):
            raise UserError("A module was edited while its trials ran. Run them again.")
        call, altered, config = pickle.loads(order.call)
        with (
            settings.applied(altered),
            sklearn.config_context(**config),
            threadpool_limits(1),
            joblib.parallel_config("sequential"),
        ):
            result = pack(call())
        read = {name: was for name, was in order.named.items() if not watch.wrote(name)}
        if order.only_ours:
            return Outcome(order.name, read | watch.read, result)
        _READ_BEFORE.update(watch.seen())
        return Outcome(order.name, read | _READ_BEFORE, result)
