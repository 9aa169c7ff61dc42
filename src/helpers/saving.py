"""Save a fitted method to a file, and load it again."""

import json
import pickle
import zipfile
import zlib
from pathlib import Path

import cloudpickle
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from helpers.errors import UserError
from helpers.fingerprint import versions
from helpers.storage import atomic

FORMAT = 1


def save(model: BaseEstimator, path: str | Path) -> None:
    """Write a fitted classifier to ``path``. An earlier file is replaced only by a whole one."""
    check_is_fitted(model)
    about = {"format": FORMAT, "classes": model.classes_.tolist(), "versions": versions()}
    with atomic(Path(path)) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("about.json", json.dumps(about, indent=1))
        file.writestr("model.pickle", cloudpickle.dumps(model))


def load(path: str | Path) -> BaseEstimator:
    """Read a classifier that :func:`save` wrote. That can run code, so trust the file first."""
    try:
        with zipfile.ZipFile(path) as file:
            number, model = json.loads(file.read("about.json"))["format"], file.read("model.pickle")
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise UserError(f"{path} is not a saved model, or is damaged.") from error
    if number > FORMAT:
        raise UserError(f"{path} was saved by a later marrowbook. Upgrade to open it.")
    return pickle.loads(model)
