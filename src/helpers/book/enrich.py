"""A Sphinx extension that turns the chapters' plain Markdown into MyST as the site is rendered.

So the notebooks stay readable in any viewer. ``book/developing.md`` lists the conventions.
"""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any
from urllib.parse import unquote

from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file
from sphinx.application import Sphinx
from sphinx.config import Config

from helpers.book import findings
from helpers.book.chapters import is_solution, read_notebook
from helpers.book.outputs import Outputs, slim
from helpers.book.site import LINES_A_CELL

Cell = dict[str, Any]
EXERCISE = re.compile(r"\*\*Exercise[ \d.]*\*\*\s*")
FIGURE = re.compile(r"\*\*Figure\.?\*\*\s*")
WARNING = re.compile(r"^> \*\*Warning\.?\*\*\s*(.*(?:\n>.*)*)", re.M)
_CODE_OR_LINK = re.compile(
    r"(?s:```.*?```)|`[^`]*`"
    r"|(?P<open>\()?\[(?P<text>[^][]*)\]\((?P<target>[^()\s]+)(?P<title> \"[^\"]*\")?\)(?(open)\))"
    r"|(?P<tag><img [^>]*src=\")(?P<source>[^\"]+)"
)
# What hides a solution in Colab, and its prose in any viewer.
_FOLDING = re.compile(r"\A# @title .*|</?details>|<summary>.*</summary>")
_ENTRIES = re.compile(r"(?:^### .*\n(?:(?!#).*\n)*)+", re.M)


class Links:
    """What the links of a page in ``folder`` stand for."""

    def __init__(self, root: Path, folder: str) -> None:
        self.folder, self.book = root / folder, root / "book"
        glossary = "".join(path.read_text("utf-8") for path in self.book.glob("glossary.md"))
        self.terms = {t.replace(" ", "-"): t for t in re.findall(r"^### (.*)", glossary, re.M)}
        self.works = {
            prefix + entry.fields[field]: key
            for path in self.book.glob("*.bib")
            for key, entry in parse_file(str(path)).entries.items()
            for field, prefix in (
                ("doi", "https://doi.org/"),
                ("eprint", "https://arxiv.org/abs/"),
                ("url", ""),
            )
            if field in entry.fields
        }

    def enrich(self, text: str, attachments: dict[str, dict[str, str]] | None = None) -> str:
        """Give terms, citations and recorded numbers their roles, and mend the paths of files."""

        def replaced(found: re.Match[str]) -> str:
            if found["tag"]:
                return found["tag"] + self._place(found["source"], attachments or {})
            if not found["target"]:
                return found[0]
            text, target, title = found["text"], found["target"], found["title"] or ""
            if target in self.works and re.search(r"\d{4}\)?$", text):
                return f"{{cite:{'p' if found['open'] else 't'}}}`{self.works[target]}`"
            page, _, anchor = target.partition("#")
            if request := findings.request(target, title):
                link = f"{{study}}`{request}`"
            elif anchor in self.terms and self._is_glossary(page):
                link = f"{{term}}`{text} <{self.terms[anchor]}>`"
            else:
                link = f"[{text}]({self._place(target, attachments or {})}{title})"
            return f"({link})" if found["open"] else link

        return _CODE_OR_LINK.sub(replaced, text)

    def _is_glossary(self, page: str) -> bool:
        return page.endswith("glossary.md") or (not page and self.folder == self.book)

    def _place(self, target: str, attachments: dict[str, dict[str, str]]) -> str:
        """The target as seen from ``book/``, where the executed chapters lie."""
        if pasted := attachments.get(unquote(target.removeprefix("attachment:"))):
            kind, content = next(iter(pasted.items()))
            return f"data:{kind};base64,{''.join(content).replace('\n', '')}"
        file = unquote(target.partition("#")[0])
        if re.match(r"\w+:|/|$", file) or file.endswith(".ipynb"):
            return target
        return Path(os.path.relpath(self.folder / target, self.book)).as_posix()


def chapter(notebook: dict[str, Any], links: Links, name: str, html: Path) -> None:
    """Enrich a notebook in place, for the site in the folder ``html``."""
    cells = notebook["cells"]
    for number, (before, cell) in enumerate(zip([None, *cells], cells, strict=False), 1):
        cell["source"], cell["metadata"]["number"] = "".join(cell["source"]), number
        if cell["cell_type"] != "markdown":
            continue
        text = links.enrich(cell["source"], cell.pop("attachments", None))
        cell["source"] = WARNING.sub(_warning, text)
        if FIGURE.match(text) and before and before["cell_type"] == "code":
            caption, _, cell["source"] = FIGURE.sub("", cell["source"], 1).partition("\n\n")
            before["metadata"].setdefault("mystnb", {})["figure"] = {"caption": caption}
    outputs = Outputs(html, name)
    for cell in cells:
        outputs.enrich(cell)
    notebook["cells"] = list(_with_exercises(cells, name))
    places = [cell["metadata"]["number"] * LINES_A_CELL for cell in notebook["cells"]]
    notebook["metadata"]["source_map"] = places


def _warning(found: re.Match[str]) -> str:
    return f"```{{warning}}\n{re.sub(r'(?m)^> ?', '', found[1])}\n```"


def _with_exercises(cells: list[Cell], name: str) -> Iterator[Cell]:
    """Number the exercises, and fold the solution cells after each into a drop-down."""
    label = None
    for solved, group in groupby(cells, is_solution):
        some = list(group)
        for cell in some:
            if solved:
                cell["metadata"].pop("jupyter", None)
                cell["source"] = _FOLDING.sub("", cell["source"]).strip()
            elif cell["cell_type"] == "markdown" and (start := EXERCISE.match(cell["source"])):
                label, task = f"{name}-{cell['metadata']['number']}", cell["source"][start.end() :]
                cell["source"] = f"````{{exercise}}\n:label: {label}\n{task}\n````"
        if solved and label:
            beside = {"number": some[0]["metadata"]["number"]}
            opening = f"```{{solution-start}} {label}\n:class: dropdown\n```"
            some.insert(0, new_markdown_cell(opening, metadata=beside))
            some.append(new_markdown_cell("```{solution-end}\n```", metadata=beside))
            label = None
        yield from some


def glossary(text: str, links: Links) -> str:
    """Make each run of third-level headings, with their paragraphs, a glossary."""

    def entries(found: re.Match[str]) -> str:
        parts = (entry.partition("\n") for entry in found[0].split("### ")[1:])
        terms = (f"{term}\n{indent(meaning.strip(), '  ')}\n" for term, _, meaning in parts)
        return f"```{{glossary}}\n{'\n'.join(terms)}```\n\n"

    return _ENTRIES.sub(entries, links.enrich(text))


def _into_chapters(text: str, book: Path) -> str:
    """A link to a heading that a chapter's page lacks, as when it has not run, leads to its top."""

    def mended(link: re.Match[str]) -> str:
        pages = (read_notebook(path) for path in book.glob(link[1]))
        prose = "\n".join(cell.source for page in pages for cell in page.cells)
        anchors = map(default_slugify, re.findall(r"^#{1,3} (.*)", prose, re.M))
        return link[0] if link[2] in anchors else f"]({link[1]})"

    return re.sub(r"\]\(([\w-]+\.ipynb)#([\w-]+)\)", mended, text)


def _read(app: Sphinx, page: str, source: list[str]) -> None:
    root = Path(app.srcdir)
    source[0] = _into_chapters(source[0], root / "book")
    if page == "book/glossary":
        source[0] = glossary(source[0], Links(root, "book"))
    elif str(app.env.doc2path(page)).endswith(".ipynb"):
        notebook = json.loads(source[0])
        chapter(notebook, Links(root, "notebooks"), Path(page).name, Path(app.outdir))
        source[0] = json.dumps(notebook)


def _configure(app: Sphinx, config: Config) -> None:
    """An image tag finds its file as an image link does, and a heading may skip a level."""
    config.myst_enable_extensions = [*config.myst_enable_extensions, "html_image"]
    config.suppress_warnings = [*config.suppress_warnings, "myst.header"]


def _finish(app: Sphinx, error: Exception | None) -> None:
    for notebook in Path(app.outdir).glob("_sources/**/*.ipynb"):
        slim(notebook)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _configure)
    app.connect("source-read", _read)
    app.connect("build-finished", _finish)
    return {"parallel_read_safe": True}
