"""List a build's trials without running any.

A chapter's trials are known only by running its code. Here it runs one statement at a time, with
pending results for the trials that are not cached. A statement that needs such a result fails,
and what it would have assigned is pending in turn.
"""

import ast
import contextlib
import io
import multiprocessing
import os
import re
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import joblib
from IPython.core.inputtransformer2 import TransformerManager

from helpers import workers
from helpers.book.chapters import APPLIED, Chapter, read_notebook
from helpers.errors import UserError
from helpers.trials import dry_run


def plan(chapters: Iterable[Chapter], environment: dict[str, str]) -> str:
    """Print each chapter's trials, and return a line that counts them."""
    spawn, cached, total = multiprocessing.get_context("spawn"), 0, 0
    start = spawn, workers.follow, (os.getpid(),)
    with ProcessPoolExecutor(joblib.cpu_count(), *start, max_tasks_per_child=1) as pool:
        jobs = [(chapter, pool.submit(_trials, chapter, environment)) for chapter in chapters]
        for chapter, job in jobs:
            name = f"{chapter.name} on {chapter.parameters.get('data')}"
            found = job.result()
            done = sum(is_cached for _, is_cached in found)
            print(f"{name}: {len(found):,} trials, {done:,} cached", flush=True)
            for text, is_cached in found:
                text = re.sub(r"<function (\S+) at \w+>", r"\1", text)
                print(f"  {'cached' if is_cached else 'to run'}  {text}")
            cached, total = cached + done, total + len(found)
    return f"{total:,} trials: {cached:,} cached, {total - cached:,} to run"


def _trials(chapter: Chapter, environment: dict[str, str]) -> list[tuple[str, bool]]:
    os.environ.update(environment, MPLBACKEND="agg")
    os.chdir(chapter.source.parent)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the libraries' warnings and banners
    sys.path.insert(0, str(chapter.source.parent))  # as in a kernel
    dry_run.LISTING.active, listed = True, dry_run.LISTING.calls.values()
    names: dict[str, Any] = {"__name__": "__main__", **chapter.parameters, **APPLIED}
    for cell in read_notebook(chapter.source).cells:
        if cell.cell_type != "code" or "parameters" in cell.metadata.get("tags", ()):
            continue
        for statement in ast.parse(TransformerManager().transform_cell(cell.source)).body:
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    exec(compile(ast.Module([statement], []), chapter.name, "exec"), names)
            except Exception as error:
                if all(is_cached for _, is_cached in listed):  # nothing is pending: a real fault
                    raise UserError(f"Chapter {chapter.name} failed: {error!r}") from error
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        names.setdefault(node.id, dry_run.Pending(node.id))
    return list(listed)
