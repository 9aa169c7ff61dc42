"""An experiment's predictions as a study stores them, beside a note of what made them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from helpers.storage import atomic

COLUMNS = ["method", "fold", "id", "truth", "predicted", "confidence"]
_TEXT = dict.fromkeys(["method", "id", "truth", "predicted"], str)


class Part(NamedTuple):
    """The predictions of one run of an experiment, and the note of what made them."""

    table: pd.DataFrame
    origin: dict[str, Any]


def slim(predictions: pd.DataFrame, probabilities: bool) -> pd.DataFrame:
    """Add the ``confidence``, round it, and keep each class's probability only if asked to."""
    chances = predictions.filter(regex=r"^p\(")
    table = predictions.assign(confidence=chances.max(axis=1)).astype(_TEXT)
    table["group"] = pd.factorize(table["group"])[0]
    table = table if probabilities else table.drop(columns=chances.columns)
    return table[[*COLUMNS, *table.columns.drop(COLUMNS)]].round(4)


def join(parts: Sequence[Part | None]) -> pd.DataFrame:
    """The predictions of the parts that have run, in the order of their cells."""
    table = pd.concat(part.table for part in parts if part)
    if table["method"].nunique() < sum(part.table["method"].nunique() for part in parts if part):
        raise ValueError("Each run of an experiment needs methods of its own.")
    return table.sort_values("id", kind="stable", ignore_index=True)  # which halves the file


def read(study: Path, name: str) -> tuple[pd.DataFrame, dict[str, Any]] | None:
    """The predictions and their note, or None if the experiment has not been recorded."""
    table, note = _places(study, name)
    try:
        origin = yaml.safe_load(note.read_text(encoding="utf-8"))
        return pd.read_csv(table, dtype=_TEXT, keep_default_na=False, na_values=[""]), origin
    except FileNotFoundError:
        return None


def read_parts(study: Path, name: str) -> list[Part | None]:
    """An experiment's recorded parts, with None for each that is still to run."""
    if not (found := read(study, name)):
        return []
    table, note = found
    if "parts" not in note:
        return [Part(table, note)]
    return [
        origin and Part(table[table["method"].isin(origin.pop("methods"))], origin)
        for origin in note["parts"]
    ]


def write(study: Path, name: str, parts: Sequence[Part | None]) -> None:
    table, note = _places(study, name)
    predictions = join(parts)
    origins = [
        part and {"methods": list(part.table["method"].unique())} | part.origin for part in parts
    ]
    origin = parts[0].origin if len(parts) == 1 and parts[0] else {"parts": origins}
    note.unlink(missing_ok=True)  # or a kill could leave it vouching for other predictions
    with atomic(table) as scratch, scratch.open("wb") as file:
        packing = {"method": "gzip", "mtime": 0, "filename": ""}  # equal tables give equal files
        predictions.to_csv(file, index=False, compression=packing)
    with atomic(note) as scratch:
        scratch.write_text(yaml.safe_dump(origin, sort_keys=False), encoding="utf-8")


def _places(study: Path, name: str) -> tuple[Path, Path]:
    return study / "predictions" / f"{name}.csv.gz", study / "predictions" / f"{name}.yml"
