"""What a user's folder names say: each image's class, patient and part of a split."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import pandas as pd

from helpers.data.words import NO_CLASS, PATIENT, SLIDE, few, part_named, tidy
from helpers.errors import UserError

ROLES = ("{label}", "{patient}", "{split}", "{other}")
_NUMBER = r"[\W_]*(?:id|no|nr)?[\W_]*([a-z]{0,3}\d+(?:[-.]\d+)*)"
_PATIENT = re.compile(rf"(?:(?<![a-z])(?:{PATIENT})|^p(?=\d+(?:[ _-]|$))|^uid){_NUMBER}", re.I)
_SLIDE = re.compile(rf"(?<![a-z])(?:{SLIDE}){_NUMBER}", re.I)
_BUCKET = re.compile(r"\d+-\d+|(batch|part|day|run|scan|field)[\W_]*\d+", re.I)

Level = tuple[int, str]  # a folder's depth, and its name


@dataclass(frozen=True)
class Layout:
    """``table`` has ``label``, ``patient``, ``split`` and ``reason`` for each path."""

    table: pd.DataFrame
    doubt: str = ""  #: why the labels cannot be relied on
    slides: bool = False  #: whether the patients are only slides
    pooled: str = ""  #: a subfolder whose name was not used


def take_roles(path: Path) -> tuple[Path, tuple[str, ...]]:
    """Part ``cells/{patient}/{label}`` into the folder and the roles of its first levels."""
    roles = tuple(takewhile(lambda part: re.fullmatch(r"\{.*\}", part), path.parts[::-1]))[::-1]
    if not roles or path.exists():
        return path, ()
    if unknown := [role for role in roles if role not in ROLES]:
        raise UserError(f"A level of folders can be {', '.join(ROLES)}, but not {unknown[0]}.")
    return path.parents[len(roles) - 1], roles


def read(paths: list[str], root: Path, roles: Sequence[str] = ()) -> Layout:
    """Give each level of folders its role, the first ones those of ``roles``.

    The class is the first level at which the paths differ, other than splits and patients.
    """
    places = [path.rpartition("/")[0] for path in paths]
    rest = {place: list(enumerate(map(tidy, place.split("/")))) * bool(place) for place in places}
    found: dict[str, dict[str, str | None]] = {place: {} for place in rest}
    for place, levels in rest.items():
        given = {role[1:-1]: name for role, (_, name) in zip(roles, levels, strict=False)}
        found[place], rest[place] = {**given}, levels[len(roles) :]
        if "split" in given:
            found[place]["split"] = part_named(given["split"], loosely=True)
            if not found[place]["split"]:
                raise UserError(f"The folder {given['split']} is not called train, val or test.")
    if "{label}" not in roles:
        _drop_wrappers(rest, root.stem)
    _take_splits_and_patients(rest, found)
    doubt = ""
    if "{label}" not in roles:
        _drop_wrappers(rest, "")
        doubt = _doubt([levels for levels in rest.values() if levels], root)
        for place, levels in rest.items():
            found[place]["label"] = levels.pop(0)[1] if levels else None
    columns = ["label", "patient", "slide", "split", "reason"]
    table = pd.DataFrame(list(found.values()), list(found), columns, dtype=object)
    table = table.loc[places].set_axis(paths)
    table["label"] = table["label"].mask(table["label"].str.fullmatch(NO_CLASS, na=False))
    for role, pattern in (("patient", _PATIENT), ("slide", _SLIDE)):
        if table[role].isna().all() and not roles:  # most file names may say it instead
            named = [pattern.search(path.rpartition("/")[2]) for path in paths]
            if sum(map(bool, named)) > len(paths) / 2:
                table[role] = [match and match[1] for match in named]
        table[role] = table[role] if table[role].nunique() > 1 else None
    slides, only_slides = table.pop("slide"), bool(table["patient"].isna().all())
    table["patient"] = slides if only_slides else table["patient"]
    inner = (name for levels in rest.values() for _, name in levels if not _BUCKET.fullmatch(name))
    return Layout(table, doubt, only_slides, next(inner, ""))


def _drop_wrappers(rest: dict[str, list[Level]], wrapper: str) -> None:
    """Pass over the folders that hold all the others, and over one unpacked again inside itself."""
    while len(tops := {levels[0][1] for levels in rest.values() if levels}) == 1:
        [wrapper] = tops
        for levels in rest.values():
            del levels[:1]
    for levels in rest.values():
        if len(levels) > 1 and levels[0][1] == wrapper and levels[1][1] in tops - {wrapper}:
            del levels[0]


def _take_splits_and_patients(
    rest: dict[str, list[Level]], found: dict[str, dict[str, str | None]]
) -> None:
    names = {name for levels in rest.values() for _, name in levels}
    # Beside a folder for training, TEST_SIMPLE is a test set. Elsewhere it might be a class.
    training = "train" in {part_named(name, loosely=True) for name in names}
    parts = {name: part_named(name, loosely=training) for name in names}
    outermost = any(len(levels) > 1 and parts[levels[0][1]] == "train" for levels in rest.values())
    for place, levels in rest.items():
        for level in list(levels):
            depth, name = level
            patient, slide = _PATIENT.search(name), _SLIDE.search(name)
            if not (parts[name] or patient or slide):
                continue
            levels.remove(level)
            found[place] |= {"split": parts[name]} if parts[name] else {}
            for role, match in (("patient", patient), ("slide", slide)):
                found[place] |= {role: match[1]} if match and role not in found[place] else {}
            if parts[name] and not levels and not part_named(name):  # as in blast_train/
                words = re.split(r"[\W_]+", name)
                levels.append((depth, " ".join(word for word in words if not part_named(word))))
    if outermost:  # then a folder beside train/ is no class
        for place in [place for place in rest if not found[place].get("split")]:
            found[place]["reason"], rest[place] = "in none of the folders of the split", []


def _doubt(folders: list[list[Level]], root: Path) -> str:
    """Whether a deeper level could hold the classes just as well as the first."""
    classes = {levels[0][1] for levels in folders}
    for step in range(1, max(map(len, folders), default=0)):
        deep = [levels for levels in folders if len(levels) > step]
        under = defaultdict(set)
        for levels in deep:
            under[levels[step][1]].add(levels[0][1])
        crossed = any(len(tops) > 1 for tops in under.values())
        names = [
            n for n in under if not _BUCKET.fullmatch(n) and (crossed or not re.search(r"\d", n))
        ]
        same = not crossed and len(set().union(*under.values())) == len(under)
        misplaced = any(name in classes - tops for name, tops in under.items())
        if misplaced or (len(names) > 1 and not same):
            example = next(levels for levels in deep if levels[step][1] in (names or under))
            outer, inner = example[0][0], example[step][0]
            first, second, third = (
                _pattern(root, {outer: "{label}"}),
                _pattern(root, {inner: "{label}"}),
                _pattern(root, {outer: "{patient}", inner: "{label}"}),
            )
            return (
                f"The classes could be the folders {few(classes)}, or the folders {few(under)} "
                "inside them. Move out any folder that holds no cells, or choose with a path: "
                f"{first} for the first, {second} for the second, or {third} if the first are "
                "patients."
            )
    return ""


def _pattern(root: Path, roles: dict[int, str]) -> str:
    return shlex.quote(
        str(root.joinpath(*(roles.get(i, "{other}") for i in range(max(roles) + 1))))
    )
