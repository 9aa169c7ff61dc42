"""How a figure reaches the page. Importing this in a notebook takes over the showing of figures."""

import base64
import io
import os
from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers import plots
from helpers.book.marks import FOR_THE_SITE, VECTORS, folded, sentence
from helpers.study import Runs

PIXELS_AN_INCH = 96
SVG = {"format": "svg", "dpi": 120, "metadata": {"Date": None}}  # the dpi is that of its pictures
_FOLDED: WeakSet[Figure] = WeakSet()


def figures(found: Runs) -> Iterator[pd.DataFrame]:
    """Yield each run's table. The figures that are drawn meanwhile get that run's title."""
    for i, (title, run) in enumerate(found.items()):
        before = set(plt.get_fignums())
        yield run
        for figure in map(plt.figure, set(plt.get_fignums()) - before):
            figure.suptitle(sentence(title), size=9, color="#555", wrap=True)
            if i:
                _FOLDED.add(figure)


def panels(found: Runs, height: float = 3.0) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """As :func:`figures`, and start a figure of one panel for each run."""
    for run in figures(found):
        yield plots.panels(height=height)[0], run


def show(figure: Figure) -> None:
    """Show a figure sharply, or fold it away if it is not of the leading run."""
    png = base64.b64encode(_saved(figure, format="png", dpi=170)).decode()
    width = round(figure.get_figwidth() * PIXELS_AN_INCH)
    data, about = {"image/png": png}, {}
    if figure in _FOLDED:
        image = f'<img src="data:image/png;base64,{png}" width="{width}" alt="">'
        data = {"text/html": folded(figure.get_suptitle(), image)}
    if os.environ.get(VECTORS):
        about = {"run": figure.get_suptitle(), "folded": figure in _FOLDED}
        layout = figure.get_layout_engine()
        figure.set_layout_engine("none")  # it has just been laid out
        about["wide"] = _saved(figure, **SVG).decode()
        figure.set_layout_engine(layout)
        if isinstance(figure, plots.Sheet):
            figure.narrow()
            about["narrow"] = _saved(figure, **SVG).decode()
    display(data, metadata={"image/png": {"width": width}, FOR_THE_SITE: about}, raw=True)


def _saved(figure: Figure, **options: Any) -> bytes:
    figure.savefig(file := io.BytesIO(), **options)
    return file.getvalue()


if shell := get_ipython():
    shell.display_formatter.ipython_display_formatter.for_type(Figure, show)
