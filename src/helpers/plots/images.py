"""Figures that show cells."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from helpers.data.cells import Cells
from helpers.plots.charts import DASHES
from helpers.plots.sheet import PHONE, WIDTH, key, panels

if TYPE_CHECKING:
    from helpers.segmentation import Segmentation

LARGEST = 1.7  # inches for a picture


def pictures(
    images: Sequence[np.ndarray],
    titles: Sequence[str] = (),
    columns: int = 8,
    cmap: str = "gray",
    wrap: bool = True,
) -> list[Axes]:
    """Show images in a grid, with a title over each of the first ``len(titles)``.

    On a phone a long row breaks in two. Turn ``wrap`` off where rows and columns mean something.
    """
    columns = min(columns, len(images))
    phone = -(-columns // 2) if wrap and columns > 4 else columns
    side = min(WIDTH / columns, PHONE / phone, LARGEST)
    titles = ["\n".join(fill(line, int(side * 16)) for line in t.split("\n")) for t in titles]
    lines = max((title.count("\n") + 1 for title in titles), default=0)
    tallest = max(np.divide(*np.shape(image)[:2]) for image in images)
    height = 0.15 * lines * len(titles) / len(images) + 0.08
    axes = panels(len(images), columns, height, phone, tallest, LARGEST / min(tallest, 1))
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
    return pictures(stacks, [class_name(cells, code) for code in cells.classes], columns)


def class_name(cells: Cells, code: str) -> str:
    """A class's readable name with its code."""
    return f"{cells.names[code]} ({code})" if code in cells.names else code


def outline(ax: Axes, nucleus: np.ndarray, cell: np.ndarray) -> Axes:
    """Draw the edge of a nucleus in yellow, and that of its cell in black."""
    for mask, colour in ((cell, "black"), (nucleus, "#ffe44d")):
        if 0 < mask.sum() < mask.size:
            ax.contour(mask, [0.5], colors=colour, linewidths=1)
    return ax


def paint(ax: Axes, found: "Segmentation", shares: Mapping[str, float]) -> Axes:
    """Colour a cell's nucleus, cytoplasm and rim ("cell") by their shares, from 0 to 1."""
    values = [shares["nucleus"], shares["cytoplasm"]]
    painted = np.select([found.nucleus, found.cell], values, np.nan)
    ax.imshow(painted, cmap="viridis", vmin=0, vmax=1)
    ax.contour(found.cell, [0.5], colors=[colormaps["viridis"](shares["cell"])], linewidths=3)
    ax.contour(found.nucleus, [0.5], colors="white", linewidths=0.7)
    return ax


def reservoir(
    views: np.ndarray, states: np.ndarray, readouts: np.ndarray, classes: Sequence[str]
) -> list[Axes]:
    """What an echo state network sees, holds and answers at each of 360 angles."""
    angles = range(0, 360, 45)
    top, middle, bottom = axes = panels(3, columns=1, height=1.0, aspect=0.08, sharex=True)
    top.imshow(np.hstack(list(views[angles])), cmap="gray", extent=(-22.5, 337.5, 0, 45))
    top.set_axis_off()
    middle.plot(states[:, :5])
    middle.set_ylabel("state")
    for i, name in enumerate(classes):
        bottom.plot(readouts[:, i], linestyle=DASHES[i % len(DASHES)], label=name)
    bottom.set(xlabel="angle in degrees", ylabel="readout", xticks=angles, xlim=(-22.5, 360))
    key(bottom, bottom.lines)
    return axes
