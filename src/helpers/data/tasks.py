"""Choose the cells that one chapter works on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from helpers.data.catalog import PBC_FOLDERS, SETS
from helpers.data.cells import Cells
from helpers.data.loading import load
from helpers.errors import UserError

LARGEST = {"kainz": 4, "blast": 2, "seven": 7, "all": None}
ENOUGH = 30
FEWEST_GROUPS = 3


def load_task(
    data: str | Path,
    task: str = "all",
    classes: Sequence[str] | str | None = None,
    per_class: int | None = None,
    listed: str | Path | None = None,
    seed: int = 0,
) -> Cells:
    """Load the cells of a task, leaving out and naming classes too small to split.

    Parameters
    ----------
    data
        A name or a path, as for :func:`load`.
    task
        "all", "kainz" (four maturation stages), "blast" (blast against normal) or "seven" (MLL's
        well-filled classes). Where the set lacks the task's classes, or has under 30 cells in one,
        its largest classes stand in.
    classes
        Class codes to use in place of the task's, as a list or separated by commas.
    per_class
        Keep a random sample of at most this many cells of each class.
    listed
        A folder with a list of file names for some named sets, such as ``mll.txt``. Of such a set
        only the listed cells are kept, and all of them must be present.
    """
    if isinstance(classes, str):
        classes = [code.strip() for code in classes.split(",")]
    cells = load(data)
    usual = SETS[cells.name].tasks.get(task, ()) if cells.name in SETS else ()
    if cells.name == "pbc" and set(classes or usual) - set(PBC_FOLDERS.values()):
        cells = load(data, fine=True)
    if listed and (names := Path(listed) / f"{cells.name}.txt").exists():
        cells = _keep_listed(cells, names)
    if not classes:
        counts = cells.counts()
        filled = usual and all(counts.get(code, 0) >= ENOUGH for code in usual)
        largest = counts.sort_values(ascending=False, kind="stable").index[: LARGEST[task]]
        classes = usual if filled else list(largest)
    return drop_tiny(cells.select(classes).sample(per_class, seed), "group")


def _keep_listed(cells: Cells, listed: Path) -> Cells:
    wanted = set(listed.read_text().split())
    names = cells.table["id"].str.rsplit("/", n=1).str[-1]
    audited = {path.rsplit("/", 1)[-1] for path in cells.skipped["path"]}
    if missing := sorted(wanted - set(names) - audited):
        raise UserError(
            f"{len(missing):,} of the {len(wanted):,} cells named in {listed.name} are not in "
            f"{cells.name}, {missing[0]} among them; pass --data to use the cells that you have."
        )
    return cells[names.isin(wanted).to_numpy()]


def drop_tiny(cells: Cells, by: str) -> Cells:
    """Leave out and name the classes with too few distinct values in the column ``by``."""
    groups = cells.table.groupby("label")[by].transform("nunique")
    tiny = cells.table[groups < FEWEST_GROUPS]
    kinds = "cells or patients, too few to split" if by == "group" else "cells"
    why = f"has under {FEWEST_GROUPS} distinct {kinds}"
    kept = cells[(groups >= FEWEST_GROUPS).to_numpy()]
    if len(kept.classes) < 2:
        cause = f"class {tiny['label'].iloc[0]} {why}" if len(tiny) else "only one was chosen"
        raise UserError(f"A classifier needs two classes of {cells.name}, but {cause}.")
    reasons = [f"class {label} {why}" for label in tiny["label"]]
    left_out = pd.DataFrame({"path": tiny["id"], "reason": reasons})
    return replace(kept, skipped=pd.concat([cells.skipped, left_out], ignore_index=True))
