"""One standard for every claim that a method beats another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import t

from helpers import metrics

FEWEST_RUNS = 3


@dataclass(frozen=True)
class Claim:
    """That ``first`` beats ``second`` in ``outcome``.

    ``margin`` is the smallest difference that matters. Fix it before the run.
    For :func:`judge_folds`, ``classes`` limits the score to some classes.
    """

    first: str
    second: str
    outcome: str
    margin: float
    classes: tuple[str, ...] | None = None


def judge(outcomes: pd.DataFrame, claims: dict[str, Claim]) -> pd.DataFrame:
    """Each claim's ``difference``, its paired 95% interval from ``low`` to ``high``, and verdict.

    Parameters
    ----------
    outcomes
        A row for each ``method``, ``fold`` and ``id``, with its ``group`` and each claim's outcome.
        Each fold is a fresh run, with a new seed or with training cells of its own.
    """
    return _judged(claims, partial(paired, outcomes))


def judge_folds(
    predictions: pd.DataFrame, claims: dict[str, Claim], trained_on: float
) -> pd.DataFrame:
    """As :func:`judge`, for folds that share training cells, and any score of ``metrics.scores``.

    ``trained_on`` is the number of training cells in a fold.
    """
    return _judged(claims, partial(overlapping, predictions, trained_on))


def _judged(
    claims: dict[str, Claim], interval: Callable[[Claim], dict[str, float]]
) -> pd.DataFrame:
    rows = {name: interval(claim) for name, claim in claims.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("claim")
    table["margin"] = [claim.margin for claim in claims.values()]
    table.insert(0, "verdict", [verdict(r.low, r.high, r.margin) for r in table.itertuples()])
    return table


def verdict(low: float, high: float, margin: float) -> str:
    """A claim falls if any gain is surely too small to matter, and holds if there surely is one."""
    if high < margin:
        return "does not hold"
    return "holds" if low > 0 else "inconclusive"


def paired(outcomes: pd.DataFrame, claim: Claim) -> dict[str, float]:
    """The mean difference, with an interval for the luck of both the runs and the test cells."""
    wide = _both(outcomes, claim, claim.outcome).astype(float)
    lead = wide[claim.first] - wide[claim.second]
    by_run, by_cell = lead.groupby("fold").mean(), lead.groupby(["group", "id"]).mean()
    by_group = (by_cell - by_cell.mean()).groupby("group").sum()
    of_cells = by_group.var() * len(by_group) / len(by_cell) ** 2
    return _interval(by_run, by_run.var() / len(by_run), of_cells, by_cell.index)


def overlapping(predictions: pd.DataFrame, trained_on: float, claim: Claim) -> dict[str, float]:
    """The mean difference over folds, with the corrected variance of Nadeau and Bengio (2003).

    Folds that share training cells agree more than new studies would, however many there are.
    """
    truths = _both(predictions, claim, "truth")[claim.first]
    rivals = predictions[predictions["method"].isin([claim.first, claim.second])]
    scores = metrics.scores(rivals, ["method", "fold"], claim.classes)[claim.outcome]
    by_run = (scores[claim.first] - scores[claim.second]).dropna()
    tested = truths.groupby("fold").size().mean()
    scored = truths if claim.classes is None else truths[truths.isin(claim.classes)]
    of_runs = by_run.var() * (1 / max(len(by_run), 1) + tested / trained_on)
    return _interval(by_run, of_runs, 0, scored.index.droplevel("fold").unique())


def _both(table: pd.DataFrame, claim: Claim, column: str) -> pd.DataFrame:
    rivals = table[table["method"].isin([claim.first, claim.second])]
    wide = rivals.pivot(index=["fold", "group", "id"], columns="method", values=column)
    wide = wide.reindex(columns=[claim.first, claim.second])
    if wide.empty or wide.isna().any(axis=None):
        raise ValueError("A verdict needs both methods on the same cells in every run.")
    return wide


def _interval(
    by_run: pd.Series, of_runs: float, of_cells: float, cells: pd.Index
) -> dict[str, float]:
    """The two variances add, and Satterthwaite's rule gives the degrees of freedom of their sum."""
    runs, groups, mean = len(by_run), len(cells.unique("group")), by_run.mean()
    low, high = -1.0, 1.0  # one patient says nothing of others, nor do too few runs
    if groups > 1 and runs >= FEWEST_RUNS:
        # One more group won by each side, so that methods that never differ get an interval too.
        of_cells += 2 / groups**2
        freedom = (of_runs + of_cells) ** 2 / (of_runs**2 / (runs - 1) + of_cells**2 / (groups - 1))
        reach = t.ppf(0.975, freedom) * np.sqrt(of_runs + of_cells)
        low, high = max(mean - reach, -1), min(mean + reach, 1)
    return {"difference": mean, "low": low, "high": high, "runs": runs, "cells": len(cells)}
