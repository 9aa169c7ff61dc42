"""Name a folder of new cells with a fitted method, and count them."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from statsmodels.stats.proportion import proportion_confint

from helpers import spreadsheet
from helpers.data import Cells, audit, files, tables
from helpers.data.cells import left_out
from helpers.errors import UserError
from helpers.progress import progress
from helpers.storage import atomic

BATCH = 512


def label(model: BaseEstimator, path: str | Path) -> pd.DataFrame:
    """Name every image in a folder or zip, whichever subfolder it is in.

    Returns
    -------
    pandas.DataFrame
        A row for each file: ``file``, ``label``, ``confidence``, and ``p(CLASS)`` for each class.
        A file that is unreadable, blank or a mask has no label, and its ``problem`` says why.
    """
    store = files.Store(Path(path).expanduser().resolve())
    files.check_container(store.root)
    stamps = store.listing()
    images, others = files.sort_out(stamps)
    store, found = audit.inspect(store, {name: stamps[name] for name in images})
    problems = found["problem"].fillna(found["featureless"]).to_dict() | others
    problems = pd.Series(problems, dtype=object).sort_index()
    readable = problems.index[problems.isna()]
    if readable.empty:
        why = left_out(problems.reset_index(), 3)
        raise UserError(f"{path} holds no readable {files.AN_IMAGE}.{why}")
    cells = Cells("new", pd.DataFrame({"key": readable}), store)
    starts = progress(range(0, len(cells), BATCH), "Labelling")
    chances = np.concatenate(
        [model.predict_proba(cells[start : start + BATCH]) for start in starts]
    )
    named = pd.DataFrame(chances, readable, [f"p({code})" for code in model.classes_])
    named.insert(0, "label", pd.Categorical.from_codes(chances.argmax(axis=1), model.classes_))
    named.insert(1, "confidence", chances.max(axis=1))
    return named.reindex(problems.index).assign(problem=problems).reset_index(names="file")


def holds_a_persons_labels(table: Path, folder: Path) -> bool:
    """Whether this CSV in ``folder`` gives its images other labels than a model's own answers."""
    store, name = files.Store(folder.resolve()), table.resolve().relative_to(folder.resolve())
    index = tables.Index(files.sort_out(store.listing())[0])
    found = tables.read(store, name.as_posix(), table.stat().st_size, index)
    return found is not None and found.corrected is not False


def differential(table: pd.DataFrame) -> pd.DataFrame:
    """Each class's ``cells`` and ``percent``, with Wilson's 95% interval for sampling error."""
    counts = table["label"].value_counts()
    low, high = proportion_confint(counts, counts.sum(), method="wilson")
    shares = pd.DataFrame({"percent": counts / counts.sum(), "low": low, "high": high})
    return pd.concat([counts.rename("cells"), 100 * shares.clip(lower=0)], axis=1)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write the table for a spreadsheet. Text that would pass for a formula gets an apostrophe."""
    with atomic(Path(path)) as scratch:
        text = spreadsheet.as_csv(table, "%.4f")
        scratch.write_text(text, spreadsheet.ENCODING, errors="replace", newline="")
