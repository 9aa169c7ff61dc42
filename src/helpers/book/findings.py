"""A Sphinx role with which prose quotes the recorded study.

``{study}`02-esn: forest, accuracy: .2f``` gives that measure of that study, in that format.
``{study}`04-siamese/scores: triplet, accuracy: .0%``` gives a cell of another of its tables, named
by the first values of its row and then its column.

A notebook writes the number as a link to its table, which the site turns into that role:
``[59%](../book/results/04-siamese/scores.csv "triplet, accuracy: .0%")``.
"""

import csv
import re
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxRole

from helpers.book.chapters import find_root, read_notebook

ROLE = re.compile(r"\{study\}`(.*?)`")
_NUMBER = re.compile(r'\[[^][]*\]\((\S+)( "[^"]*")\)')
_FINDINGS = re.compile(r"(?<=## Findings\n).*?(?=\n## )", re.S)


def request(target: str, title: str) -> str | None:
    """What the role is asked for, if a link with this target and title quotes the study."""
    table = re.fullmatch(r"\.\./book/results/(.+?)(/measures)?\.csv", target)
    return f"{table[1]}: {title[2:-1]}" if table and ": " in title else None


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


def outdated(root: Path) -> dict[Path, str]:
    """The right text of each notebook, and of the README, whose numbers are not the record's."""

    def number(link: re.Match[str]) -> str:
        asked = request(*link.groups())
        return f"[{quote(root, asked)}]({link[1]}{link[2]})" if asked else link[0]

    texts = {}
    for path in root.glob("notebooks/*.ipynb"):
        notebook = read_notebook(path)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _NUMBER.sub(number, cell.source)
        if notebook != read_notebook(path):
            texts[path] = f"{nbformat.writes(notebook)}\n"
    for path in root.glob("README.md"):
        readme, front = (page.read_text("utf-8") for page in (path, root / "book" / "index.md"))
        filled = ROLE.sub(lambda role: quote(root, role[1]), "".join(_FINDINGS.findall(front)))
        unlinked = re.sub(r"\[(.*?)\]\(\d.*?\)", r"\1", filled).replace("](", "](book/")
        if (text := _FINDINGS.sub(lambda _, new=unlinked: new, readme)) != readme:  # type: ignore[misc]
            texts[path] = text
    return texts


class StudyRole(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.Text(quote(Path(self.env.srcdir), self.text))], []


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_role("study", StudyRole())
    return {"parallel_read_safe": True}


if __name__ == "__main__":
    for file, content in outdated(find_root(Path.cwd())).items():
        file.write_text(content, encoding="utf-8")
        print(f"Updated {file.name}")
