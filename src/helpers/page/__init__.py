"""What a chapter writes on its page besides figures. Text from users is always escaped."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, display
from matplotlib.axes import Axes

from helpers import plots
from helpers.data.catalog import SETS
from helpers.data.cells import Cells
from helpers.page.results import THIS_RUN, Record, Runs, describe

AS_TEXT = "tex2jax_ignore mathjax_ignore"


def say(text: str) -> None:
    """Write a paragraph."""
    display(HTML(f'<p class="{AS_TEXT}">{escape(text)}</p>'))


def table(frame: pd.DataFrame | pd.Series | None, caption: str = "", digits: int = 3) -> None:
    """Write a table, with its index if that is named. An unrecorded table, None, is not."""
    if frame is None:
        return
    frame = pd.DataFrame(frame).rename_axis(columns=None)
    frame = frame.reset_index() if any(frame.index.names) else frame
    with pd.option_context("display.max_colwidth", None):
        html = frame.to_html(index=False, border=0, na_rep="", float_format=f"%.{digits}f")
    title = f"<p><strong>{escape(caption)}</strong></p>" if caption else ""
    display(HTML(f'<div class="cell-table {AS_TEXT}">{title}{html}</div>'))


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
            " rests on them: findings come from the recorded study on real cells."
        )
    elif cells.name in SETS:
        made += f" {SETS[cells.name].credit}."
    if cells.name != "drawn":
        made += f" {' '.join(cells.facts())}"
    if len(cells.skipped):
        made += f" Files left out: {len(cells.skipped):,}."
    kind = "warning" if cells.name == "drawn" else "note"
    title = '<p class="admonition-title">The cells on this page</p>'
    display(HTML(f'<div class="admonition {kind} {AS_TEXT}">{title}<p>{escape(made)}</p></div>'))
    if len(cells.skipped):
        rows = "".join(f"<li>{escape(f'{p}: {why}')}</li>" for p, why in cells.skipped.to_numpy())
        summary = "<summary>The files left out, and why</summary>"
        display(HTML(f'<details class="{AS_TEXT}">{summary}<ul>{rows}</ul></details>'))


def each(
    found: Runs, summarise: Callable[[pd.DataFrame], Any], caption: str, digits: int = 3
) -> None:
    """Write the table that ``summarise`` makes of each run's predictions."""
    for title, predictions in found.items():
        table(summarise(predictions), f"{caption}, {title}", digits)


def summary(
    record: Record, name: str, found: Runs, summarise: Callable[[pd.DataFrame], Any], caption: str
) -> None:
    """As :func:`each`, and offer this run's table for recording."""
    if THIS_RUN in found:
        record.keep(name, summarise(found[THIS_RUN]))
    each(found, summarise, caption)


def joined(*experiments: Runs) -> Runs:
    """The predictions of several experiments as one, for each run that has them all."""
    shared = [title for title in experiments[0] if all(title in runs for runs in experiments)]
    return {title: pd.concat(runs[title] for runs in experiments) for title in shared}


def panels(found: Runs, **layout: Any) -> list[tuple[Axes, pd.DataFrame]]:
    """Start a figure with a titled panel for each run's table."""
    axes = plots.panels(len(found), **layout)
    for ax, title in zip(axes, found, strict=True):
        ax.set_title(title.replace(" (", "\n").removesuffix(")"))
    return list(zip(axes, found.values(), strict=True))


def side_by_side(record: Record, rows: Iterable[tuple[str, str, float]]) -> None:
    """Set each (measure, the paper's figure, this run's value) beside the recorded value."""
    here = pd.DataFrame(rows, columns=["measure", "paper", "value"]).set_index("measure")
    recorded = record.recorded("measures", ["measure"])
    record.keep("measures", here)
    study = pd.Series(float("nan"), here.index) if recorded is None else recorded["value"]
    shown = here.rename(columns={"value": "this run"})
    shown.insert(1, "recorded study", study)
    table(shown)
    cells = record.cells
    here_from = describe(cells.name, len(cells), len(cells.classes))
    say(f"Recorded study: {record.source()}. This run: {here_from}.")


def both(record: Record, name: str, frame: pd.DataFrame, caption: str, digits: int = 3) -> None:
    """Write this run's table and, under it, the recorded study's."""
    table(record.keep(name, frame), f"{caption}, this run", digits)
    for study in record.studies:
        table(study.recorded(name), f"{caption}, recorded study ({study.source()})", digits)


def across(record: Record, name: str, column: pd.Series, caption: str, digits: int = 3) -> None:
    """Write one table, with a column for this run and one for each recorded study."""
    columns = {"this run": record.keep(name, column)}
    for study in record.studies:
        if (found := study.recorded(name, [column.index.name])) is not None:
            columns[f"recorded: {study.source()}"] = found[column.name]
    table(pd.concat(columns, axis=1, sort=False), caption, digits)


def runs(
    record: Record, name: str, frame: pd.DataFrame, **layout: Any
) -> list[tuple[Axes, pd.DataFrame]]:
    """Start a figure with a titled panel for this run's table and each recorded study's."""
    index = [level for level in frame.index.names if level] or None
    tables = {"this run": record.keep(name, frame)}
    for study in record.studies:
        if (found := study.recorded(name, index)) is not None:
            tables[f"recorded study ({study.source()})"] = found
    return panels(tables, **layout)


def confusions(record: Record, tables: dict[str, pd.DataFrame], columns: int = 2) -> None:
    """Draw this run's confusion matrices and, after them, the recorded study's."""
    record.keep("confusions", pd.concat(tables, names=["model"]))
    recorded = record.recorded("confusions", ["model", "truth"])
    if recorded is not None:
        tables = {f"{name}\nthis run": counts for name, counts in tables.items()} | {
            f"{name}\nrecorded study": counts.droplevel("model")
            for name, counts in recorded.groupby("model", sort=False)
        }
    plots.confusions(tables, columns)
