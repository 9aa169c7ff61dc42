"""A Sphinx role with which prose quotes the recorded study.

``{study}`02-esn: forest, accuracy: .2f``` gives that measure of that study, in that format.
``{study}`04-siamese/scores: triplet, accuracy: .0%``` gives a cell of another of its tables, named
by the first values of its row and then its column.
"""

import csv
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxRole


def quote(root: Path, request: str) -> str:
    """The text that the role gives for ``request`` in the book at ``root``."""
    place, name, layout = request.split(": ")
    study, _, table = place.partition("/")
    path = root / "book" / "results" / study / f"{table or 'measures'}.csv"
    headings, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    key, _, column = name.rpartition(", ") if table else (name, "", "value")
    [row] = [r for r in rows if key in (", ".join(r[:end]) for end in range(1, len(r)))]
    value = row[headings.index(column)]
    return value if layout == "s" else format(float(value), layout).replace("-", "−")


class StudyRole(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.Text(quote(Path(self.env.srcdir), self.text))], []


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_role("study", StudyRole())
    return {"parallel_read_safe": True}
