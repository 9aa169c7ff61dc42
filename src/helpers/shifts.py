"""The same cells as another laboratory might have pictured them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from helpers.data.cells import Cells, Source, content

Change = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class _Changed(Source):
    source: Any
    change: Change

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.rint(255 * self.change(self.source[key] / 255).clip(0, 1)).astype(np.uint8)

    def content(self, table: pd.DataFrame) -> object:
        return _Changed, self.change, content(self.source, table)


def changed(cells: Cells, change: Change) -> Cells:
    """Cells whose images pass through ``change`` as they are read. It works on values of 0 to 1."""
    return replace(cells, source=_Changed(cells.source, change))
