"""A card for each class of cell: examples, what to look for, and what it is mistaken for."""

import re
from html import escape

import numpy as np
import pandas as pd

from helpers import metrics
from helpers.data.cells import Cells
from helpers.page.text import embedded, write
from helpers.plots import class_name
from helpers.storage import shipped_book

CARDS = "display:grid;grid-template-columns:repeat(auto-fill,minmax(18rem,1fr));gap:0 1.5rem"


def descriptions() -> dict[str, str]:
    """The glossary's text for each cell type, without its links."""
    glossary = (shipped_book() / "book" / "glossary.md").read_text(encoding="utf-8")
    types = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", glossary.partition("## Cell types")[2])
    return dict(re.findall(r"^### ([^\n]*)\n\n(.*?)\n\n", types, re.S | re.M))


def atlas(cells: Cells, predictions: pd.DataFrame, crop: float = 1.0, each: int = 4) -> None:
    """Show ``each`` random cells of every class, and one method's commonest mistakes on it."""
    texts, counts, cards = descriptions(), metrics.confusion(predictions, cells.classes), []
    for code in cells.classes:
        name, images = class_name(cells, code), cells.select([code]).sample(each).images(160, crop)
        strip = np.hstack(
            [np.pad(i, [(0, 0), (0, 4), (0, 0)], constant_values=255) for i in images]
        )
        mistakes = counts.loc[code].drop(code).loc[lambda row: row > 0].nlargest(2)
        taken = [f"{count} for {class_name(cells, other)}" for other, count in mistakes.items()]
        tested = f"Of {counts.loc[code].sum()} tested, the model took {' and '.join(taken)}."
        kind = cells.names.get(code, code).lower().replace("_", " ")
        cards.append(
            f'<div><p style="margin-bottom:.3rem"><strong>{escape(name)}</strong></p>'
            f'<img src="{embedded(strip)}" alt="Examples of the class {escape(name)}" '
            f'style="width:{100 * len(images) / each:.0f}%">'
            f"<p>{escape(texts.get(kind, ''))} "
            f"<em>{escape(tested) * bool(taken)}</em></p></div>"
        )
    write(f'<div class="atlas" style="{CARDS}">{"".join(cards)}</div>')
