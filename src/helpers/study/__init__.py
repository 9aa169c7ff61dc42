"""The recorded study: predictions and tables in ``book/results``, which only the build writes."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd
import yaml

from helpers.data.cells import Cells
from helpers.fingerprint import fingerprint, reads
from helpers.storage import book_home, cache_home
from helpers.study import predictions
from helpers.study.predictions import Part
from helpers.trials import dry_run
from helpers.trials.cache import RERUN

# When it records a chapter, the build names a folder in this variable. It has the study's name,
# holds its run.yml, and takes the study's place once the chapter has run.
RECORD_INTO = "MARROWBOOK_RECORD_INTO"
KEEP = "MARROWBOOK_KEEP"  # experiments to take from that study as they stand, between commas
THIS_RUN = "this run"
Runs = dict[str, pd.DataFrame]
# What Keras and Matplotlib read as they are imported.
_SETTINGS = re.compile(r"keras\.json|matplotlibrc|fontlist-.*\.json")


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

    The tables are in ``book/results`` of ``storage.book_home()``.
    ``studies`` has the chapter's own study, and then those on further sets.
    """

    def __init__(self, chapter: str, cells: Cells) -> None:
        super().__init__(book_home() / "book" / "results" / chapter)
        self.studies = [Study(folder) for folder in sorted(self.folder.parent.glob(f"{chapter}*"))]
        self.cells = cells
        about = {"data": cells.name, "cells": len(cells), "classes": " ".join(cells.classes)}
        content = "".join(sorted(cells.table["digest"] + cells.table["label"]))
        about["fingerprint"] = hashlib.sha256(content.encode()).hexdigest()[:24]
        self.keep("data", pd.DataFrame([about]))
        self.keep("files", pd.DataFrame({"file": [path.split("/")[-1] for path in cells.ids]}))

    def classes(self, run: pd.DataFrame) -> list[str]:
        """The classes of these predictions, in the order of the set that has most of them."""
        recorded = (study.recorded("data") for study in self.studies)
        orders = [about["classes"][0].split() for about in recorded if about is not None]
        truths = set(run["truth"])
        order = max([self.cells.classes, *orders], key=lambda some: len(truths & set(some)))
        return [code for code in order if code in truths]

    def keep(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Offer ``table`` for recording, with its index if that is named, and return it."""
        if folder := os.environ.get(RECORD_INTO):
            named = any(table.index.names)
            table.to_csv(Path(folder) / f"{name}.csv", index=named, float_format="%.4g")
        return table

    def tables(self, name: str, table: pd.DataFrame | None) -> Runs:
        """This run's ``table``, offered for recording, and each recorded study's of this name.

        It is for what predictions cannot give. None stands for a table that this run did not make.
        """
        index = [] if table is None else [level for level in table.index.names if level]
        found = {study.source(): study.recorded(name, index or None) for study in self.studies}
        return self._runs(None if table is None else self.keep(name, table), found)

    def _runs(self, here: pd.DataFrame | None, found: dict[str, pd.DataFrame | None]) -> Runs:
        """The recorded studies lead a page on drawn cells. On any others, this run does."""
        recorded = {f"recorded study ({source})": table for source, table in found.items()}
        runs = {THIS_RUN: here} | recorded
        runs = recorded | runs if self.cells.name == "drawn" else runs
        return {title: table for title, table in runs.items() if table is not None}

    def experiment(
        self,
        name: str,
        *runs: Callable[[], pd.DataFrame],
        probabilities: bool = False,
        on: Iterable[Cells] = (),
    ) -> Runs:
        """The predictions that ``runs`` return, under "this run", and each recorded study's.

        A recording stores each run's at once, so give a long experiment as several runs, each with
        methods of its own. Where a study has those of the very same cells, settings and code, they
        are used, and nothing is trained. Without runs there are only the recorded studies.
        ``probabilities`` keeps the ``p(CODE)`` columns. ``on`` gives the experiment's cells, where
        they are not the chapter's.
        """
        stored = {study: predictions.read_parts(study.folder, name) for study in self.studies}
        known = {
            part.origin.get("fingerprint"): part
            for part in chain(*stored.values())
            if part and not os.environ.get(RERUN)
        }
        prints = [fingerprint((run, probabilities)) for run in runs]
        parts = [known.get(made_by) for made_by in prints]
        into = os.environ.get(RECORD_INTO)
        own = self.folder.with_name(Path(into).name) if into else self.folder
        if into and name in os.environ.get(KEEP, "").split(","):
            kept = [*predictions.read_parts(own, name), *[None] * len(runs)]
            parts = [part or earlier for part, earlier in zip(parts, kept, strict=False)]
        for run, part in zip(runs, parts, strict=True):
            if dry_run.LISTING.active and not part:
                with suppress(Exception):  # it fails on pending trials, before the next is listed
                    run()
        sets = "; ".join(describe(some.name, len(some), len(some.classes)) for some in on)
        for i, (run, made_by) in enumerate(zip(runs, prints, strict=True)):
            table, origin = parts[i] or _perform(run, probabilities, made_by)
            parts[i] = Part(table, origin | ({"cells": sets} if sets else {}))
            if into:
                build = yaml.safe_load(Path(into, "run.yml").read_text(encoding="utf-8"))
                noted = [part and Part(part.table, build | part.origin) for part in parts]
                for folder in (Path(into), own):
                    predictions.write(folder, name, noted)
        whole: dict[str, pd.DataFrame | None] = {
            found[0].origin.get("cells", study.source()): predictions.join(found)
            for study, found in stored.items()
            if found and found[0] and all(found)
        }
        return self._runs(predictions.join(parts) if runs else None, whole)


def _perform(run: Callable[[], pd.DataFrame], probabilities: bool, made_by: str) -> Part:
    with reads.Watch(cache_home()) as watch:
        table = predictions.slim(run(), probabilities)
    files = [Path(path).name for path, was in watch.seen().items() if was]
    covered = all(map(_SETTINGS.fullmatch, files))  # the fingerprint covers no file
    return Part(table, {"fingerprint": made_by if covered else None})


def joined(*experiments: Runs) -> Runs:
    """The predictions of several experiments as one, for each run that has them all."""
    shared = [title for title in experiments[0] if all(title in runs for runs in experiments)]
    return {title: pd.concat(runs[title] for runs in experiments) for title in shared}


def describe(name: str, count: int, classes: int) -> str:
    """A phrase such as "5,891 MLL cells, 21 classes"."""
    return f"{count:,} {name.upper() if name in ('mll', 'pbc') else name} cells, {classes} classes"
