"""The chapters of a book folder, and the parameters that a build gives each."""

import ast
import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import yaml

from helpers.data.catalog import SETS
from helpers.errors import UserError
from helpers.storage import book_home, data_home

#: A build sets this beside the parameters, to say that they hold the profile's values already.
APPLIED = {"profile_is_applied": True}


@dataclass(frozen=True)
class Chapter:
    """A source notebook, with a value for each of its parameters."""

    source: Path
    parameters: dict[str, Any]

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def executed(self) -> Path:
        return self.source.parents[1] / "book" / self.source.name


def find_root(start: Path) -> Path:
    """The book folder that ``start`` is in."""
    for folder in (start, *start.parents):
        if (folder / "_toc.yml").exists() and (folder / "notebooks").is_dir():
            return folder
    raise UserError("This is not a book folder. Go to one, or make one with `marrowbook init DIR`.")


def read_notebook(path: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise UserError(f"{path} is not a readable notebook.") from error


def is_solution(cell: Mapping[str, Any]) -> bool:
    return "solution" in cell["metadata"].get("tags", ())


def read_chapters(root: Path) -> list[Chapter]:
    """Each notebook that ``_toc.yml`` names, with its default parameters."""
    contents = (root / "_toc.yml").read_text(encoding="utf-8").split()
    sources = sorted((root / "notebooks").glob("*.ipynb"))
    return [Chapter(path, _defaults(path)) for path in sources if f"book/{path.stem}" in contents]


def _defaults(source: Path) -> dict[str, Any]:
    cells = read_notebook(source).cells
    code = "\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", ()))
    try:
        lines: list[Any] = ast.parse(code).body
        return {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
    except (AttributeError, SyntaxError, ValueError) as error:
        raise UserError(
            f"The parameters cell of {source.name} may hold only lines such as `epochs = 10`."
        ) from error


def choose(chapters: list[Chapter], wanted: Iterable[str]) -> list[Chapter]:
    """The chapters called "02-esn", "esn", "02" or "2", in the book's order. All, if none is."""
    aliases: dict[str, str] = {}
    for chapter in chapters:
        number, _, word = chapter.name.partition("-")
        aliases |= dict.fromkeys((chapter.name, word, number, number.lstrip("0")), chapter.name)
    asked = [Path(name).stem for name in wanted]
    if unknown := [name for name in asked if name not in aliases]:
        names = ", ".join(chapter.name for chapter in chapters)
        raise UserError(f"There is no chapter {unknown[0]!r}; the chapters are {names}.")
    return [c for c in chapters if not asked or c.name in {aliases[name] for name in asked}]


def configure(
    chapters: list[Chapter], profile: str, data: str | None, overrides: Mapping[str, str]
) -> list[Chapter]:
    """Lay the profile, then ``overrides`` (values as typed), then ``data`` over the defaults."""
    path, profiles = chapters[0].source.with_name("profiles.yml"), _profiles(chapters[0])
    if profile not in profiles:
        raise UserError(f"There is no profile {profile!r}; the profiles are {', '.join(profiles)}.")
    settings = profiles[profile] or {}
    _refuse_unknown(settings, [source.stem for source in path.parent.glob("*.ipynb")], "chapter")
    _refuse_unknown(overrides, [name for c in chapters for name in c.parameters], "parameter")
    data = data or overrides.get("data")
    configured = []
    for chapter in chapters:
        chosen = dict(settings.get(chapter.name) or {})
        needs, by_set = chosen.pop("needs", {}), chosen.pop("by_set", {})
        chosen |= by_set.get(data) or {}
        _refuse_unknown(chosen, chapter.parameters, f"parameter of {chapter.name}")
        values = chapter.parameters | chosen | {"profile": profile}
        for name, sets in needs.items():  # other cells do not oblige a user to get these too
            if data and not all((data_home() / needed).exists() for needed in sets):
                values[name] = chapter.parameters[name]
        for name in overrides.keys() & values.keys() - {"data"}:
            values[name] = _parse(name, overrides[name], values[name])
        if data:
            path_or_name = data if data in SETS else str(Path(data).expanduser().resolve())
            values |= {"data": path_or_name, "listed": None}
        elif isinstance(values.get("data"), list):  # the first of these sets that is present
            present = [name for name in values["data"] if (data_home() / name).exists()]
            values["data"] = (present or values["data"][::-1])[0]
        elif values.get("data") not in (None, *SETS):  # a path as the notebook's kernel sees it
            values["data"] = str((path.parent / Path(values["data"]).expanduser()).resolve())
        configured.append(Chapter(chapter.source, {k: values[k] for k in chapter.parameters}))
    return configured


def use_profile(name: str, parameters: dict[str, Any]) -> None:
    """In a chapter that is run by hand, give ``parameters`` the values of the profile they name."""
    profile = parameters["profile"]
    if profile == "quick" or APPLIED.keys() <= parameters.keys():
        return
    [plain] = choose(read_chapters(book_home()), [name])
    [chapter] = configure([plain], profile, None, {})
    given = {
        key: chapter.parameters[key]
        for key in _profiles(plain)[profile].get(name) or {}
        if key in chapter.parameters
    }
    parameters.update(given)
    print(f"The profile sets {', '.join(f'{k} = {v!r}' for k, v in given.items()) or 'nothing'}.")


def studies(chapter: Chapter) -> dict[str, Chapter]:
    """The runs that make up the recorded study of a chapter configured for it, by folder name."""
    by_set = (_profiles(chapter)["study"].get(chapter.name) or {}).get("by_set", {})
    return {chapter.name: chapter} | {
        f"{chapter.name}-{name}": Chapter(
            chapter.source, chapter.parameters | changes | {"data": name}
        )
        for name, changes in by_set.items()
    }


def _profiles(chapter: Chapter) -> dict[str, Any]:
    return yaml.safe_load(chapter.source.with_name("profiles.yml").read_text(encoding="utf-8"))


def _refuse_unknown(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    known = sorted(set(known))
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise UserError(f"{name!r} is not a {kind}. {hint}")


def _parse(name: str, text: str, default: Any) -> Any:
    """Read a typed value as a number, list, truth value or none, whichever the default is."""
    if text.lower() in ("none", "null"):
        return None
    if name == "classes" or isinstance(default, str):  # a class may be called "no" or "01"
        return [c.strip(" '\"") for c in text.strip("[]").split(",")] if name == "classes" else text
    try:
        value = yaml.safe_load(f"[{text.strip('[]')}]" if isinstance(default, list) else text)
        value = float(value) if isinstance(default, float) else value
    except (yaml.YAMLError, TypeError, ValueError):
        value = text
    if default is not None and type(value) is not type(default):
        raise UserError(f"{name} takes a value such as {default!r}, not {text!r}.")
    return value
