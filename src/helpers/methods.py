"""Every method of the book, by name.

``METHODS[name]()`` is a fresh classifier with our best settings, and ``METHODS[name](paper=True)``
is the method as its paper describes it. Further keywords set its parameters.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from sklearn.base import clone

from helpers.classifier import CellClassifier


def _make(
    module: str, name: str, fixed: dict[str, Any], paper: bool = False, **parameters: Any
) -> CellClassifier:
    # Imported on demand, so that the methods without a network never load TensorFlow.
    home = import_module(module)
    published = getattr(home, "PAPER", {}) if paper else {}
    return clone(getattr(home, name)(**{"random_state": 0} | fixed | published | parameters))


METHODS: dict[str, Callable[..., CellClassifier]] = {
    "esn": partial(_make, "helpers.esn", "RotationESN", {}),
    "rotation-forest": partial(_make, "helpers.forest", "RotationForest", {}),
    "features-svm": partial(_make, "helpers.feature_models", "FeatureClassifier", {}),
    "embedding-xception": partial(_make, "helpers.embedding", "EmbeddingNetwork", {}),
    "siamese": partial(_make, "helpers.siamese", "Siamese", {}),
    "real-cnn": partial(
        _make, "helpers.quaternion", "GraneroCNN", {"quaternion": False, "encoding": "rgb"}
    ),
    "quaternion-cnn": partial(_make, "helpers.quaternion", "GraneroCNN", {}),
    "challenger": partial(_make, "helpers.challenger", "Challenger", {}),
}
