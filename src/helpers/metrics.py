"""Scores of held-out predictions: tables with the columns ``truth`` and ``predicted``."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

HEADLINE = ["accuracy", "balanced accuracy", "macro F1", "weighted F1"]


def confusion(predictions: pd.DataFrame, classes: Sequence[str] | None = None) -> pd.DataFrame:
    """Count the cells of each true class (rows) given each predicted class (columns)."""
    pairs, found = _pair_numbers(predictions)
    counts = np.bincount(pairs, minlength=len(found) ** 2).reshape(len(found), -1)
    order = pd.Index(found if classes is None else classes)
    table = pd.DataFrame(counts, found, found).reindex(index=order, columns=order, fill_value=0)
    return table.rename_axis(index="truth", columns="predicted")


def per_class(counts: pd.DataFrame) -> pd.DataFrame:
    """Precision, recall, specificity, F1 and cell count for each class of a confusion table."""
    return pd.DataFrame(_rates(counts.to_numpy()), counts.index).assign(cells=counts.sum(axis=1))


def scores(predictions: pd.DataFrame, by: str | list[str] = "method") -> pd.DataFrame:
    """Accuracy, and macro and weighted averages of the rates, for each value of ``by``.

    A macro average counts each class with test cells once. Balanced accuracy is macro recall.
    """
    groups = predictions.groupby(by, sort=False)[["truth", "predicted"]]
    return groups.apply(lambda part: pd.Series(_averages(confusion(part).to_numpy())))


def bootstrap(predictions: pd.DataFrame, resamples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """The headline scores with 95% percentile intervals, from resampling whole groups of cells."""
    pairs, found = _pair_numbers(predictions)
    groups, rng = pd.factorize(predictions["group"])[0], np.random.default_rng(seed)
    n_groups = groups.max() + 1

    def score(weights: np.ndarray) -> dict[str, float]:
        return _averages(np.bincount(pairs, weights, len(found) ** 2).reshape(len(found), -1))

    draws = (rng.integers(n_groups, size=n_groups) for _ in range(resamples))
    spread = pd.DataFrame(score(np.bincount(d, minlength=n_groups)[groups]) for d in draws)
    columns = {"score": score(np.ones(len(pairs))), "low": spread.quantile(0.025)}
    table = pd.DataFrame(columns | {"high": spread.quantile(0.975)})
    return table.loc[HEADLINE].rename_axis("metric")


def reliability(predictions: pd.DataFrame, bins: int = 10) -> pd.DataFrame:
    """Mean ``confidence``, ``accuracy`` and number of ``cells`` in equal steps of confidence.

    A cell's confidence is the probability given to its predicted class.
    """
    confidence = predictions.filter(regex=r"^p\(").max(axis=1)
    right = predictions["truth"] == predictions["predicted"]
    step = np.ceil(confidence * bins).clip(1, bins)
    steps = pd.DataFrame({"confidence": confidence, "accuracy": right}).groupby(step.to_numpy())
    return steps.mean().assign(cells=steps.size()).rename_axis("step")


def calibration_error(predictions: pd.DataFrame, bins: int = 10) -> float:
    """Expected calibration error: how far confidence lies from accuracy, on average over cells."""
    steps = reliability(predictions, bins)
    return float(np.average(abs(steps["confidence"] - steps["accuracy"]), weights=steps["cells"]))


def overlap(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Dice and Jaccard overlap of two boolean masks. Two empty masks agree wholly."""
    both, either = np.sum(found & true), np.sum(found | true)
    jaccard = float(both / either) if either else 1.0
    return {"Dice": 2 * jaccard / (1 + jaccard), "Jaccard": jaccard}


def _pair_numbers(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    both = predictions[["truth", "predicted"]].to_numpy(str)
    found, numbers = np.unique(both, return_inverse=True)
    return numbers.reshape(-1, 2) @ [len(found), 1], found


def _rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    right, true, named = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    others = counts.sum() - true
    return {
        "precision": right / np.maximum(named, 1),
        "recall": right / np.maximum(true, 1),
        "specificity": (others - (named - right)) / np.maximum(others, 1),
        "F1": 2 * right / np.maximum(true + named, 1),
    }


def _averages(counts: np.ndarray) -> dict[str, float]:
    rates, true = _rates(counts), counts.sum(axis=1)
    means = {
        f"{kind} {name}": float(rate @ weights / weights.sum())
        for kind, weights in (("macro", true > 0), ("weighted", true))
        for name, rate in rates.items()
    }
    return {
        "accuracy": means["weighted recall"],
        "balanced accuracy": means["macro recall"],
    } | means
