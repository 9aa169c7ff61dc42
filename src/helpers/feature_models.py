"""Classical classifiers on the 144 features."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler
from sklearn.svm import SVC

from helpers.classifier import CellClassifier, Measured, Measuring
from helpers.features import FEATURES, extract
from helpers.images import Images

#: The four models of Tarquino et al., with the settings that their grid search chose.
PAPER_MODELS = {
    "forest": RandomForestClassifier(700, max_features=30),
    "linear SVM": SVC(kernel="linear", C=10),
    "RBF SVM": SVC(kernel="rbf", C=100),
    "polynomial SVM": SVC(kernel="poly", degree=2, C=500, gamma=0.01),
}
PAPER = {"model": PAPER_MODELS["polynomial SVM"], "segmentation": "paper", "scaling": "min-max"}


class OnFeatures(Measuring):
    """Scaled features for a classifier, which takes images or the table that ``extract`` gives.

    ``scaling`` is "min-max", as in the paper, "standard", or "quantile", which replaces a value by
    its rank among the training cells and so tames outliers.
    """

    segmentation: str
    scaling: str

    def measurement(self) -> Callable[[Images], pd.DataFrame]:
        return partial(extract, segmentation=self.segmentation)

    def _table(self, images: Images) -> pd.DataFrame:
        known = images.table if isinstance(images, Measured) else images
        return known[FEATURES] if isinstance(known, pd.DataFrame) else self.measurement()(images)

    def _fit_scaled(self, images: Images) -> np.ndarray:
        scalers = {
            "min-max": MinMaxScaler(),
            "standard": StandardScaler(),
            "quantile": QuantileTransformer(n_quantiles=min(len(images), 200), subsample=None),
        }
        if self.scaling not in scalers:
            raise ValueError(f"scaling must be one of {', '.join(scalers)}, not {self.scaling!r}.")
        table = self._table(images)
        self.scaler_ = scalers[self.scaling].fit(table.to_numpy())
        return self._scaled(table)

    def _scaled(self, images: Images) -> np.ndarray:
        return self.scaler_.transform(self._table(images).to_numpy())


class FeatureClassifier(OnFeatures, CellClassifier):
    """Segment, measure, scale, and classify with ``model``: by default an RBF SVM.

    An SVM gives margins, not probabilities. A class's score here is its smallest margin against
    any other class, so the class that wins all its duels is the most probable.
    """

    def __init__(
        self,
        model: BaseEstimator | None = None,
        segmentation: str = "default",
        scaling: str = "quantile",
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.segmentation = segmentation
        self.scaling = scaling
        self.random_state = random_state

    def _fit(self, images: Images, targets: np.ndarray) -> None:
        model = SVC(C=5, gamma=0.03) if self.model is None else clone(self.model)
        if "random_state" in model.get_params():
            model.set_params(random_state=self.random_state)
        if isinstance(model, SVC):
            model.set_params(decision_function_shape="ovo")
        self.model_ = model.fit(self._fit_scaled(images), targets)

    def _predict_proba(self, images: Images) -> np.ndarray:
        features = self._scaled(images)
        if not isinstance(self.model_, SVC):
            return self.model_.predict_proba(features)
        k = len(self.classes_)
        duels = self.model_.decision_function(features).reshape(len(features), -1)
        margins = np.full((len(features), k, k), np.inf)
        for duel, (a, b) in zip(duels.T, combinations(range(k), 2), strict=True):
            # scikit-learn turns the sign round when there are only two classes.
            margins[:, a, b] = -duel if k == 2 else duel
            margins[:, b, a] = -margins[:, a, b]
        return softmax(1.5 * margins.min(axis=2), axis=1)
