"""The classes and functions that a model file may name. It can set their data, and nothing else.

A file holds a part's bare name, so moving the part only changes its line here.
"""

from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

_PARTS = {
    "helpers.challenger": "Challenger residual_encoder",
    "helpers.cnn": "SoftmaxCNN compact_encoder",
    "helpers.embedding": "EmbeddingNetwork",
    "helpers.esn.network": "RotationESN",
    "helpers.esn.reservoir": "Reservoir",
    "helpers.feature_models": "FeatureClassifier",
    "helpers.features": "extract",
    "helpers.forest": "RotationForest Tree",
    "helpers.images": "resize",
    "helpers.networks.encoders": "xception resnet50 xception_imagenet resnet50_imagenet",
    "helpers.quaternion": "GraneroCNN",
    "helpers.siamese": "Siamese paper_encoder",
    # None of these calls a method that its data name, as a stacking classifier would.
    "sklearn.decomposition": "PCA",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis",
    "sklearn.dummy": "DummyClassifier",
    "sklearn.ensemble": "ExtraTreesClassifier RandomForestClassifier",
    "sklearn.linear_model": "LogisticRegression",
    "sklearn.naive_bayes": "GaussianNB",
    "sklearn.neighbors": "KNeighborsClassifier",
    "sklearn.pipeline": "Pipeline",
    "sklearn.preprocessing": "FunctionTransformer MinMaxScaler QuantileTransformer StandardScaler",
    "sklearn.svm": "LinearSVC NuSVC SVC",
    "sklearn.tree": "DecisionTreeClassifier ExtraTreeClassifier",
    "sklearn.tree._tree": "Tree",
}


class Untrusted(Exception):
    """The file needs something that is not one of the parts."""


def name_of(module: str, name: str) -> str:
    """What a file calls the class or function that had this address."""
    return f"{module.partition('.')[0]}:{name}"


HOMES = {name_of(home, name): home for home, names in _PARTS.items() for name in names.split()}


def find(name: str) -> Any:
    if name not in HOMES:
        raise Untrusted(name)
    return getattr(import_module(HOMES[name]), name.partition(":")[2])


def function(name: str) -> Any:
    if isinstance(found := find(name), type):
        raise Untrusted(name)
    return found


def take_apart(value: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments and the state from which :func:`put_together` makes ``value`` again."""
    if isinstance(value, tuple):
        return tuple(value), {}
    return ((), value.__getstate__()) if hasattr(value, "__dict__") else value.__reduce__()[1:]


def put_together(name: str, arguments: Any, state: dict[str, Any]) -> Any:
    kind = find(name)
    value = kind(*arguments) if name.endswith(":Tree") else object.__new__(kind)
    if isinstance(value, BaseEstimator) or name == "sklearn:Tree":
        value.__setstate__(state)
    elif state:
        vars(value).update(state)
    return value
