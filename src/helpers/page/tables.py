"""Tables, each with a caption, and with its values as CSV for the site to export."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import pandas as pd

from helpers.book.marks import EXPORT, NUMBER, folded, sentence
from helpers.page.text import write
from helpers.spreadsheet import as_csv
from helpers.study import THIS_RUN, Record, Runs

Summarise = Callable[[pd.DataFrame], Any]


def table(frame: pd.DataFrame | pd.Series, caption: str = "", digits: int = 3) -> None:
    """Write a table, with its index if that is named."""
    _write({"": frame}, caption, digits)


def each(found: Runs, summarise: Summarise, caption: str, digits: int = 3) -> None:
    """Write the table that ``summarise`` makes of each run's predictions."""
    _write({title: summarise(run) for title, run in found.items()}, caption, digits)


def summary(
    record: Record, name: str, found: Runs, summarise: Summarise, caption: str, digits: int = 3
) -> None:
    """As :func:`each`, and offer this run's table for recording, so that prose can quote it."""
    tables = {title: summarise(run) for title, run in found.items()}
    if THIS_RUN in tables:
        record.keep(name, tables[THIS_RUN])
    _write(tables, caption, digits)


def both(
    record: Record, name: str, frame: pd.DataFrame | None, caption: str, digits: int = 3
) -> None:
    """Write this run's table, if it has one, and the recorded study's."""
    _write(record.tables(name, frame), caption, digits)


def side_by_side(record: Record, rows: Iterable[tuple[str, str, float]]) -> None:
    """Write each (measure, the paper's figure, this run's value), and the recorded values."""
    here = pd.DataFrame(rows, columns=["measure", "paper", "value"]).set_index("measure")
    runs = record.tables("measures", here)
    tables = {title: here.assign(value=run["value"]) for title, run in runs.items()}
    _write(tables, "The paper's figures beside ours", 3)


def _write(tables: Runs, caption: str, digits: int) -> None:
    parts: list[str] = []
    exports = []
    for title, values in tables.items():
        frame = pd.DataFrame(values).rename_axis(columns=None)
        frame = frame.reset_index() if any(frame.index.names) else frame
        with pd.option_context("display.max_colwidth", None):
            html = frame.to_html(index=False, border=0, na_rep="", float_format=f"%.{digits}f")
        html = f'<div class="cell-table" tabindex="0">{html}</div>'
        html += f'<p class="source">{escape(sentence(title)) * (not parts)}{EXPORT}</p>'
        parts.append(folded(title, html) if parts else html)
        exports.append((title, as_csv(frame, "%.6g")))
    if parts:
        heading = f'<p class="table-caption">{NUMBER}{escape(caption)}</p>'
        write(heading + "".join(parts), tables=exports)
