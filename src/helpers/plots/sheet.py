"""A figure of panels, which can be laid out for a laptop or for a phone."""

from collections.abc import Sequence
from typing import Any, cast

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# In inches: on the site, text is equally large at these on a laptop and on a phone.
WIDTH, PHONE = 8.4, 4.0
PALETTE = sns.color_palette("colorblind")

# An opaque background keeps figures legible on a dark page. Class names are never formulas.
sns.set_theme(
    context="paper",
    style="ticks",
    palette=PALETTE,
    font_scale=1.1,
    rc={
        "axes.spines.right": False,
        "axes.spines.top": False,
        "figure.constrained_layout.use": True,
        "figure.facecolor": "white",
        "figure.figsize": (6.4, 3.4),
        "legend.columnspacing": 1.0,
        "legend.frameon": False,
        "legend.handletextpad": 0.5,
        "svg.hashsalt": "marrowbook",
        "text.parse_math": False,
    },
)


class Sheet(Figure):
    """What :func:`panels` starts. It remembers enough to rearrange itself."""

    grid: list[Axes]
    phone: int
    row: tuple[float, float, float]
    key: tuple[Sequence[Artist], Sequence[str], str | None] | None = None

    def add_key(
        self, marks: Sequence[Artist], names: Sequence[str], title: str | None = None
    ) -> None:
        """Give all the panels one legend, beneath them."""
        self.key = marks, names, title
        self._arrange(self.get_figwidth(), self._columns())

    def narrow(self) -> None:
        """Rearrange the panels for a phone."""
        if self.phone < self._columns():
            places = self.add_gridspec(-(-len(self.grid) // self.phone), self.phone)
            for i, ax in enumerate(self.grid):
                ax.set_subplotspec(places[i])
                if ax.axison and ax.get_shared_y_axes().get_siblings(ax) != [ax]:
                    ax.tick_params(labelleft=True)
                    ax.yaxis.label.set_visible(True)
        self._arrange(PHONE, self._columns())

    def _columns(self) -> int:
        return self.grid[0].get_gridspec().ncols  # type: ignore[union-attr]

    def _arrange(self, width: float, columns: int) -> None:
        fixed, aspect, widest = self.row
        row = fixed + aspect * min(width / columns, widest)
        height = row * -(-len(self.grid) // columns)
        self.legends.clear()
        if self.key:
            marks, names, title = self.key
            entry = 0.56 + 0.075 * max(map(len, names))
            across = max(1, min(int(width / entry), len(names)))
            self.legend(marks, names, title=title, loc="outside lower center", ncols=across)
            height += 0.21 * (-(-len(names) // across) + bool(title))
        self.set_size_inches(width, height)


def panels(
    count: int = 1,
    columns: int = 3,
    height: float = 3.0,
    phone: int = 1,
    aspect: float = 0,
    widest: float = WIDTH,
    **options: Any,
) -> list[Axes]:
    """Start a figure as wide as the page, with ``count`` axes.

    It has so many ``columns``, and on a phone ``phone``. A row is ``height`` inches high, plus
    ``aspect`` times the width of a panel, which counts as ``widest`` at most.
    """
    columns = min(columns, count)
    rows = -(-count // columns)
    figure, grid = plt.subplots(rows, columns, squeeze=False, FigureClass=Sheet, **options)
    sheet = cast(Sheet, figure)
    for spare in grid.flat[count:]:
        spare.remove()
    sheet.grid, sheet.phone, sheet.row = list(grid.flat[:count]), phone, (height, aspect, widest)
    sheet._arrange(WIDTH, columns)
    return sheet.grid


def key(ax: Axes, marks: Sequence[Artist] = (), title: str | None = None) -> None:
    """Name these ``marks``, or else those of ``ax``, in one legend for its whole figure."""
    marks = marks or ax.get_legend_handles_labels()[0]
    names = [str(mark.get_label()) for mark in marks]
    if isinstance(ax.figure, Sheet):
        ax.figure.add_key(marks, names, title)
    else:
        ax.legend(marks, names, title=title)
