"""The text that each editable module had when Python imported it."""

import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
TEXTS: dict[Path, bytes] = dict()  # noqa: C408 (a literal would count as a setting of this module)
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


def keep_track() -> None:
    """Note the modules that are in memory, and from now on each one as it is imported."""
    for file in loaded():
        _note(file)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Witness())


class _Witness:
    def find_spec(self, *request: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(*request)
        if spec and spec.origin and _is_editable(spec.origin):
            _note(Path(spec.origin))
        return spec


def _is_editable(file: object) -> bool:
    return isinstance(file, str) and file.endswith(".py") and not is_installed(file)


def _note(file: Path) -> None:
    with suppress(OSError):  # a module inside a zip
        TEXTS[file] = file.read_bytes()
