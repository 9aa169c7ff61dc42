"""The scikit-learn interface that every method shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from helpers.images import Images


class CellClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier over uint8 RGB images. Subclasses see the classes as 0, 1, 2, ..."""

    def fit(self, images: Images, labels: ArrayLike) -> Self:
        """Learn from ``images`` and their ``labels``, starting from fresh weights."""
        self._fit(images, self._encode(images, labels))
        return self

    def predict_proba(self, images: Images) -> np.ndarray:
        """Return one row for each image, summing to 1, in the order of ``classes_``."""
        check_is_fitted(self)
        if len(images) == 0:
            return np.empty((0, len(self.classes_)))
        probabilities = self._predict_proba(images).astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, images: Images) -> np.ndarray:
        """Return the most probable label of each image."""
        best = self.predict_proba(images).argmax(axis=1)
        return self.classes_[best]

    def _encode(self, images: Images, labels: ArrayLike) -> np.ndarray:
        classes, targets = np.unique(column_or_1d(labels), return_inverse=True)
        if len(images) != len(targets):
            raise ValueError(f"Got {len(images)} images but {len(targets)} labels.")
        if len(classes) < 2:
            raise ValueError("Training needs cells of at least two classes.")
        self.classes_ = classes
        return targets

    @abstractmethod
    def _fit(self, images: Images, targets: np.ndarray) -> None: ...

    @abstractmethod
    def _predict_proba(self, images: Images) -> np.ndarray: ...


@dataclass(frozen=True)
class Measured:
    """Images, with the table that a :class:`Measuring` method's measurement gave for them."""

    images: Images
    table: pd.DataFrame

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.images[index]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.images)


class Measuring(ABC):
    """A method that begins by measuring each cell alone, which fits nothing.

    Trials run that step once for all folds and methods, and give the method :class:`Measured`
    images.
    """

    @abstractmethod
    def measurement(self) -> Callable[[Images], pd.DataFrame]:
        """The function that gives a row for each image."""
