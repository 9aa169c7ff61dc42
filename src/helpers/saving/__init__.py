"""Save a fitted method to a file, and load it again without running anything in it."""

import json
import zipfile
from pathlib import Path

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from helpers.errors import UserError
from helpers.fingerprint import versions
from helpers.saving import format1, format2
from helpers.saving.parts import Untrusted
from helpers.storage import atomic

__all__ = ["load", "save"]

FORMAT = 2
MOST_BYTES, MOST_TEXT = 2**32, 2**28  # unpacked, of the whole file and of its JSON


def save(model: BaseEstimator, path: str | Path) -> None:
    """Write a fitted classifier to ``path``. An earlier file is replaced only by a whole one."""
    check_is_fitted(model)
    about = {"format": FORMAT, "classes": model.classes_.tolist(), "versions": versions()}
    with atomic(Path(path)) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("about.json", json.dumps(about, indent=1))
        format2.write(model, file)
        _check_size(file, path)


def load(path: str | Path, trust: bool = False) -> BaseEstimator:
    """Read a classifier that :func:`save` wrote, in this release or an earlier one.

    A model with code from outside the book's methods, such as an encoder of your own, opens only
    with ``trust``, which lets the file run any code.
    """
    theirs = ours = versions()["scikit-learn"]
    with Path(path).open("rb") as stream:
        try:
            file = zipfile.ZipFile(stream)
            _check_size(file, path)
            about = json.loads(file.read("about.json"))
            number, theirs = about["format"], about.get("versions", {}).get("scikit-learn", ours)
            if number > FORMAT:
                raise UserError(f"{path} was saved by a later marrowbook. Upgrade to open it.")
            model = {1: format1, 2: format2}[number].read(file, trust)
            check_is_fitted(model)
        except Untrusted as error:
            raise UserError(
                f"{path} holds code from outside the book's methods ({error}), which opening it "
                "would run. If you trust whoever made it, add --trust, or trust=True in Python."
            ) from None
        except UserError:
            raise
        except Exception as error:  # damage can surface as nearly any error
            if trust and isinstance(error, ImportError):
                raise UserError(f"{path} needs code that is not here: {error}.") from error
            other = f", or needs scikit-learn {theirs}, which saved it" * (theirs != ours)
            raise UserError(f"{path} is not a saved model, or is damaged{other}.") from error
    return model


def _check_size(file: zipfile.ZipFile, path: str | Path) -> None:
    sizes = {member.filename: member.file_size for member in file.infolist()}
    text = sum(size for name, size in sizes.items() if name.endswith(".json"))
    if sum(sizes.values()) > MOST_BYTES or text > MOST_TEXT:
        raise UserError(f"{path} is too large for a saved model: the limit is 4 GB, unpacked.")
