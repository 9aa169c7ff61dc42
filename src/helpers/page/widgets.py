"""What a reader can touch. Each carries its data and script, and needs no kernel or network."""

import json
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers import metrics
from helpers.book.marks import sentence
from helpers.data.cells import Cells
from helpers.page.text import embedded, write
from helpers.plots import class_name
from helpers.study import Runs

STEP = 5  # degrees, from one position of the slider to the next


def turning(
    views: np.ndarray, states: np.ndarray, readouts: np.ndarray, classes: np.ndarray
) -> None:
    """A slider that turns a cell before a reservoir. The arrays have a row for each degree."""
    grey = (views - np.nanmin(views)) / max(np.nanmax(views) - np.nanmin(views), 1e-9)
    grey = (255 * np.nan_to_num(grey, nan=1)).astype(np.uint8)
    so_far = np.cumsum(readouts, axis=0) / np.arange(1, len(readouts) + 1)[:, None]
    _show(
        "turning",
        step=STEP,
        views=[embedded(view, "png") for view in grey[::STEP]],
        states=states[::STEP, :48].astype(float).round(2).tolist(),
        now=readouts[::STEP].astype(float).round(2).tolist(),
        mean=so_far[::STEP].astype(float).round(2).tolist(),
        classes=list(map(str, classes)),
    )


def browse(cells: Cells, predictions: pd.DataFrame, crop: float = 1.0, each: int = 4) -> None:
    """One method's confusion matrix, in which a click on a square shows ``each`` of its cells."""
    counts = metrics.confusion(predictions, cells.classes)
    examples = predictions.sample(frac=1, random_state=0).groupby(["truth", "predicted"]).head(each)
    pictured = examples.assign(image=_pictures(cells, examples, crop, 96))
    images = pictured.groupby(["truth", "predicted"])["image"].agg(list)
    _show(
        "browse",
        codes=list(counts.index),
        names=[class_name(cells, code) for code in counts.index],
        counts=counts.to_numpy().tolist(),
        images=[[images.get((true, named), []) for named in counts] for true in counts.index],
    )


def quiz(cells: Cells, predictions: pd.DataFrame, crop: float = 1.0, questions: int = 12) -> None:
    """Let the reader name held-out cells, of all classes in turn, against one method's answers."""
    shuffled = predictions.sample(frac=1, random_state=0)
    turn = shuffled.groupby("truth").cumcount().sort_values(kind="stable")
    asked = shuffled.loc[turn.index[:questions]].sample(frac=1, random_state=0)
    places = pd.Index(cells.classes)
    _show(
        "quiz",
        names=[class_name(cells, code) for code in cells.classes],
        images=_pictures(cells, asked, crop, 224),
        truth=places.get_indexer(asked["truth"]).tolist(),
        rival=places.get_indexer(asked["predicted"]).tolist(),
    )


def referral(found: Runs) -> None:
    """A slider over each run's table from :func:`helpers.metrics.referral`."""
    _show("referral", runs={sentence(title): run.to_dict("list") for title, run in found.items()})


def _pictures(cells: Cells, rows: pd.DataFrame, crop: float, size: int) -> list[str]:
    chosen = cells[pd.Index(cells.ids).get_indexer(rows["id"])]
    return [embedded(image) for image in chosen.images(size, crop)]


def _show(kind: str, **content: Any) -> None:
    idle = "This part needs JavaScript. In a notebook, run its cell."
    attributes = f'kind="{kind}" content="{escape(json.dumps(content))}"'
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    write(f"<cell-widget {attributes}>{idle}</cell-widget><script>{script}</script>")
