"""Tables drawn as shaded squares."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Patch
from matplotlib.text import Text

from helpers.plots.sheet import key, panels

SMALLEST, LARGEST = 7, 9  # points, for what is written in a square
SHORT = 10  # letters in a name
P_SHADES = {
    "p < 0.001": "#2d004b",
    "p < 0.01": "#54278f",
    "p < 0.05": "#8073c0",
    "not told apart": "#f0f0f0",
}


class _Numbers(Artist):
    """The texts of a table's squares, as large as fits. Where none is legible, none is drawn."""

    def __init__(self, texts: np.ndarray, dark: np.ndarray) -> None:
        super().__init__()
        self.texts, self.dark = texts, dark
        self.set(zorder=3, in_layout=False)

    def points(self) -> float:
        """The size at which the longest text fits its square."""
        ax: Any = self.axes
        width, height = ax.bbox.size * 72 / ax.figure.dpi / self.texts.shape[::-1]
        lines = [text.split("\n") for text in self.texts.flat]
        letters = max(len(line) for text in lines for line in text)
        return min(LARGEST, width / (0.62 * letters + 0.3), height / max(map(len, lines)) / 1.1)

    def draw(self, renderer: RendererBase) -> None:
        ax: Any = self.axes
        if (points := self.points()) < SMALLEST:
            return
        text = Text(size=points, ha="center", va="center", transform=ax.transData, figure=ax.figure)
        for row, column in np.argwhere(self.texts != ""):
            colour = "white" if self.dark[row, column] else "black"
            text.set(position=(column, row), text=self.texts[row, column], color=colour)
            text.draw(renderer)


def _longest(names: Iterable[object]) -> int:
    return max(len(str(name)) for name in names)


def _squares(table: pd.DataFrame, ax: Axes, **colours: Any) -> None:
    # seaborn's heatmap redraws the whole figure for each panel, which is slow with many panels.
    ax.imshow(table, interpolation="none", aspect="auto", **colours)
    rows, columns, points = table.index, table.columns, 8
    if _longest(columns) > SHORT and list(rows) == list(columns):  # numbers leave the squares room
        rows, columns = [f"{row}  {i}" for i, row in enumerate(rows, 1)], range(1, len(rows) + 1)
        points = SMALLEST
    upright = _longest(columns) * len(columns) <= 32
    ax.set_xticks(range(len(columns)), columns, rotation=0 if upright else 90, size=points)
    ax.set_yticks(range(len(rows)), rows, size=8)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def shaded(table: pd.DataFrame, ax: Axes, texts: pd.DataFrame | None = None) -> Axes:
    """Shade a table of shares between 0 and 1. Write in ``texts``, or else their percentages."""
    _squares(table, ax, cmap="Blues", vmin=0, vmax=1)
    if texts is None:
        texts = table.map(lambda share: f"{100 * share:.0f}", na_action="ignore")
    ax.add_artist(_Numbers(texts.fillna("").to_numpy(str), table.to_numpy() > 0.62))
    return ax


def confusions(tables: Mapping[str, pd.DataFrame]) -> list[Axes]:
    """Confusion tables under their names, shaded by the share of each row, with their counts."""
    classes = max(map(len, tables.values()))
    room = classes + max(_longest(table.index) for table in tables.values()) // 4
    columns = 1 if room > 11 else 2 if room > 3 else 4
    axes = panels(len(tables), columns, 0.35, -(-columns // 2), 1, widest=2 + classes / 5)
    for ax, (name, counts) in zip(axes, tables.items(), strict=True):
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
        shaded(shares, ax, counts.astype(str).where(counts > 0))
        ax.set(title=name, xlabel="predicted class", ylabel="true class")
    return axes


def p_values(tests: Mapping[str, pd.DataFrame], order: Sequence[str]) -> list[Axes]:
    """Map each table's ``p`` for its pairs of ``first`` and ``second``. Only p ≥ 0.05 is pale."""
    axes = panels(len(tests), 2, max(2.5, 1 + 0.15 * len(order)))
    colours = ListedColormap(list(P_SHADES.values()))
    steps = BoundaryNorm([0, 0.001, 0.01, 0.05, np.inf], colours.N)
    for ax, (name, pairs) in zip(axes, tests.items(), strict=True):
        half = pairs.pivot(index="first", columns="second", values="p")
        half = half.reindex(index=order, columns=order).astype(float)
        _squares(half.fillna(half.T), ax, cmap=colours, norm=steps)
        ax.set_title(name)
    key(axes[0], [Patch(fc=shade, ec="grey", label=name) for name, shade in P_SHADES.items()])
    return axes
