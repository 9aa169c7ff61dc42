"""Open every page of the built site in Chromium, with no network, as a reader would."""

import os
import re
import sys
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import yaml

from helpers.book import pdf
from helpers.storage import cache_home, data_home

ROOT = Path(__file__).parents[2]
SITE = Path(os.environ.get("MARROWBOOK_SITE", ROOT / "_build/html")).resolve()
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]
PATHS = [
    ROOT,
    sys.prefix,
    cache_home(),
    data_home(),
    f"{tempfile.gettempdir()}/",
    Path.home() / "_",
]
FAULTS = {
    "raw formula": r"\\[a-z]{2,}[{(\\ ]|\$\$|\\\(",
    "raw markup": r"\{(glue|study|term|cite)[:\w]*\}|\bnan\b|\]\(\S+\.(md|ipynb)",
    "traceback": r"Traceback \(most|\w+Error: ",
    "log line": r"\w+Warning: |\b[IWE]\d{4} \d\d:|\b(WARNING|INFO)\b|oneDNN custom|\d%\||it/s\]",
    "unrun chapter": r"has not been run yet",
}
MACHINE = "|".join(re.escape(str(path).removesuffix("_")) for path in PATHS)
# All text but the code that a page quotes, with that of closed drop-downs.
TEXT = """() => {
    const copy = document.querySelector("article").cloneNode(true);
    copy.querySelectorAll(".cell_input, annotation, script, code.literal").forEach(e => e.remove());
    return copy.textContent;
}"""
IMAGES = """all => all.map(image => ({
    src: image.src.slice(0, 200),
    "broken image": !image.naturalWidth,
    "no alt text": image.alt.split(" ").length < 3,
    "no caption": image.matches(".cell_output img:not(.atlas *, figure:has(figcaption) *)"),
    "cut off": image.getBoundingClientRect().right > document.documentElement.clientWidth,
}))"""


@cache
def anchors(path):
    return set(re.findall(r'id="([^"]+)"', path.read_text(encoding="utf-8")))


def faults(browser, path):
    """Everything wrong with a page, on a phone in dark mode."""
    found = []
    page = browser.new_page(
        viewport={"width": 380, "height": 800}, color_scheme="dark", offline=True
    )
    page.on("requestfailed", lambda request: found.append(f"failed request: {request.url}"))
    page.on("pageerror", lambda error: found.append(f"script error: {error}"))
    page.goto(path.as_uri())
    text = page.evaluate(TEXT)
    found += [f"{kind}: {m[0]}" for kind, rule in FAULTS.items() if (m := re.search(rule, text))]
    found += [f"path: {m}" for m in re.findall(MACHINE, path.read_text(encoding="utf-8"))]
    for link in map(urlsplit, page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        target = Path(unquote(link.path))
        if link.scheme == "file" and not (
            target.is_file() and (not link.fragment or unquote(link.fragment) in anchors(target))
        ):
            found.append(f"broken link: {link.geturl()}")
    for image in page.eval_on_selector_all("article img", IMAGES):
        found += [f"{kind}: {image['src']}" for kind, at_fault in image.items() if at_fault is True]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth + 1"):
        found.append("too wide: the page")
    page.close()
    return found


@pytest.mark.parametrize("name", PAGES)
def test_a_page_has_no_fault(browser, name):
    assert faults(browser, SITE / f"{name}.html") == []


def test_each_kind_of_fault_is_found(browser, tmp_path):
    (tmp_path / "bad.html").write_text(
        f"<meta name='viewport' content='width=device-width'><article style='width: 900px'>{ROOT} "
        r"$\frac{a}{b}$ {term}`x` ValueError: UserWarning: has not been run yet"
        "<a href='#gone'>a</a><div class='cell_output'><img src='gone.png' width=800></div>"
        "<script>gone()</script></article>"
    )
    kinds = {fault.split(":")[0] for fault in faults(browser, tmp_path / "bad.html")}
    others = "path", "broken link", "broken image", "no alt text", "no caption", "too wide"
    assert kinds == {*FAULTS, *others, "cut off", "failed request", "script error"}


def test_search_and_equations_work_offline(browser):
    page = browser.new_page(offline=True)
    page.goto(f"{(SITE / 'search.html').as_uri()}?q=reservoir")
    page.locator("#search-results a[href*='02-esn']").first.click()
    page.wait_for_url("**/02-esn.html*")
    assert page.locator("math[display=block]").first.bounding_box()["height"] > 10


def test_the_menu_button_of_a_phone_leads_to_the_chapters(browser):
    page = browser.new_page(viewport={"width": 380, "height": 800}, offline=True)
    page.goto((SITE / "book/speed.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    page.locator("dialog[open] a[href*='02-esn']").click()
    page.wait_for_url("**/02-esn.html")


@pytest.mark.parametrize("name", [name for name in PAGES if name[5].isdigit()])
def test_a_chapter_offers_its_notebook(name):
    assert f"_sources/{name}.ipynb" in (SITE / f"{name}.html").read_text(encoding="utf-8")
    path = SITE / f"_sources/{name}.ipynb"
    nbformat.validate(nbformat.read(path, 4))
    assert not re.search(MACHINE, path.read_text(encoding="utf-8"))


def test_the_pdf_has_every_page_and_no_dead_link():
    html = pdf.one_page(SITE)
    assert len(re.findall(r'<article [^>]*id="page-\d+"', html)) == len(PAGES)
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r'id="([^"]+)"', html))
    assert not re.search(r'<a [^>]*href="file:|<summary>This run|<cell-widget', html)


def test_a_site_is_printed(tmp_path):
    (html := tmp_path / "my site").mkdir()
    (html / "index.html").write_text('<meta content="0; url=a.html">')
    (html / "a.html").write_text('<link rel="next" href="b.html"><article><h1>A</h1></article>')
    (html / "b.html").write_text('<article style="break-before: page"><h1>B</h1></article>')
    printed = pdf.write(html, pdf.find_browser())
    assert printed == tmp_path / "marrowbook.pdf"
    assert len(re.findall(rb"/Type /Page\b", printed.read_bytes())) == 2
