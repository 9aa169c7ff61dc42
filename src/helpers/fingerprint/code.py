"""Code on disk: which modules a piece of code can reach, and what their files say."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from helpers import imported
from helpers.errors import UserError

#: A module and the name taken from it. With None, the module itself is taken, with all inside it.
Import = tuple[str, str | None]

# Code that calls one of these can reach any module.
UNBOUNDED = frozenset(["import_module", "__import__", "resolve_name", "locate", "eval", "exec"])


@dataclass(frozen=True)
class Syntax:
    """What a file says, without its comments and docstrings."""

    digest: str
    imports: list[Import] = field(default_factory=list)
    strings: frozenset[str] = frozenset()


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "helpers"


def reach(imports: Iterable[Import]) -> dict[str, Syntax]:
    """Every editable module that these imports can run, and every library that a user's names."""
    found: dict[str, Syntax] = {}
    waiting, done = [(*wanted, True) for wanted in imports], set()
    while waiting:
        if (step := waiting.pop()) in done:
            continue
        done.add(step)
        module, name, by_user = step
        top = module.partition(".")[0]
        if not _places(top):
            if by_user and top not in sys.stdlib_module_names:
                found[top] = Syntax("")
            continue
        if name and _places(f"{module}.{name}"):
            module, name = f"{module}.{name}", None
        parts = module.split(".")
        parents = [".".join(parts[:end]) for end in range(1, len(parts))]
        for each in [*parents, *([module] if name else _tree(module))]:
            if file := source_file(each):
                found[each] = syntax(file.read_bytes())
                # A package's `__init__` runs, but what it offers is reached only if asked for.
                if each not in parents:
                    waiting += [(*i, not is_ours(each)) for i in _absolute(found[each], each, file)]
    return found


def edited(files: Iterable[Path]) -> list[Path]:
    """Those of the files whose code is no longer the code in memory."""
    texts = {f: f.read_bytes() for f in set(files).intersection(imported.loaded()) if f.exists()}
    return [
        file
        for file, text in texts.items()
        if syntax(imported.TEXTS.setdefault(file, text)).digest != syntax(text).digest
    ]


def require_current(files: Iterable[Path]) -> None:
    if stale := edited(files):
        raise UserError(f"{stale[0].name} was edited after it was imported. Restart the kernel.")


def source_file(module: str) -> Path | None:
    """The file of an editable module, found without importing it."""
    files = (place / "__init__.py" if place.is_dir() else place for place in _places(module))
    return next((file for file in files if file.is_file()), None)


@cache
def library_digest(name: str) -> str:
    """A digest of the Python files of an installed library."""
    files = [file for place in _locations(name) for file in (place, *sorted(place.rglob("*.py")))]
    return _digest(b"".join(file.read_bytes() for file in files if file.is_file()))


@cache
def syntax(text: bytes) -> Syntax:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return Syntax(_digest(text))
    imports: list[Import] = []
    strings = set()
    node: Any
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(a.name if a.asname else a.name.split(".")[0], None) for a in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [("." * node.level + (node.module or ""), a.name) for a in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in UNBOUNDED:
            imports.append(("", None))
        elif isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return Syntax(_digest(ast.dump(tree).encode()), imports, frozenset(strings))


def _absolute(found: Syntax, module: str, file: Path) -> Iterator[Import]:
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for target, name in found.imports:
        if target:
            with suppress(ImportError):  # as the import itself would fail
                yield resolve_name(target, package), name
        elif not is_ours(module):
            yield "helpers", None
    # Our own modules spell out whatever they import by name.
    yield from ((text, "*") for text in found.strings if text.startswith("helpers."))


def _tree(module: str) -> list[str]:
    inner = [f.relative_to(place) for place in _places(module) for f in place.rglob("*.py")]
    names = (".".join([module, *file.with_suffix("").parts]) for file in inner)
    return [module, *(name.removesuffix(".__init__") for name in names)]


def _places(module: str) -> list[Path]:
    """The folders of an editable package, or the file of an editable module."""
    top, *rest = module.split(".")
    places = [place for place in _locations(top) if not imported.is_installed(f"{place}/")]
    if rest and all(name.isidentifier() for name in rest):
        bases = [place.joinpath(*rest) for place in places]
        return [b if b.is_dir() else b.with_suffix(".py") for b in bases if _is_module(b, rest[-1])]
    return [] if rest else places


def _is_module(base: Path, name: str) -> bool:
    """Checked by listing, since some file systems would take the class Cells for cells.py."""
    names = {entry.name for entry in base.parent.iterdir()} if base.parent.is_dir() else set()
    return name in names or f"{name}.py" in names


def _locations(top: str) -> list[Path]:
    if top == "__main__" or not top.isidentifier():
        return []
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return [Path(place) for place in places if place]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
