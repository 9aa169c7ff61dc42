"""Each kind of figure, drawn once, in one palette that colour-blind readers can tell apart."""

from helpers.plots.charts import bars, curves, intervals, points, precision_recall, scatter
from helpers.plots.images import class_name, gallery, outline, paint, pictures, reservoir
from helpers.plots.sheet import PALETTE, Sheet, panels
from helpers.plots.squares import confusions, p_values, shaded

__all__ = [
    "PALETTE",
    "Sheet",
    "bars",
    "class_name",
    "confusions",
    "curves",
    "gallery",
    "intervals",
    "outline",
    "p_values",
    "paint",
    "panels",
    "pictures",
    "points",
    "precision_recall",
    "reservoir",
    "scatter",
    "shaded",
]
