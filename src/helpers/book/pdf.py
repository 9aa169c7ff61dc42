"""Print the rendered site as one PDF, with Chrome or Chromium."""

import os
import shutil
import subprocess
import tempfile
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup

from helpers.errors import UserError
from helpers.storage import atomic

BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
ON_SCREEN_ONLY = "script, picture source, .enlarged, .headerlink, a[download], details.hide"


def find_browser() -> str:
    if program := next(filter(None, map(shutil.which, BROWSERS)), None):
        return program
    raise UserError("A PDF needs Chrome or Chromium, and neither is installed.")


def write(html: Path, browser: str) -> Path:
    """Print the site in the folder ``html``, and return the file, which lies beside that."""
    target = html.with_name("marrowbook.pdf")
    with tempfile.TemporaryDirectory() as folder, atomic(target) as scratch:
        whole = Path(folder, "book.html")
        whole.write_text(one_page(html), encoding="utf-8")
        options = ["--headless", "--no-pdf-header-footer", "--generate-pdf-document-outline"]
        options += [f"--user-data-dir={folder}", f"--print-to-pdf={scratch}"]
        options += ["--no-sandbox"] * (os.geteuid() == 0)  # without which root cannot start it
        done = subprocess.run([browser, *options, whole.as_uri()], capture_output=True, text=True)
        if not scratch.exists():
            raise UserError(f"The site is built, but {browser} printed no PDF.\n{done.stderr}")
    return target


def one_page(html: Path) -> str:
    """All pages in their order, with the links between them kept."""
    start: Any = BeautifulSoup((html / "index.html").read_bytes(), "html.parser").meta
    address, pages = (html / start["content"].partition("url=")[2]).as_uri(), {}
    while address:
        page: Any = BeautifulSoup(Path.from_uri(address).read_bytes(), "html.parser")
        for element in page.select("[href], [src]"):
            name = "href" if element.has_attr("href") else "src"
            element[name] = urljoin(address, element[name])
        pages[address] = page
        address = (page.select_one("link[rel=next]") or {}).get("href")
    places = {address: f"page-{i}" for i, address in enumerate(pages)}
    front, *rest = (_printed(pages[address], places[address], places) for address in pages)
    contents = "".join(
        f'<li><a href="#{places[address]}">{escape(pages[address].article.h1.text)}</a></li>'
        for address in list(pages)[1:]
    )
    styles = "".join(map(str, page.select("link[rel=stylesheet]")))
    body = "".join([front, f"<article><h1>Contents</h1><ul>{contents}</ul></article>", *rest])
    head = f'<meta charset="utf-8"><title>marrowbook</title>{styles}'
    return f'<!doctype html><html data-theme="light">{head}<div class="bd-content pdf">{body}</div>'


def _printed(page: Any, place: str, places: dict[str, str]) -> str:
    article = page.article
    for element in article.select(ON_SCREEN_ONLY):
        element.extract()
    for widget in article.select("cell-widget"):
        widget.name, widget.attrs, widget.string = "em", {}, "This part is on the site only."
    for fold in article.select("details"):
        if fold.summary and fold.summary.text == "This run":
            fold.extract()
        fold["open"] = ""
    for element in article.select("[id]"):
        element["id"] = f"{place}-{element['id']}"
    for link in article.select("a[href^='file:']"):
        address, _, anchor = link.attrs.pop("href").partition("#")
        if address in places:
            link["href"] = f"#{places[address]}{f'-{anchor}' * bool(anchor)}"
    article["id"] = place
    return str(article)
