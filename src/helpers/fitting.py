"""What a worker does for a trial. Kept apart, so that only changes here make trials stale."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone

T = TypeVar("T")


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Return the function's result and the processor seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def fit(method: BaseEstimator, images: Any, labels: np.ndarray, **options: Any) -> BaseEstimator:
    """Fit a fresh copy of ``method``. Give this to ``trials.compute`` to keep the fitted model."""
    return clone(method).fit(images, labels, **options)


def predict(model: BaseEstimator, images: Any) -> np.ndarray:
    """A fitted model's probabilities."""
    return model.predict_proba(images)


def trial(
    method: BaseEstimator, train: Any, labels: np.ndarray, test: Any, keep: bool
) -> dict[str, Any]:
    """One fit and its held-out probabilities, and with ``keep`` the fitted model."""
    model, fit_seconds = timed(fit, method, train, labels)
    probabilities, predict_seconds = timed(predict, model, test)
    costs = {"fit_seconds": fit_seconds, "predict_seconds": predict_seconds}
    return {
        "probabilities": probabilities,
        "classes": model.classes_,
        "costs": costs | {"parameters": getattr(model, "n_parameters_", np.nan)},
        "model": model if keep else None,
    }
