"""Each kind of figure, drawn once, in one palette that colour-blind readers can tell apart."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.image import AxesImage
from sklearn.metrics import average_precision_score, precision_recall_curve

from helpers.data.cells import Cells

WIDTH = 8.4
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
        "figure.dpi": 110,
        "figure.facecolor": "white",
        "figure.figsize": (6.4, 3.4),
        "legend.frameon": False,
        "text.parse_math": False,
    },
)


def panels(count: int = 1, columns: int = 3, height: float = 3.2, **options: Any) -> list[Axes]:
    """Start a figure as wide as the page, with ``count`` axes in rows ``height`` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    size = (WIDTH, rows * height)
    axes = list(plt.subplots(rows, columns, figsize=size, squeeze=False, **options)[1].flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def pictures(
    images: Sequence[np.ndarray], titles: Sequence[str] = (), columns: int = 8, cmap: str = "gray"
) -> list[Axes]:
    """Show images in a grid, with a title over each of the first ``len(titles)``."""
    side = min(WIDTH / min(columns, len(images)), 1.7)
    titles = ["\n".join(fill(line, int(side * 14)) for line in t.split("\n")) for t in titles]
    lines = max((title.count("\n") + 1 for title in titles), default=0)
    share = len(titles) / len(images)
    tallest = side * max(np.divide(*np.shape(image)[:2]) for image in images)
    axes = panels(len(images), columns, min(tallest, side) + 0.16 * lines * share + 0.1)
    for ax, image in zip(axes, images, strict=True):
        ax.imshow(image, cmap=cmap)
        ax.set_axis_off()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title, fontsize=8, pad=3)
    return axes


def gallery(cells: Cells, each: int = 1, crop: float = 1.0) -> list[Axes]:
    """Show ``each`` random cells of every class, stacked under its name."""
    stacks = []
    for code in cells.classes:
        images = cells.select([code]).sample(each).images(144, crop)
        blanks = np.full((each - len(images), 144, 144, 3), 255, np.uint8)
        spaced = np.pad([*images, *blanks], [(0, 0), (0, 4), (0, 0), (0, 0)], constant_values=255)
        stacks.append(np.concatenate(spaced))
    columns = -(-len(stacks) // -(-len(stacks) // 8))
    axes = panels(len(stacks), columns, each * min(WIDTH / columns, 1.7) + 0.45)
    for ax, code, stack in zip(axes, cells.classes, stacks, strict=True):
        ax.imshow(stack)
        ax.set_title(fill(class_name(cells, code), 18), fontsize=8, pad=3)
        ax.set_axis_off()
    return axes


def class_name(cells: Cells, code: str) -> str:
    """A class's readable name with its code."""
    return f"{cells.names[code]} ({code})" if code in cells.names else code


def outline(ax: Axes, nucleus: np.ndarray, cell: np.ndarray) -> Axes:
    """Draw the edge of a nucleus in yellow, and that of its cell in black."""
    for mask, colour in ((cell, "black"), (nucleus, "#ffe44d")):
        if 0 < mask.sum() < mask.size:
            ax.contour(mask, [0.5], colors=colour, linewidths=1)
    return ax


def confusion(counts: pd.DataFrame, ax: Axes, title: str = "") -> Axes:
    """Shade a confusion table by the share of each row, and write in the counts."""
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    inches = min(WIDTH / ax.get_gridspec().ncols, 6)  # type: ignore[union-attr]
    points = min(9.0, 25 * inches / len(counts))
    _squares(shares, ax, points, cmap="Blues", vmin=0, vmax=1)
    _write(counts.astype(str).where(counts > 0, ""), shares, ax, points)
    ax.set(title=title, xlabel="predicted class", ylabel="true class")
    return ax


def confusions(tables: Mapping[str, pd.DataFrame], columns: int = 2) -> list[Axes]:
    """Confusion tables side by side, under their names."""
    height = min(WIDTH / min(columns, len(tables)), 6) + 0.35
    axes = panels(len(tables), columns, height)
    return [confusion(tables[name], ax, name) for name, ax in zip(tables, axes, strict=True)]


def p_values(pairs: pd.DataFrame, order: Sequence[str], ax: Axes) -> Axes:
    """Map ``p`` for each pair of ``first`` and ``second``: the darker, the smaller."""
    half = pairs.pivot(index="first", columns="second", values="p")
    half = half.reindex(index=order, columns=order).astype(float)
    edges = [0, 0.001, 0.01, 0.05, 1]
    colours = ListedColormap(["#3f007d", "#7566ae", "#bcbddc", "#f2f2f2"])
    table, points = half.fillna(half.T).clip(upper=0.999), min(9.0, 105 / len(order))
    image = _squares(table, ax, points, cmap=colours, norm=BoundaryNorm(edges, 4))
    ax.figure.colorbar(image, ax=ax, label="p", ticks=edges, format="%g", shrink=0.7)
    return ax


def _squares(table: pd.DataFrame, ax: Axes, points: float, **colours: Any) -> AxesImage:
    # seaborn's heatmap redraws the whole figure for each panel, which is slow with many panels.
    image = ax.imshow(table, interpolation="nearest", **colours)
    ax.set_xticks(range(table.shape[1]), table.columns, rotation=90)
    ax.set_yticks(range(table.shape[0]), table.index)
    ax.tick_params(labelsize=max(points, 6), length=0)
    ax.spines[:].set_visible(False)
    return image


def _write(texts: pd.DataFrame, shades: pd.DataFrame, ax: Axes, points: float) -> None:
    for row, column in np.argwhere(texts.to_numpy() != ""):
        colour = "white" if shades.iat[row, column] > 0.55 else "black"
        style = {"size": points, "color": colour, "ha": "center", "va": "center"}
        ax.text(column, row, texts.iat[row, column], style, in_layout=False)


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    methods: Sequence[str],
    ax: Axes,
    size: float = 4,
    hollow: bool = False,
) -> Axes:
    """A line for each method, with its own colour and marker. The figure gets one legend."""
    for method, colour, marker in zip(methods, cycle(PALETTE), cycle("osD^v<>P*Xh"), strict=False):
        rows, face = table[table["method"] == method], "none" if hollow else colour
        ax.plot(rows[x], rows[y], color=colour, marker=marker, ms=size, mfc=face, label=method)
    ax.set(xlabel=x, ylabel=y)
    if not ax.figure.legends:
        ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return ax


def intervals(table: pd.DataFrame, value: str, ax: Axes, mark: float | None = None) -> Axes:
    """Draw each row's ``value`` and its range from ``low`` to ``high``, with a line at ``mark``."""
    rows = np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], color=PALETTE[0])
    ax.plot(table[value], rows, "o", color=PALETTE[0])
    if mark is not None:
        ax.axvline(mark, color="grey", linestyle="--", linewidth=1)
    ax.set(yticks=rows, yticklabels=table.index, ylim=(len(table) - 0.5, -0.5), xlabel=value)
    return ax


def shaded(table: pd.DataFrame, ax: Axes) -> Axes:
    """Shade a table of scores between 0 and 1, and write them in as percentages."""
    _squares(table, ax, 8, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    _write(table.map(lambda score: f"{100 * score:.0f}"), table, ax, 7)
    return ax


def precision_recall(predictions: pd.DataFrame, ax: Axes, title: str = "") -> Axes:
    """One class-against-the-rest curve for each class, with its area (average precision)."""
    learnt = [code for code in sorted(set(predictions["truth"])) if f"p({code})" in predictions]
    for i, code in enumerate(learnt):
        truth, score = predictions["truth"] == code, predictions[f"p({code})"]
        precision, recall, _ = precision_recall_curve(truth, score)
        label = f"{code}: {average_precision_score(truth, score):.2f}"
        ax.step(recall, precision, where="post", label=label, linestyle=["-", "--", "-."][i % 3])
    ax.set(title=title, xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    ax.legend(title="area", loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return ax
