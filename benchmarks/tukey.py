"""Tukey's test for 144 features over 21 classes, against a statsmodels loop."""

import time

import numpy as np
import pandas as pd
from statsmodels.stats.multicomp import pairwise_tukeyhsd

from helpers.stats import tukey_features

TIMED = 4  # the loop's features are independent, so a few give the time of all

rng = np.random.default_rng(0)
for cells in (5_891, 111_855):
    labels = rng.integers(21, size=cells)
    features = pd.DataFrame(rng.normal(size=(cells, 144)) + 0.02 * labels[:, None])
    start = time.perf_counter()
    ours = tukey_features(features, labels)
    middle = time.perf_counter()
    theirs = [pairwise_tukeyhsd(features[i], labels).pvalues for i in range(TIMED)]
    fast, slow = middle - start, (time.perf_counter() - middle) * 144 / TIMED
    gap = abs(ours.to_numpy().T[:TIMED] - theirs).max()
    print(
        f"{cells:,} cells: ours {fast:.2f} s, statsmodels {slow:.0f} s (from {TIMED} features); "
        f"{slow / fast:.0f}x; p differs by at most {gap:.0e}"
    )
