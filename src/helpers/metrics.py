"""Scores of held-out predictions: tables with the columns ``truth`` and ``predicted``."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import norm, t
from sklearn.metrics import confusion_matrix
from statsmodels.stats.proportion import proportion_confint

HEADLINE = ["accuracy", "balanced accuracy", "macro F1", "weighted F1"]
_OF_A_PREDICTION = r"truth|predicted|confidence|p\(.*\)|(fit|predict)_seconds"
_REPEATS = ["fold", "round", "repeat", "seed"]


def confusion(predictions: pd.DataFrame, classes: Sequence[Any] | None = None) -> pd.DataFrame:
    """Count the cells of each true class (rows) given each predicted class (columns).

    ``classes`` gives their order. Any others follow, so that no cell goes uncounted.
    """
    check_one_method(predictions)
    truth, predicted, order = _numbered(predictions, classes)
    counts = confusion_matrix(truth, predicted, labels=range(max(len(order), 2)))
    table = pd.DataFrame(counts[: len(order), : len(order)], order, order)
    return table.rename_axis(index="truth", columns="predicted")


def per_class(counts: pd.DataFrame) -> pd.DataFrame:
    """Precision, recall, specificity, F1 and cell count for each class of a confusion table."""
    return pd.DataFrame(_rates(counts.to_numpy()), counts.index).assign(cells=counts.sum(axis=1))


def scores(
    predictions: pd.DataFrame, by: str | list[str] = "method", classes: Sequence[Any] | None = None
) -> pd.DataFrame:
    """Accuracy, and macro and weighted averages of the rates, for each value of ``by``.

    A macro average counts each class with test cells once. Balanced accuracy is macro recall.
    With ``classes``, the averages are over those alone, and are NaN where none has a test cell.
    """

    def averages(part: pd.DataFrame) -> pd.Series:
        counts = confusion(part, classes)
        chosen = slice(None if classes is None else len(set(classes)))
        return pd.Series(_averages(counts.to_numpy(), chosen))

    return predictions.groupby(by, sort=False)[list(predictions.columns)].apply(averages)


def bootstrap(predictions: pd.DataFrame, resamples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """One method's headline scores with 95% intervals, from resampling whole groups of cells.

    A percentile interval is too narrow where groups or errors are few. So the spread of the
    resamples is turned into the number of independent cells that would give it, and the interval
    is Wilson's for that many (after Korn and Graubard, 1998). One group gives 0 to 1.
    """
    check_one_method(predictions)
    truth, predicted, order = _numbered(predictions)
    groups, k = group_numbers(predictions), len(order)
    n, rng = groups.max() + 1, np.random.default_rng(seed)
    tally = sparse.csr_array((np.ones(len(groups)), (truth * k + predicted, groups)), (k * k, n))

    def headline(weights: np.ndarray) -> list[float]:
        return [*map(_averages((tally @ weights).reshape(k, k)).__getitem__, HEADLINE)]

    table = pd.DataFrame({"score": headline(np.ones(n))}, pd.Index(HEADLINE, name="metric"))
    if n < 2:
        return table.assign(low=0.0, high=1.0)
    draws = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(resamples))
    variance = np.var([headline(weights) for weights in draws], axis=0) * n / (n - 1)
    # A cell that was tested again is still one cell. A macro average rests on its rarest classes.
    ids = predictions["id"] if "id" in predictions else range(len(groups))
    once = ~pd.MultiIndex.from_arrays([groups, ids]).duplicated()
    sizes, members = np.unique(truth[once], return_counts=True)[1], np.bincount(groups[once])
    harmonic = len(sizes) ** 2 / (1 / sizes).sum()
    most = np.array([sizes.sum(), harmonic, harmonic, sizes.sum()])
    # A score of 0 or 1 shows no spread, so each group counts as one observation.
    score, even = table["score"].to_numpy(), members.sum() ** 2 / (members**2).sum()
    worth = np.divide(
        score * (1 - score), variance, out=most * even / sizes.sum(), where=variance > 1e-12
    )
    worth = np.minimum(worth, most) * (norm.ppf(0.975) / t.ppf(0.975, max(even - 1, 1))) ** 2
    low, high = proportion_confint(score * worth, worth, method="wilson")
    return table.assign(low=np.clip(low, 0, score), high=np.clip(high, score, 1))


def check_one_method(predictions: pd.DataFrame) -> None:
    """Refuse a table that mixes methods, or that names its cells once for each of some setting."""
    mixed = ["method"] if predictions.reindex(columns=["method"])["method"].nunique() > 1 else []
    cell = [column for column in ("id", *_REPEATS) if column in predictions]
    if not mixed and "id" in predictions and predictions.duplicated(cell).any():
        others = predictions.columns[
            ~predictions.columns.astype(str).str.fullmatch(_OF_A_PREDICTION)
        ]
        varied = predictions.groupby(cell)[list(others.difference([*cell, "group"]))].nunique()
        mixed = list(varied.columns[varied.max() > 1])
    if mixed:
        raise ValueError(
            f"These predictions differ in {mixed[0]!r}, and pooling them would describe none. "
            f"Take one part at a time, as with predictions.groupby({mixed[0]!r})."
        )


def reliability(predictions: pd.DataFrame, bins: int = 10) -> pd.DataFrame:
    """Mean ``confidence``, ``accuracy`` and number of ``cells`` in equal steps of confidence.

    A cell's confidence is the probability given to its predicted class.
    """
    check_one_method(predictions)
    confidence, right = _confidence(predictions), hits(predictions)
    step = np.ceil(confidence * bins).clip(1, bins)
    steps = pd.DataFrame({"confidence": confidence, "accuracy": right}).groupby(step)
    return steps.mean().assign(cells=steps.size()).rename_axis("step")


def referral(predictions: pd.DataFrame) -> pd.DataFrame:
    """What one method gains by passing its least confident cells to a person.

    For each share ``passed``, from none to half, gives the ``error`` on the other cells and the
    share of all its mistakes that were ``caught``.
    """
    check_one_method(predictions)
    wrong = ~hits(predictions)[np.argsort(_confidence(predictions), kind="stable")]
    shares = np.arange(51) / 100
    passed = (shares * len(wrong)).astype(int)
    caught = np.append(0, wrong.cumsum())[passed]
    error = (wrong.sum() - caught) / (len(wrong) - passed)
    return pd.DataFrame({"passed": shares, "error": error, "caught": caught / max(wrong.sum(), 1)})


def _confidence(predictions: pd.DataFrame) -> np.ndarray:
    confidence = predictions.filter(regex=r"^(p\(|confidence$)").max(axis=1).to_numpy(float)
    if np.isnan(confidence).any():
        raise ValueError("These predictions have no probabilities, so no confidence to judge.")
    return confidence


def calibration_error(predictions: pd.DataFrame, bins: int = 10) -> float:
    """Expected calibration error: how far confidence lies from accuracy, on average over cells."""
    steps = reliability(predictions, bins)
    return float(np.average(abs(steps["confidence"] - steps["accuracy"]), weights=steps["cells"]))


def overlap(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Dice and Jaccard overlap of two boolean masks. Two empty masks agree wholly."""
    both, either = np.logical_and(found, true).sum(), np.logical_or(found, true).sum()
    jaccard = float(both / either) if either else 1.0
    return {"Dice": 2 * jaccard / (1 + jaccard), "Jaccard": jaccard}


def group_numbers(predictions: pd.DataFrame) -> np.ndarray:
    """Each prediction's group, numbered from 0. A cell without one is a group of its own."""
    marks = predictions.reset_index(drop=True).reindex(columns=["group", "id"]).astype(object)
    alone = "cell " + marks["id"].fillna(marks.index.to_series()).astype(str)
    return pd.factorize(marks["group"].fillna(alone))[0]


def hits(predictions: pd.DataFrame) -> np.ndarray:
    """Whether each prediction is right."""
    truth, predicted, _ = _numbered(predictions)
    return truth == predicted


def _numbered(
    predictions: pd.DataFrame, classes: Sequence[Any] | None = None
) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """The places of truth and prediction among the classes. 1, 1.0 and "1" are one class."""
    both = predictions[["truth", "predicted"]].to_numpy(object).ravel()
    codes, found = pd.factorize(both)
    if len(codes) == 0 or codes.min() < 0:
        raise ValueError("Scores need predictions, each with a truth and a predicted class.")

    def text(label: Any) -> str:
        return re.sub(r"^(-?\d+)\.0+$", r"\1", str(label))

    order: dict[str, Any] = {}
    by_value = sorted(found, key=lambda label: (isinstance(label, str), label))
    for label in [*(() if classes is None else classes), *by_value]:
        order.setdefault(text(label), label)
    places = pd.Index(order).get_indexer([text(label) for label in found])[codes]
    return places[::2], places[1::2], pd.Index(list(order.values()))


def _rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    right, true, named = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    others = counts.sum() - true
    return {
        "precision": right / np.maximum(named, 1),
        "recall": right / np.maximum(true, 1),
        "specificity": (others - (named - right)) / np.maximum(others, 1),
        "F1": 2 * right / np.maximum(true + named, 1),
    }


def _averages(counts: np.ndarray, chosen: slice = slice(None)) -> dict[str, float]:
    rates, true = _rates(counts), counts.sum(axis=1)[chosen]
    means = {
        f"{kind} {name}": float(rate[chosen] @ weights / weights.sum()) if true.any() else np.nan
        for kind, weights in (("macro", true > 0), ("weighted", true))
        for name, rate in rates.items()
    }
    return {
        "accuracy": means["weighted recall"],
        "balanced accuracy": means["macro recall"],
    } | means
