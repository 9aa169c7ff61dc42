"""Each image's class, patient and part of a split, from folders and tables that must agree."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import pandas as pd

from helpers.data import columns, folders, tables
from helpers.data.files import Store
from helpers.data.words import few, part_named, plain
from helpers.errors import UserError

ROLES = ("label", "patient", "split")


@dataclass
class Reading:
    """``table`` has ``label``, ``patient``, ``split`` and ``reason`` for each path."""

    table: pd.DataFrame
    sources: dict[str, str] = field(default_factory=dict)  #: where each role was found
    notes: list[str] = field(default_factory=list)
    from_table: bool = False
    doubt: str = ""  #: why the labels cannot be used


def read(
    store: Store, paths: list[str], sizes: dict[str, int], roles: Sequence[str], chosen: bool
) -> Reading:
    """Read the folders' names, and the CSV files in ``sizes``.

    The user may have settled where the classes are: with ``roles`` for the levels of folders, or
    by having ``chosen`` the CSV.
    """
    layout = folders.read(paths, store.root, roles)
    reading = Reading(layout.table.copy(), doubt=layout.doubt)
    reading.sources = {
        r: "the folder and file names" for r in ROLES if layout.table[r].notna().any()
    }
    index, found = tables.Index(paths if sizes else []), []
    for name, size in sizes.items():
        # A competition's sample submission has made-up labels for the test images.
        is_sample = "submission" in name.lower() and not chosen
        try:
            table = None if is_sample else tables.read(store, name, size, index)
        except OSError as error:
            raise UserError(f"{name} cannot be read: {error.strerror or error}.") from error
        if table:
            found.append(table)
        elif not name.lower().endswith(".txt"):
            reading.notes.append(f"{name} was not used: it gives no class or patient of an image.")
    if chosen and not (found and "label" in found[0].rows):
        raise UserError(f"No line of {next(iter(sizes))} has the headings file and label.")
    if not chosen:
        found = [t for t in found if _agrees(t, layout, reading, "{label}" in roles, store)]
    for table in found:
        if not layout.slides and columns.kind(table.headings.get("patient", "")) == "slide":
            del table.rows["patient"]  # a patient's slides belong together
        part = part_named(PurePosixPath(table.name).stem, loosely=True)
        if part and "split" not in table.rows and "split" not in reading.sources:
            table.rows["split"], table.headings["split"] = part, ""
    for role in ROLES:
        if givers := [table for table in found if role in table.rows]:
            _take(role, givers, found, reading)
    _finish(reading, layout)
    return reading


def _agrees(
    table: tables.Table, layout: folders.Layout, reading: Reading, settled: bool, store: Store
) -> bool:
    """Whether to use a table that was merely found. Refuse one that contradicts the folders."""
    rows = table.rows.join(layout.table.add_suffix(" of folder"), on="path")
    if settled and "label" in table.rows:
        reading.notes.append(f"The labels in {table.name} were not used.")
        del table.rows["label"], table.headings["label"]
    for role in [role for role in ("label", "split") if role in table.rows]:
        both = rows.dropna(subset=[role, f"{role} of folder"])
        ours, theirs = (both[column].map(plain) for column in (role, f"{role} of folder"))
        # Folders with other names than the table's classes are batches. But a model's answers
        # that nobody has corrected, or a patient's diagnosis, never outrank what may be the truth.
        classes = layout.table["label"].dropna().map(plain)
        doubtful = table.corrected is False or columns.kind(table.headings[role]) == "finding"
        rivals = role == "split" or ours.isin(classes).any() or doubtful
        if rivals and len(differing := both[ours != theirs]):
            row, whose = differing.iloc[0], " (a model's answers)" * (table.corrected is False)
            keep = shlex.quote(str(store.root / table.name))
            ways = (
                f"give {keep} as the path" if store.root.is_dir() else "unpack the zip and give it"
            )
            raise UserError(
                f"{table.name}{whose} and the folder names disagree on {len(differing):,} images: "
                f"{row['path']} is {row[role]} on {row['place']}, but lies in "
                f"{row[f'{role} of folder']}. To use the table, {ways}. To use the folders, move "
                "the table out."
            )
        if role == "label" and table.corrected is False and len(both):
            reading.notes.append(f"{table.name} was not used: it holds a model's answers.")
            return False
    return bool(table.headings)


def _take(
    role: str, givers: list[tables.Table], found: list[tables.Table], reading: Reading
) -> None:
    rows = pd.concat([table.rows.assign(table=table.name) for table in givers], ignore_index=True)
    given = rows[rows["found"] & rows[role].notna()].assign(plain=lambda r: r[role].map(plain))
    reasons = {}
    contested = given[given.groupby("path")["plain"].transform("nunique") > 1]
    for path, claims in contested.groupby("path"):
        if claims["table"].nunique() > 1:
            said = " but ".join(
                f"{row[role]} on {row['place']}" for _, row in claims[:3].iterrows()
            )
            raise UserError(f"{path} is {said}. Give the right table as the path, or move one out.")
        verb = "is labelled" if role == "label" else f"has the {role}"
        reasons[path] = f"the same image {verb} {' and '.join(sorted(set(claims[role])))}"
    values = given.drop_duplicates("path").set_index("path")[role]
    places = rows.drop_duplicates("path").set_index("path")
    table = reading.table
    if role != "split":  # a cell with no part is for training
        reasons |= {p: f"no {role} on {at}" for p, at in places["place"].drop(values.index).items()}
        missing = places.loc[~places["found"], "place"]
        reasons |= {p: f"named on {at}, but there is no such image" for p, at in missing.items()}
        table = table.reindex([*table.index, *missing.index.difference(table.index)])
        # A table without patients vouches for its images all the same.
        listed = {path for t in (givers if role == "label" else found) for path in t.rows["path"]}
        unlisted = "not in the labels CSV" if role == "label" else f"not in {givers[0].name}"
        reasons |= {path: unlisted for path in table.index if path not in listed}
    if role == "label":  # why the folders gave no class no longer matters
        table["reason"], reading.from_table, reading.doubt = None, True, ""
    table["reason"] = table["reason"].fillna(pd.Series(reasons, dtype=object))
    table[role], reading.table = values, table
    reading.sources[role] = ", ".join(_source(table, role) for table in givers)


def _source(table: tables.Table, role: str) -> str:
    column = f" (column {table.headings[role]})" * bool(table.headings[role])
    unchecked = role == "label" and table.corrected is False
    return table.name + column + ", which holds a model's answers, none of them changed" * unchecked


def _finish(reading: Reading, layout: folders.Layout) -> None:
    table = reading.table
    labels = table["label"].dropna()
    spelling = labels.groupby(labels.map(plain)).transform(lambda same: min(same.mode(), key=len))
    table["label"], table["patient"] = spelling, table["patient"].dropna().map(plain)
    table.loc[table["label"].isna() & table["reason"].isna(), "reason"] = "not in a class folder"
    usable = table[table["reason"].isna()]
    parts = usable["split"].fillna("train")
    if parts.nunique() < 2 or "train" not in set(parts):
        reading.sources.pop("split", None)
    table["split"] = parts if "split" in reading.sources else None
    trained = usable["label"][parts == "train"].unique()
    if "split" in reading.sources and len(trained) > 1:
        untrained = parts.index[~usable["label"].isin(trained)]
        table.loc[untrained, "reason"] = "its class has no cell in the training part"
    shared = table["split"].groupby(table["patient"]).nunique().loc[lambda count: count > 1]
    if len(shared):
        raise UserError(
            f"The split in {reading.sources['split']} has cells of one patient or slide on both "
            f"sides ({few(shared.index)}, by {reading.sources['patient']}), which would "
            "flatter every score. Move them to one side, or leave the split unused: call its "
            "column _split, or put {other} for its level of folders in a path such as "
            "cells/{other}/{label}."
        )
    if layout.pooled and "patient" not in reading.sources and not reading.from_table:
        reading.notes.append(
            f"Subfolders such as {layout.pooled} are pooled. If they are patients or slides, say "
            "so with a path such as cells/{label}/{patient}."
        )
    if not reading.doubt and not reading.from_table and labels.empty:
        reading.doubt = (
            "The images form a single class: put each class in a folder of its own, or add a "
            "labels CSV with the columns file and label."
        )
        if layout.table["patient"].notna().any():
            reading.doubt += " If the folders are classes, not patients, give cells/{label}."
