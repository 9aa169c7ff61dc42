"""Number a chapter's tables and figures as the site is rendered, and export each as a file."""

import json
import re
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

from helpers.book.marks import EXPORT, FOR_THE_SITE, NUMBER, folded
from helpers.spreadsheet import ENCODING

FOLDER = "exports"
PHONE = "(max-width: 640px)"
_CAPTION = re.compile(r"^\*\*Table\.?\*\* (.*)", re.M)


class Outputs:
    """The tables and figures of the chapter called ``name``, in the site at ``html``."""

    def __init__(self, html: Path, name: str) -> None:
        self.folder = html / FOLDER / name
        self.chapter = f"{int(found[0])}." if (found := re.match(r"\d+", name)) else ""
        self.tables, self.figures = count(1), count(1)

    def enrich(self, cell: dict[str, Any]) -> None:
        """Take the cells in their order."""
        if cell["cell_type"] == "markdown":
            cell["source"] = _CAPTION.sub(self._caption, cell["source"])
        drawn = [out for out in cell.get("outputs", []) if "wide" in _about(out)]
        if drawn:
            alt = cell["metadata"].get("mystnb", {}).get("image", {}).get("alt", "")
            drawn[0]["data"] = {"text/html": self._figure([*map(_about, drawn)], alt)}
            cell["outputs"] = [o for o in cell["outputs"] if not any(o is d for d in drawn[1:])]
        for output in cell.get("outputs", []):
            if runs := _about(output).get("tables"):
                html = "".join(output["data"]["text/html"])
                output["data"] = {"text/html": self._table(html, runs)}

    def _caption(self, found: re.Match[str]) -> str:
        number = f"Table {self.chapter}{next(self.tables)}"
        return f"```{{container}} table-caption\n**{number}** {found[1]}\n```"

    def _table(self, html: str, runs: list[tuple[str, str]]) -> str:
        number = f"{self.chapter}{next(self.tables)}"
        for run, values in runs:
            file = self._export(f"table-{number}", run, "csv", values, ENCODING)
            html = html.replace(EXPORT, f' <a href="{file}" download>CSV</a>', 1)
        return html.replace(NUMBER, f"<strong>Table {number}</strong> ")

    def _figure(self, runs: list[dict[str, Any]], alt: str) -> str:
        """One figure for the page. On a phone it is the narrow one, and a click enlarges it."""
        name, parts = f"figure-{self.chapter}{next(self.figures)}", []
        for i, about in enumerate(runs):
            run = about["run"] or (str(i + 1) if i else "")
            wide, phone = self._export(name, run, "svg", about["wide"]), ""
            if "narrow" in about:
                narrow = self._export(f"phone/{name}", run, "svg", about["narrow"])
                phone = f'<source media="{PHONE}" srcset="{narrow}">'
            image, large = f'<img src="{wide}" alt="{escape(alt)}">', f"{name}-{i}"
            html = (
                f'<button class="enlarge" popovertarget="{large}" title="Enlarge">'
                f"<picture>{phone}{image}</picture></button>"
                f'<div class="enlarged" id="{large}" popover><p>'
                f'<button popovertarget="{large}">Close</button> '
                f'<a href="{wide}" download>SVG</a></p>{image}</div>'
            )
            parts.append(folded(run, html) if about["folded"] else html)
        return "".join(parts)

    def _export(self, name: str, run: str, kind: str, text: str, encoding: str = "utf-8") -> str:
        """Write the file, and return its address as seen from a chapter."""
        file = "-".join([name, *re.findall(r"[a-z0-9]+", run.lower().replace(",", ""))])
        path = self.folder / f"{file}.{kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding, errors="replace", newline="")
        return f"../{FOLDER}/{self.folder.name}/{file}.{kind}"


def slim(notebook: Path) -> None:
    """Take out of a notebook that readers download what only the site needs."""
    content = json.loads(notebook.read_bytes())
    for cell in content["cells"]:
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop(FOR_THE_SITE, None)
    notebook.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _about(output: dict[str, Any]) -> dict[str, Any]:
    return output.get("metadata", {}).get(FOR_THE_SITE, {})
