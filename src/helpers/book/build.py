"""The build: check the request, execute the chapters that changed, and render the site."""

import hashlib
import shutil
import time
from collections.abc import Iterable, Mapping
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import joblib
from filelock import FileLock, Timeout

from helpers import cluster, jobs
from helpers import data as cell_data
from helpers.book import chapters, execute, pages, site
from helpers.book.chapters import Chapter
from helpers.book.record import record
from helpers.results import RECORD_INTO
from helpers.storage import cache_home, data_home


def build(
    root: Path,
    profile: str = "quick",
    data: str | None = None,
    only: Iterable[str] = (),
    overrides: Mapping[str, str] | None = None,
    out: Path | None = None,
    scheduler: str | None = None,
) -> Path:
    """Build the book in ``root`` and return its front page.

    The ``study`` profile, run on its own cells and parameters, also writes ``book/results``.
    """
    everything = chapters.read_chapters(root)
    chosen = chapters.configure(chapters.choose(everything, only), profile, data, overrides or {})
    recording = profile == "study" and not data and not overrides
    studies = {n: c for one in chosen if recording for n, c in chapters.studies(one).items()}
    out = (out or root / "_build").expanduser().resolve()
    site.check_destination(out / "html")
    sets = {chapter.parameters.get("data") for chapter in [*chosen, *studies.values()]}
    content = {name: _content(name) for name in sets}
    settings = environment()
    if scheduler:
        cluster.connect(scheduler).close()
        settings[cluster.SCHEDULER] = scheduler
    out.mkdir(parents=True, exist_ok=True)
    with _lock(root):
        scratch = root / "book" / ".scratch"  # in one place, so that a killed build's is cleared
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / "running").mkdir(parents=True)
        settings[jobs.RUNNING] = str(scratch / "running")
        for chapter in everything:
            pages.made_from(chapter)
        # Small trials leave cores idle while a chapter imports and draws; large ones do not.
        lanes = min(joblib.cpu_count(), len(chosen)) if profile == "quick" else 1
        try:
            for name, study in studies.items():
                print(f"{name}: recording", flush=True)
                record(study, name, out, scratch, settings)
            with ThreadPool(lanes) as pool:
                update = partial(
                    _update, content=content, out=out, settings=settings, alone=lanes < 2
                )
                longest_first = sorted(chosen, key=lambda c: -c.source.stat().st_size)
                list(pool.imap_unordered(update, longest_first if lanes > 1 else chosen))
            for chapter in everything:
                if not chapter.executed.exists():
                    pages.write_placeholder(chapter)
            print("Rendering the site", flush=True)
            site.render(root, out / "html", scratch)
        finally:
            execute.stop_kernels()
            shutil.rmtree(scratch, ignore_errors=True)
    return out / "html" / "index.html"


def environment() -> dict[str, str]:
    """The variables under which a chapter's code runs."""
    # It runs in another folder, where a relative path would mean something else.
    folders = {"MARROWBOOK_DATA": str(data_home()), "MARROWBOOK_CACHE": str(cache_home())}
    drawing = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    return folders | drawing | jobs.ONE_THREAD | {RECORD_INTO: ""}


def _update(
    chapter: Chapter,
    content: Mapping[str | None, str],
    out: Path,
    settings: dict[str, str],
    alone: bool,
) -> None:
    """Bring the chapter's page up to date, running its code only if the outputs could change."""
    inputs = _inputs(chapter, content[chapter.parameters.get("data")])
    if inputs == pages.made_from(chapter):
        pages.write(chapter, chapters.read_notebook(chapter.executed), inputs)
        print(f"{chapter.name}: code unchanged\n", end="", flush=True)
        return
    print(f"{chapter.name}: running\n", end="", flush=True)
    start, marker = time.monotonic(), Path(settings[jobs.RUNNING], chapter.name)
    marker.touch()
    pages.write(chapter, execute.execute(chapter, out, settings, alone), inputs)
    marker.unlink()
    print(f"{chapter.name}: done in {time.monotonic() - start:.0f} s\n", end="", flush=True)


def _lock(root: Path) -> FileLock:
    lock = FileLock(root / "book" / ".build.lock")
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        print("Waiting for another build of this book to finish", flush=True)
    return lock


def _content(data: str | None) -> str:
    """Load the cells now, so that bad data stops the build before any chapter starts."""
    if data is None or data == "drawn":  # made by the package's code, which is an input already
        return ""
    cells = cell_data.load(data)
    return cells.table.to_csv() + cells.skipped.to_csv()


def _inputs(chapter: Chapter, cells: str) -> str:
    """A digest of everything that the outputs of the chapter's code depend on."""
    notebooks, notebook = chapter.source.parent, chapters.read_notebook(chapter.source)
    code = [cell.source for cell in pages.code_cells(notebook)]
    files = [*notebooks.glob("*.py"), *notebooks.glob("*/*.txt")]
    files += chapter.executed.parent.glob(f"results/{chapter.name}*/*")
    annotations = sorted(data_home().glob("wbc*/**/*"))
    described = code, chapter.parameters, cluster.code_version(), cells, annotations
    digest = hashlib.sha256(ascii(described).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()
