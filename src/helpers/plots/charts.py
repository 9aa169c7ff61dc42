"""Lines, points and bars. Series differ in their marks as well as their colours."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from sklearn.metrics import average_precision_score, precision_recall_curve

from helpers.plots.sheet import PALETTE, key

MARKERS, DASHES = "osD^v<>P*Xh", ["-", "--", "-.", ":"]


def _style(i: int, **more: Any) -> dict[str, Any]:
    return {"color": PALETTE[i % len(PALETTE)], "marker": MARKERS[i % len(MARKERS)]} | more


def _series(table: pd.DataFrame, by: str) -> Iterator[tuple[int, Hashable, pd.DataFrame]]:
    for i, (name, part) in enumerate(table.groupby(by, sort=False)):
        yield i, name, part


def curves(
    table: pd.DataFrame | pd.Series,
    x: str,
    y: str,
    ax: Axes,
    by: str = "method",
    spread: str | None = None,
    log: bool = False,
) -> Axes:
    """A line for each value of ``by``, through the mean ``y`` at each ``x``.

    ``spread`` adds bars: one "sd", the "range" of the rows, or their "interval" from ``low`` to
    ``high``. The lines are then moved a little apart, so that no bar hides another.
    """
    table = table.reset_index() if any(table.index.names) else pd.DataFrame(table)
    scale, back = (np.log, np.exp) if log else (np.asarray, np.asarray)
    ticks, count = np.unique(table[x].dropna()), table[by].nunique()
    gap = 0.012 * np.ptp(scale(ticks)) * bool(spread)
    for i, name, part in _series(table, by):
        rows = part.groupby(x)
        means = rows[y].mean()
        places = back(scale(means.index) + gap * (i - (count - 1) / 2))
        style = _style(i, marker="") if len(ticks) > 12 else _style(i)
        ax.plot(places, means, ls=DASHES[i % len(DASHES)], ms=4, label=str(name), **style)
        if spread == "sd":
            ax.vlines(places, means - rows[y].std(), means + rows[y].std(), style["color"])
        elif spread:
            low, high = {"range": (y, y), "interval": ("low", "high")}[spread]
            ax.vlines(places, rows[low].min(), rows[high].max(), style["color"])
    ax.set(xlabel=x, ylabel=y, xscale="log" if log else "linear")
    if len(ticks) <= 12:
        # A tick that would run into the one after it goes unnamed.
        apart = np.diff(scale(ticks), append=np.inf) >= 0.11 * np.ptp(scale(ticks))
        names = [f"{tick:g}" * bool(room) for tick, room in zip(ticks, apart, strict=True)]
        ax.set_xticks(ticks, names)
        ax.minorticks_off()
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    key(ax, named, None if by == "method" else by)
    return ax


def scatter(
    table: pd.DataFrame, x: str, y: str, ax: Axes, hollow: np.ndarray, methods: Sequence[str]
) -> Axes:
    """A mark for each row, shaped by its ``method``, against a logarithmic ``x``."""
    marks = []
    for i, name in enumerate(methods):
        own, style = table["method"] == name, _style(i, ls="", ms=7, label=name)
        marks += ax.plot(table[x][own & ~hollow], table[y][own & ~hollow], **style)
        ax.plot(table[x][own & hollow], table[y][own & hollow], mfc="none", **style)
    ax.set(xlabel=x, ylabel=y, xscale="log")
    decades = np.log10(table[x].agg(["min", "max"]))
    ax.set_xlim(10 ** np.floor(decades["min"] - 0.05), 10 ** np.ceil(decades["max"] + 0.05))
    ax.xaxis.set_major_formatter(lambda n, _: f"{n:g}" if n < 1 else EngFormatter(sep="")(n))
    ax.minorticks_off()
    key(ax, marks)
    return ax


def intervals(
    table: pd.DataFrame, value: str, ax: Axes, mark: float | None = None, by: str | None = None
) -> Axes:
    """Draw each row's ``value`` and its range from ``low`` to ``high``, with a line at ``mark``.

    Rows that share a name lie close together, told apart by ``by``.
    """
    names = table.index.unique()
    series = list(_series(table, by)) if by else [(0, "", table)]
    for i, name, part in series:
        rows = names.get_indexer(part.index) + (i - (len(series) - 1) / 2) / (len(series) + 1)
        ax.hlines(rows, part["low"], part["high"], color=_style(i)["color"])
        ax.plot(part[value], rows, ls="", ms=4, label=str(name), **_style(i))
    if by:
        key(ax, ax.lines)
    if mark is not None:
        ax.axvline(mark, color="grey", linestyle="--", linewidth=1)
    ax.set_yticks(range(len(names)), names, fontsize=8)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=value)
    ax.grid(axis="x", alpha=0.4)
    return ax


def bars(values: pd.Series, ax: Axes) -> Axes:
    """A named bar for each value, with the value at its end."""
    ax.bar_label(ax.barh(range(len(values)), values), padding=2, fontsize=8)
    ax.set_yticks(range(len(values)), values.index, fontsize=8)
    ax.set(xlabel=str(values.name), ylim=(len(values) - 0.5, -0.5), xmargin=0.15)
    return ax


def points(places: np.ndarray, labels: np.ndarray, ax: Axes) -> Axes:
    """A map of cells, with the smallest classes drawn last, so that the others do not hide them."""
    for i, (name, count) in enumerate(pd.Series(labels).value_counts().items()):
        style = _style(i, mec="black", ms=6) if count < 10 else _style(i, mew=0, ms=4.5)
        ax.plot(*places[labels == name].T, ls="", label=str(name), **style)
    ax.set_axis_off()
    key(ax, ax.lines)
    return ax


def precision_recall(predictions: pd.DataFrame, ax: Axes, title: str = "") -> Axes:
    """One class-against-the-rest curve for each class, with its area (average precision)."""
    learnt = [code for code in sorted(set(predictions["truth"])) if f"p({code})" in predictions]
    for i, code in enumerate(learnt):
        truth, score = predictions["truth"] == code, predictions[f"p({code})"]
        precision, recall, _ = precision_recall_curve(truth, score)
        label = f"{code}: {average_precision_score(truth, score):.2f}"
        ax.step(recall, precision, where="post", label=label, linestyle=DASHES[i % len(DASHES)])
    ax.set(title=title, xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    ax.legend(title="area", loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return ax
