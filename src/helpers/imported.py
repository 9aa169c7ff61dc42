"""What each editable module said and held when Python imported it."""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

Place = tuple[str, ...]  # a name in a module, or a class and a name in it

PACKAGE = Path(__file__).parent
TEXTS: dict[Path, bytes] = {}
#: For each module imported after this one, its values then, each with a digest of its content.
VALUES: dict[str, dict[Place, tuple[object, bytes]]] = {}
_STANDARD = f"{Path(os.__file__).parent}{os.sep}"


def is_installed(file: str) -> bool:
    """Whether a file belongs to Python or to a library. This package never counts as one."""
    library = file.startswith(_STANDARD) or "site-packages" in file or "dist-packages" in file
    return library and not file.startswith(f"{PACKAGE}{os.sep}")


def loaded() -> list[Path]:
    """The files of the editable modules that are in memory."""
    modules = [module for name, module in list(sys.modules.items()) if name != "__main__"]
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return [Path(str(file)) for file in files if _is_editable(file)]


def values(module: ModuleType) -> dict[Place, tuple[object, bytes]]:
    """What the module and its classes hold now, other than modules and Python's own entries."""
    found: dict[Place, object] = {(name,): value for name, value in vars(module).items()}
    for (name,), kind in list(found.items()):
        if isinstance(kind, type) and kind.__module__ == module.__name__:
            found |= {(name, key): value for key, value in vars(kind).items()}
    return {
        place: (value, _content(value))
        for place, value in found.items()
        if not isinstance(value, ModuleType) and not any(n.startswith("__") for n in place)
    }


def keep_track() -> None:
    """Note the modules that are in memory, and from now on each one as it is imported."""
    for file in loaded():
        _note(file)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Witness())


class _Witness:
    def find_spec(self, *request: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(*request)
        if spec and type(spec.loader) is SourceFileLoader and _is_editable(spec.origin):
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _note(Path(self.path))
        super().exec_module(module)
        VALUES[self.name] = values(module)


def _content(value: object) -> bytes:
    if not hasattr(value, "__qualname__"):
        with suppress(Exception):  # a lock, an open file, ...: these count by their identity
            return hashlib.sha256(pickle.dumps(value)).digest()
    return b""


def _is_editable(file: object) -> bool:
    return isinstance(file, str) and file.endswith(".py") and not is_installed(file)


def _note(file: Path) -> None:
    with suppress(OSError):  # a module inside a zip
        TEXTS[file] = file.read_bytes()
