"""Time the challenger's whole fit on four fifths of PBC, on all cores and with nothing cached."""

import time

from helpers import data, splits
from helpers.methods import METHODS

cells = data.load("pbc")
train, test = (cells[part] for part in splits.holdout(cells))
start = time.perf_counter()
model = METHODS["challenger"]().fit(train, train.labels)
middle = time.perf_counter()
accuracy = model.score(test, test.labels)
print(
    f"fit to {len(train):,} cells: {middle - start:.0f} s; {len(test):,} named in "
    f"{time.perf_counter() - middle:.0f} s, {accuracy:.2%} right"
)
