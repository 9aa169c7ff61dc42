"""The build: check the request, execute the chapters that changed, and render the site."""

import hashlib
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from helpers import data as cell_data
from helpers.book import chapters, execute, site
from helpers.book.chapters import Chapter
from helpers.fingerprint import PACKAGE, versions
from helpers.results import RECORD_INTO
from helpers.storage import cache_home, data_home


def build(
    root: Path,
    profile: str = "quick",
    data: str | None = None,
    only: Iterable[str] = (),
    overrides: Mapping[str, str] | None = None,
    out: Path | None = None,
) -> Path:
    """Build the book in ``root`` and return its front page.

    The ``study`` profile, run on its own cells and parameters, also writes ``book/results``.
    """
    everything = chapters.read_chapters(root)
    chosen = chapters.configure(chapters.choose(everything, only), profile, data, overrides or {})
    record = profile == "study" and not data and not overrides
    out = (out or root / "_build").expanduser().resolve()
    site.check_destination(out / "html")
    content = {name: _content(name) for name in {c.parameters.get("data") for c in chosen} if name}
    out.mkdir(parents=True, exist_ok=True)
    with _lock(root), tempfile.TemporaryDirectory() as temporary:
        made_from = {chapter.name: execute.made_from(chapter) for chapter in everything}
        for number, chapter in enumerate(chosen, 1):
            print(f"[{number}/{len(chosen)}] {chapter.name}", flush=True)
            start, cells = time.monotonic(), content.get(chapter.parameters.get("data"), "")
            if record:
                _record(chapter, out, Path(temporary))
            inputs = _inputs(chapter, cells)
            if inputs == made_from[chapter.name] and not record:
                print("      unchanged", flush=True)
            else:
                execute.execute(chapter, inputs, out, _environment())
                print(f"      done in {time.monotonic() - start:.0f} s", flush=True)
        for chapter in everything:
            if not chapter.executed.exists():
                execute.write_placeholder(chapter)
        print("Rendering the site", flush=True)
        site.render(root, out / "html", Path(temporary))
    return out / "html" / "index.html"


def _lock(root: Path) -> FileLock:
    lock = FileLock(root / "book" / ".build.lock")
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        print("Waiting for another build of this book to finish", flush=True)
    return lock


def _environment() -> dict[str, str]:
    # The kernel runs in another folder, where a relative path would mean something else.
    folders = {"MARROWBOOK_DATA": str(data_home()), "MARROWBOOK_CACHE": str(cache_home())}
    return folders | {RECORD_INTO: "", "MPLBACKEND": "module://matplotlib_inline.backend_inline"}


def _content(data: str) -> str:
    """Load the cells now, so that bad data stops the build before any chapter starts."""
    if data == "drawn":  # made by the package's code, which is an input already
        return data
    cells = cell_data.load(data)
    return cells.table.to_csv() + cells.skipped.to_csv()


def _inputs(chapter: Chapter, cells: str) -> str:
    """A digest of everything that the chapter's page depends on."""
    notebooks = chapter.source.parent
    files = [chapter.source, *PACKAGE.rglob("*.py"), *notebooks.glob("*.py")]
    files += [
        *notebooks.glob("*/*.txt"),
        *chapter.executed.parent.glob(f"results/{chapter.name}/*"),
    ]
    annotations = sorted(data_home().glob("wbc*/**/*"))
    digest = hashlib.sha256(ascii((chapter.parameters, versions(), cells, annotations)).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _record(chapter: Chapter, out: Path, temporary: Path) -> None:
    """Run the chapter to collect its tables. Its page is made afterwards, so that it shows them."""
    root, tables = chapter.source.parents[1], temporary / chapter.name
    tables.mkdir()
    origin = {
        "command": f"marrowbook build --profile study --only {chapter.name}",
        "commit": _commit(root),
        "parameters": chapter.parameters,
        "versions": {"python": platform.python_version()} | versions(),
        "hardware": f"{os.cpu_count()} cores, {_processor()}, {platform.system()}",
    }
    execute.execute(chapter, "", out, _environment() | {RECORD_INTO: str(tables)})
    (tables / "run.yml").write_text(yaml.safe_dump(origin, sort_keys=False), encoding="utf-8")
    (root / "book" / "results").mkdir(exist_ok=True)
    site.replace_folder(tables, root / "book" / "results" / chapter.name)


def _commit(root: Path) -> str:
    if not (root / ".git").exists():
        return "none"

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()

    edited = git("status", "--porcelain", "src", "notebooks")
    return git("rev-parse", "HEAD") + (" with uncommitted changes" if edited else "")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
