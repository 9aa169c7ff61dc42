"""One standard for every claim that a method beats another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t

FEWEST_RUNS = 3


@dataclass(frozen=True)
class Claim:
    """That ``first`` beats ``second`` in the mean of the column ``outcome``.

    ``margin`` is the smallest difference that matters. Fix it before the run.
    """

    first: str
    second: str
    outcome: str
    margin: float


def judge(outcomes: pd.DataFrame, claims: dict[str, Claim]) -> pd.DataFrame:
    """Each claim's ``difference``, its paired 95% interval from ``low`` to ``high``, and verdict.

    Parameters
    ----------
    outcomes
        A row for each ``method``, ``fold`` and ``id``, with its ``group`` and each claim's outcome.
        Each fold is a fresh run, with a new seed or with training cells of its own.
    """
    rows = {name: paired(outcomes, claim) for name, claim in claims.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("claim")
    table["margin"] = [claim.margin for claim in claims.values()]
    return table.assign(verdict=[verdict(r.low, r.high, r.margin) for r in table.itertuples()])


def verdict(low: float, high: float, margin: float) -> str:
    """A claim falls if any gain is surely too small to matter, and holds if there surely is one."""
    if high < margin:
        return "does not hold"
    return "holds" if low > 0 else "inconclusive"


def paired(outcomes: pd.DataFrame, claim: Claim) -> dict[str, float]:
    """The mean difference, with an interval for the luck of both the runs and the test cells.

    The two variances add, and Satterthwaite's rule gives the degrees of freedom of their sum.
    """
    wide = outcomes.pivot(index=["fold", "group", "id"], columns="method", values=claim.outcome)
    lead = (wide[claim.first].astype(float) - wide[claim.second].astype(float)).rename("lead")
    by_run = lead.groupby("fold").mean()
    if lead.isna().any() or len(by_run) < FEWEST_RUNS:
        raise ValueError(f"A verdict needs both methods on the same cells in {FEWEST_RUNS} runs.")
    by_cell = lead.groupby(["group", "id"]).mean()
    by_group = (by_cell - by_cell.mean()).groupby("group").sum()
    runs, groups, cells = len(by_run), len(by_group), len(by_cell)
    # One more group won by each side, so that methods that never differ get an interval too.
    of_cells, of_runs = by_group.var() * groups / cells**2 + 2 / groups**2, by_run.var() / runs
    reach = np.inf  # one patient says nothing of others
    if groups > 1:
        freedom = (of_runs + of_cells) ** 2 / (of_runs**2 / (runs - 1) + of_cells**2 / (groups - 1))
        reach = t.ppf(0.975, freedom) * np.sqrt(of_runs + of_cells)
    low, high = np.clip(by_run.mean() + np.array([-reach, reach]), -1, 1)
    return {"difference": by_run.mean(), "low": low, "high": high, "runs": runs, "cells": cells}
