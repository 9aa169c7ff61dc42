"""The build: check the request, execute the chapters that changed, and render the site."""

import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import joblib
from filelock import FileLock, Timeout

from helpers import data as cell_data
from helpers.book import chapters, execute, inputs, marks, pages, site
from helpers.book.chapters import Chapter
from helpers.book.record import record
from helpers.errors import UserError
from helpers.storage import cache_home, check_writable, data_home
from helpers.study import KEEP, RECORD_INTO, predictions
from helpers.trials import cache, cluster, jobs, worker


def build(
    root: Path,
    profile: str = "quick",
    data: str | None = None,
    only: Iterable[str] = (),
    overrides: Mapping[str, str] | None = None,
    out: Path | None = None,
    scheduler: str | None = None,
    rerun: bool = False,
    keep: Sequence[str] = (),
) -> Path:
    """Build the book in ``root`` and return its front page.

    The ``study`` profile, run on its own cells and parameters, also writes ``book/results``.
    With ``rerun``, no earlier page or trial of the chosen chapters is used. The experiments named
    in ``keep`` stay as they are recorded, whatever code has changed since.
    """
    everything = chapters.read_chapters(root)
    chosen = chapters.configure(chapters.choose(everything, only), profile, data, overrides or {})
    recording = profile == "study" and not data and not overrides
    studies = {n: c for one in chosen if recording for n, c in chapters.studies(one).items()}
    for kept in keep:
        if not any(predictions.read_parts(root / "book" / "results" / s, kept) for s in studies):
            raise UserError(f"This build records no study that has an experiment {kept!r} to keep.")
    out = (out or root / "_build").expanduser().resolve()
    site.check_destination(out / "html")
    check_writable(out / "html")
    # Bad cells stop the build before any chapter starts.
    for name in {c.parameters.get("data") for c in [*chosen, *studies.values()]} - {None, "drawn"}:
        print(cell_data.load(str(name)).report(), flush=True)
    settings = environment(root, rerun)
    if scheduler:
        cluster.connect(scheduler).close()
        settings[cluster.SCHEDULER] = scheduler
    out.mkdir(parents=True, exist_ok=True)
    with _lock(root):
        scratch = root / "book" / ".scratch"  # in one place, so that a killed build's is cleared
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        earlier = {c.name: c.executed.read_bytes() for c in everything if pages.made_from(c)}
        try:
            for name, study in studies.items():
                print(f"{name}: recording", flush=True)
                record(study, name, out, scratch, settings | {KEEP: ",".join(keep)})
            if keep:  # a page's own run would train them again
                return root / "book" / "results"
            stale = [chapter for chapter in chosen if rerun or not _reuse(chapter)]
            # Small trials leave cores idle while a chapter imports and draws; large ones do not.
            lanes = max(1, min(joblib.cpu_count(), len(stale))) if profile == "quick" else 1
            settings[jobs.CORES] = str(joblib.cpu_count() // lanes)
            with ThreadPool(lanes) as pool:
                run = partial(_run, out=out, settings=settings, alone=lanes < 2)
                longest_first = sorted(stale, key=lambda c: -c.source.stat().st_size)
                list(pool.imap_unordered(run, longest_first if lanes > 1 else stale))
            for chapter in everything:
                if not chapter.executed.exists():
                    pages.write_placeholder(chapter)
            print("Rendering the site", flush=True)
            site.render(root, out / "html", scratch)
        except site.Unrendered as error:  # a faulty page would stop the other chapters' builds
            for chapter in everything:
                if chapter.name in error.chapters:
                    pages.take_back(chapter, earlier.get(chapter.name))
            raise
        finally:
            execute.stop_kernels()
            shutil.rmtree(scratch, ignore_errors=True)
    return out / "html" / "index.html"


def environment(root: Path, rerun: bool = False) -> dict[str, str]:
    """The variables under which a chapter's code runs."""
    # It runs in another folder, where a relative path would mean something else.
    folders = {"DATA": data_home(), "CACHE": cache_home(), "BOOK": root.resolve()}
    variables = {f"MARROWBOOK_{name}": str(folder) for name, folder in folders.items()}
    variables |= {jobs.CORES: str(joblib.cpu_count()), **worker.ONE_THREAD}
    variables |= {
        cache.RERUN: str(time.time()) if rerun else "",
        RECORD_INTO: "",
        marks.VECTORS: "1",
    }
    return variables | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}


def _reuse(chapter: Chapter) -> bool:
    """Put the chapter's prose around the outputs of its last run, if those still hold."""
    last = pages.made_from(chapter)
    if not last or not inputs.still_hold(last, chapter):
        return False
    pages.write(chapter, chapters.read_notebook(chapter.executed), last)
    print(f"{chapter.name}: code unchanged", flush=True)
    return True


def _run(chapter: Chapter, out: Path, settings: dict[str, str], alone: bool) -> None:
    print(f"{chapter.name}: running\n", end="", flush=True)
    start, before = time.monotonic(), inputs.foreseen(chapter)
    notebook, read = execute.execute(chapter, out, settings, alone)
    pages.write(chapter, notebook, inputs.keep(before, read))
    print(f"{chapter.name}: done in {time.monotonic() - start:.0f} s\n", end="", flush=True)


def _lock(root: Path) -> FileLock:
    lock = FileLock(root / "book" / ".build.lock")
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        print("Waiting for another build of this book to finish", flush=True)
    return lock
