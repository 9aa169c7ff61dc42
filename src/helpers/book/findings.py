"""A Sphinx role with which a page that runs no code quotes the recorded study.

``{study}`02-esn: forest, accuracy: .2f``` gives that measure of that chapter, in that format.
"""

import csv
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxRole


class StudyRole(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        chapter, measure, layout = self.text.split(": ")
        path = Path(self.env.srcdir, "book", "results", chapter, "measures.csv")
        rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
        value = {row["measure"]: row["value"] for row in rows}[measure]
        return [nodes.Text(format(float(value), layout))], []


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_role("study", StudyRole())
    return {"parallel_read_safe": True}
