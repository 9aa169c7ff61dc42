"""Splits that keep class shares, and keep each patient and each copy of an image on one side."""

from collections.abc import Iterable

import numpy as np

from helpers.data.catalog import SETS
from helpers.data.cells import Cells
from helpers.errors import UserError

Split = tuple[np.ndarray, np.ndarray]


def tuned_on(cells: Cells) -> np.ndarray:
    """Mark the cells that were looked at in choosing the methods' default settings."""
    numbers = cells.table["id"].str.extract(r"_(\d+)\.\w+$")[0].astype(float).to_numpy()
    if cells.name == "mll":
        seven = np.isin(cells.labels, SETS["mll"].tasks["seven"])
        return seven & (numbers <= 1000) & np.isin(numbers % 5, (1, 2, 3))
    return (cells.name == "pbc") & (numbers % 2 == 0)


def partition(
    cells: Cells, shares: Iterable[float], seed: int = 0, first: np.ndarray | None = None
) -> list[np.ndarray]:
    """Deal the cells' groups into parts that each hold about their share of every class.

    The cells in the mask ``first``, and the rest of their groups, go to the first part.

    scikit-learn's ``StratifiedGroupKFold`` has this aim, but makes only equal parts, and refuses
    sets whose classes are all smaller than the number of folds.
    """
    wanted = np.array(list(shares), float)
    if wanted.min() <= 0:
        raise UserError("Each part of a split needs a share above 0.")
    wanted /= wanted.sum()
    groups, targets = cells.groups, np.unique(cells.labels, return_inverse=True)[1]
    if groups.max() + 1 < len(wanted):
        raise UserError(f"{groups.max() + 1} patients or cells cannot fill {len(wanted)} parts.")
    content = np.zeros((groups.max() + 1, targets.max() + 1))
    np.add.at(content, (groups, targets), 1)
    totals = content.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(content))
    order = order[np.argsort(-content[order].sum(axis=1), kind="stable")]
    held, part_of = np.zeros((len(wanted), len(totals))), np.zeros(len(content), int)
    if first is not None:
        held[0] = content[np.unique(groups[first])].sum(axis=0)
        order = order[~np.isin(order, groups[first])]
    for dealt, group in enumerate(order):
        # How full each part would be in this group's classes; ties go to the emptiest part.
        fullness = (held + content[group] / 2) / totals @ content[group] / wanted
        sizes = held.sum(axis=1) / wanted
        if len(order) - dealt <= (sizes == 0).sum():
            fullness[sizes > 0] = np.inf
        part_of[group] = np.lexsort((sizes, fullness.round(12)))[0]
        held[part_of[group]] += content[group]
    return [np.flatnonzero(part_of[groups] == part) for part in range(len(wanted))]


def holdout(cells: Cells, test_share: float = 0.2, seed: int = 0) -> Split:
    """Return the indices of training and test cells.

    The published cells on which our default settings were chosen are never test cells.
    """
    train, test = partition(cells, [1 - test_share, test_share], seed, tuned_on(cells))
    return train, test


def folds(cells: Cells, n_folds: int = 3, repeats: int = 1, seed: int = 0) -> list[Split]:
    """Return training and test indices for each fold of each round of cross-validation.

    A class with fewer groups than folds is missing from some test folds; every cell is still
    tested once in each round. With fewer groups than folds in all, each group is one fold.
    """
    if n_folds < 2:
        raise UserError("Cross-validation needs at least two folds.")
    n_folds, everyone = min(n_folds, max(2, cells.groups.max() + 1)), np.arange(len(cells))
    rounds = [partition(cells, [1] * n_folds, seed + repeat) for repeat in range(repeats)]
    return [(np.setdiff1d(everyone, test), test) for parts in rounds for test in parts]
