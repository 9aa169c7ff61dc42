"""Is a difference larger than chance? Tukey, McNemar and equivalence tests."""

from itertools import combinations, compress
from string import ascii_lowercase

import networkx as nx
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.interpolate import CubicSpline
from scipy.stats import studentized_range
from statsmodels.stats.contingency_tables import mcnemar as mcnemar_test
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

from helpers.metrics import check_one_method, group_numbers, hits


def tukey_blocked(scores: pd.DataFrame, alpha: float = 0.05) -> pd.DataFrame:
    """Tukey's test between the columns of ``scores``, each row (a fold) being a block.

    Returns a row for each pair: ``first``, ``second``, their mean ``difference``, its simultaneous
    interval from ``low`` to ``high``, and ``p``.
    """
    n_blocks, k = scores.shape
    if n_blocks < 2 or k < 2 or scores.isna().any(axis=None):
        raise ValueError("Tukey's test needs two methods or more, all scored on two folds or more.")
    block, method = np.indices(scores.shape).reshape(2, -1)
    long = pd.DataFrame({"score": scores.to_numpy().ravel(), "block": block, "method": method})
    model = smf.ols("score ~ C(method) + C(block)", long).fit()
    error, means = max(np.sqrt(model.mse_resid / n_blocks), 1e-9), scores.mean()
    reach = error * studentized_range.ppf(1 - alpha, k, model.df_resid)
    pairs = pd.DataFrame(combinations(scores.columns, 2), columns=["first", "second"])
    difference = means[pairs["first"]].to_numpy() - means[pairs["second"]].to_numpy()
    p = studentized_range.sf(abs(difference) / error, k, model.df_resid)
    return pairs.assign(difference=difference, low=difference - reach, high=difference + reach, p=p)


def letters(pairs: pd.DataFrame, alpha: float = 0.05) -> pd.Series:
    """Letters for the methods in a table of ``first``, ``second`` and ``p``, in the table's order.

    Two methods share a letter exactly when the test does not tell them apart.
    """
    names = pd.Index(pd.unique(pd.concat([pairs["first"], pairs["second"]])), name="method")
    ties = nx.empty_graph(len(names))
    tied = pairs[pairs["p"] >= alpha]
    ties.add_edges_from(zip(*map(names.get_indexer, (tied["first"], tied["second"])), strict=True))
    groups = sorted(map(sorted, nx.find_cliques(ties)))
    marks = [f"{ascii_lowercase[k % 26]}{k // 26 or ''}" for k in range(len(groups))]
    found = ["".join(compress(marks, (i in group for group in groups))) for i in range(len(names))]
    return pd.Series(found, names, name="letters")


def tukey_features(features: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Tukey-Kramer p-values: a row for each pair of classes, a column for each feature.

    All the tests share one studentized range distribution. It is slow to evaluate, so it is
    evaluated on a grid and interpolated, which is good to 0.0001.
    """
    classes = features.groupby(np.asarray(labels))
    means, sizes = classes.mean(), classes.size().to_numpy()
    k, df = len(means), len(features) - len(means)
    variance = ((features - classes.transform("mean")) ** 2).sum().to_numpy() / df
    first, second = np.triu_indices(k, 1)
    error = np.sqrt(np.outer(1 / sizes[first] + 1 / sizes[second], variance / 2))
    gap = abs(means.to_numpy()[first] - means.to_numpy()[second])
    gap[:, (features.nunique() == 1).to_numpy()] = 0
    # q / (q + 4) maps the statistic q = gap / error onto [0, 1].
    grid = np.linspace(0, 1, 65)
    tail = np.append(studentized_range.sf(4 * grid[:-1] / (1 - grid[:-1]), k, df), 0)
    p = CubicSpline(grid, tail)(gap / np.maximum(gap + 4 * error, 1e-300)).clip(0, 1)
    pairs = [means.index[first], means.index[second]]
    return pd.DataFrame(
        p, pd.MultiIndex.from_arrays(pairs, names=["first", "second"]), features.columns
    )


def mcnemar(predictions: pd.DataFrame) -> pd.DataFrame:
    """Exact McNemar tests between methods that named the same cells, with Holm's correction.

    Returns a row for each pair, with the number of cells that only one of the two got right. A cell
    that was tested several times counts once, for the method that was right more often. A patient's
    cells are not independent, so for ``p`` each ``group`` counts once in the same way.
    """
    for _, part in predictions.groupby("method"):
        check_one_method(part)
    scored = predictions.assign(right=hits(predictions), group=group_numbers(predictions))
    right = scored.pivot_table("right", "id", "method")
    if right.isna().any(axis=None):
        raise ValueError("McNemar's test needs every method's prediction for every cell.")
    groups = scored.groupby("id")["group"].first()
    rows = []
    for first, second in combinations(predictions["method"].unique(), 2):
        lead = right[first] - right[second]
        by_group = lead.groupby(groups).sum().round(9)
        wins = [[0, (by_group > 0).sum()], [(by_group < 0).sum(), 0]]
        rows.append((first, second, (lead > 0).sum(), (lead < 0).sum(), mcnemar_test(wins).pvalue))
    table = pd.DataFrame(rows, columns=["first", "second", "only first", "only second", "p"])
    return table.assign(p=multipletests(table["p"], method="holm")[1])


def equivalence(first: pd.Series, second: pd.Series, margin: float) -> float:
    """The p-value of two one-sided tests: small if paired scores differ by less than ``margin``."""
    if np.ptp(first - second) == 0:
        return float(abs(np.mean(first - second)) >= margin)
    return float(ttost_paired(first, second, -margin, margin)[0])
