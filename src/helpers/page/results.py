"""The recorded study: small tables in ``book/results``, which only the build writes."""

import hashlib
import os
from pathlib import Path

import pandas as pd

from helpers.data.cells import Cells
from helpers.storage import book_home

# The build names a folder in this variable when it records a chapter.
RECORD_INTO = "MARROWBOOK_RECORD_INTO"


class Study:
    """The tables that were recorded for one chapter on one set of cells."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def recorded(self, name: str, index: list[str] | None = None) -> pd.DataFrame | None:
        """The recorded table of this name, or None if the study has not been recorded."""
        try:
            path = self.folder / f"{name}.csv"
            return pd.read_csv(path, index_col=index, keep_default_na=False, na_values=[""])
        except FileNotFoundError:
            return None

    def source(self) -> str:
        """Say which cells the recorded numbers came from."""
        about = self.recorded("data")
        if about is None:
            return "not recorded"
        name, count, classes = about.loc[0, ["data", "cells", "classes"]]
        return describe(name, count, len(classes.split()))


class Record(Study):
    """One chapter's recorded tables, and the way to offer this run's tables for recording.

    The tables are in ``book/results`` of the folder ``book``, by default ``storage.book_home()``.
    ``studies`` has the chapter's own study, and then those on further sets.
    """

    def __init__(self, chapter: str, cells: Cells, book: Path | None = None) -> None:
        super().__init__((book or book_home()) / "book" / "results" / chapter)
        self.studies = [Study(folder) for folder in sorted(self.folder.parent.glob(f"{chapter}*"))]
        self.cells = cells
        about = {"data": cells.name, "cells": len(cells), "classes": " ".join(cells.classes)}
        content = "".join(sorted(cells.table["digest"] + cells.table["label"]))
        about["fingerprint"] = hashlib.sha256(content.encode()).hexdigest()[:24]
        self.keep("data", pd.DataFrame([about]))
        self.keep("files", pd.DataFrame({"file": [path.split("/")[-1] for path in cells.ids]}))

    def keep(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Offer ``table`` for recording, with its index if that is named, and return it."""
        if folder := os.environ.get(RECORD_INTO):
            named = any(table.index.names)
            table.to_csv(Path(folder) / f"{name}.csv", index=named, float_format="%.4g")
        return table


def describe(name: str, count: int, classes: int) -> str:
    """A phrase such as "5,891 MLL cells, 21 classes"."""
    return f"{count:,} {name.upper() if name in ('mll', 'pbc') else name} cells, {classes} classes"
