"""Paragraphs and notes, and the pieces of HTML that all outputs share."""

import base64
import io
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from IPython.display import display
from PIL import Image

from helpers.book.marks import FOR_THE_SITE, folded
from helpers.data.catalog import SETS
from helpers.data.cells import Cells
from helpers.study import describe


def write(html: str, **for_the_site: Any) -> None:
    """Show HTML, in which no viewer is to look for formulas."""
    data = {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'}
    display(data, metadata={FOR_THE_SITE: for_the_site}, raw=True)


def embedded(image: np.ndarray, kind: str = "jpeg") -> str:
    """An image as an address that holds it."""
    Image.fromarray(image).save(file := io.BytesIO(), kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def say(text: str) -> None:
    """Write a paragraph."""
    write(f"<p>{escape(text)}</p>")


def check[T](test: Callable[[T], None], answer: T) -> None:
    """Run an exercise's test on the reader's function. A stub is no error, and a wrong one is."""
    try:
        test(answer)
    except NotImplementedError:
        say("Write the function above, run its cell, and then this one.")
    else:
        say("The check passed.")


def banner(cells: Cells, profile: str) -> None:
    """Say which cells and profile made this page, what was read, and what was left out."""
    made = f"This run: {describe(cells.name, len(cells), len(cells.classes))}, profile {profile}."
    if cells.name == "drawn":
        made += (
            " These cells are drawn by a program. They show how the methods work, and no finding"
            " rests on them: findings come from the recorded study on real cells, which is shown"
            " first. This run is a click away, and supplies the pictures of cells."
        )
    elif cells.name in SETS:
        made += f" {SETS[cells.name].credit}."
    if cells.name != "drawn":
        made += f" {' '.join(cells.facts())}"
    if len(cells.skipped):
        made += f" Files left out: {len(cells.skipped):,}."
    kind = "warning" if cells.name == "drawn" else "note"
    title = '<p class="admonition-title">The cells on this page</p>'
    write(f'<div class="admonition {kind}">{title}<p>{escape(made)}</p></div>')
    if len(cells.skipped):
        rows = "".join(f"<li>{escape(f'{p}: {why}')}</li>" for p, why in cells.skipped.to_numpy())
        write(folded("The files left out, and why", f"<ul>{rows}</ul>"))
