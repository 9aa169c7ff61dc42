"""A short name for a value and for all the code that it can run.

Code on disk counts by its syntax, with every module of ours that it imports, so comments and
docstrings may change freely. Code written in a notebook counts by its bytecode and the globals it
names. Installed libraries count by their versions.
"""

import ast
import dis
import hashlib
import io
import pickle
import re
import sys
import sysconfig
import time
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from helpers import IMPORTED_AT
from helpers.errors import UserError

PACKAGE = Path(__file__).parent
LIBRARIES = (
    "keras", "numba", "numpy", "opencv", "pandas", "pillow", "scikit", "scipy", "statsmodels",
    "tensorflow", "xgboost",
)  # fmt: skip
_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
_FIRST_SEEN: dict[Path, float] = {}


def fingerprint(value: object) -> str:
    """Return 32 hex digits that change whenever ``value``, or code that it uses, changes."""
    buffer = io.BytesIO()
    _Describer(buffer).dump((sys.version_info[:2], versions(), value))
    return hashlib.sha256(buffer.getbuffer()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    """The installed versions of the libraries that compute results."""
    found = ((package.name.lower(), package.version) for package in distributions())
    return dict(sorted(pair for pair in found if pair[0].startswith(LIBRARIES)))


class _Describer(pickle.Pickler):
    """Pickles what an object means, where plain pickling would store only a name for it."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # equal values give equal bytes, whether or not they are one object
        self.seen: set[int] = set()

    def persistent_id(self, value: object) -> object:
        if isinstance(value, (set, frozenset)):
            return sorted(map(repr, value))
        if isinstance(value, ModuleType):
            return value.__name__, _module_digest(value.__name__)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, (FunctionType, type)):
            return self._code(value)
        if isinstance(value, np.ndarray):
            plain = value.tolist() if value.dtype.hasobject else _digest(value.tobytes())
            return str(value.dtype), value.shape, plain
        if isinstance(value, pd.DataFrame):
            return list(value.columns), value.index.to_numpy(), value.to_numpy()
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, BaseEstimator):
            return type(value), sorted(vars(value).items())
        if hasattr(type(value), "__fingerprint__"):
            return type(value), value.__fingerprint__()  # type: ignore[attr-defined]
        return None

    def _code(self, value: FunctionType | type) -> object:
        name = value.__module__, value.__qualname__
        if id(value) in self.seen:
            return name
        self.seen.add(id(value))
        in_notebook = value.__module__ == "__main__"
        if isinstance(value, type):
            if not in_notebook and "<locals>" not in value.__qualname__:
                return name, _module_digest(value.__module__)
            skipped = ("_abc_impl", "__dict__", "__weakref__", "__doc__", "__firstlineno__")
            members = [pair for pair in vars(value).items() if pair[0] not in skipped]
            return name, value.__bases__, sorted(p for p in members if p[0] != "__slotnames__")
        if not in_notebook and "<" not in value.__qualname__:
            return name, _module_digest(value.__module__)
        if not in_notebook and _source_file(value.__module__) is None:
            return name, [cell.cell_contents for cell in value.__closure__ or ()]
        names = sorted(set(_names(value.__code__)))
        scope = value.__globals__
        used = [(key, scope[key]) for kind, key in names if kind == "global" and key in scope]
        imported = [_module_digest(key) for kind, key in names if kind == "import"]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, used, imported, cells


def _names(code: CodeType) -> Iterator[tuple[str, str]]:
    """The globals that the code reads, and the modules that it imports."""
    module = ""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield "global", step.argval
        elif step.opname == "IMPORT_NAME":
            yield "import", (module := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield "import", f"{module}.{step.argval}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _source_file(module: str) -> Path | None:
    """The file of a module that a student may edit, or None for a library."""
    top, *rest = module.split(".")
    if top == "helpers":
        base = PACKAGE.joinpath(*rest)
        return next(
            (p for p in (base / "__init__.py", base.with_suffix(".py")) if p.exists()), None
        )
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    if module == "__main__" or not file.endswith(".py"):
        return None
    return None if any(map(Path(file).is_relative_to, _INSTALLED)) else Path(file)


def _module_digest(module: str) -> str:
    digests, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and (path := _source_file(name)):
            edited = path.stat().st_mtime
            seen = (
                IMPORTED_AT
                if path.is_relative_to(PACKAGE)
                else _FIRST_SEEN.setdefault(path, edited)
            )
            if seen < edited <= time.time():
                raise UserError(f"{name} was edited after it was imported. Restart the kernel.")
            digests[name], imports = _parse(path, edited)
            waiting += imports
    return _digest(repr(sorted(digests.items())).encode())


@cache
def _parse(path: Path, edited: float) -> tuple[str, list[str]]:
    """Digest a file's syntax without its docstrings, and list what it imports."""
    tree, imports = ast.parse(path.read_bytes()), []
    node: Any
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"helpers\.\w+", str(node.value)):
            imports.append(str(node.value))  # imported by name, on demand
        elif isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return _digest(ast.dump(tree).encode()), imports
