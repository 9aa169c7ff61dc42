"""Render the executed book with jupyter-book, and put folders in place whole."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from helpers.errors import UserError

LINES_A_CELL = 10_000  # a warning about a notebook's third cell has a line number from 30,000


class Unrendered(UserError):
    """jupyter-book failed. ``chapters`` are those that it found fault with."""

    def __init__(self, problems: str) -> None:
        place = re.compile(r"^.*?book/([^/:]+)\.ipynb(?:\.rst)?:(\d*):?", re.M)
        self.chapters = {found[1] for found in place.finditer(problems)}

        def in_source(found: re.Match[str]) -> str:
            cell = int(found[2] or 0) // LINES_A_CELL
            return f"notebooks/{found[1]}.ipynb{f', cell {cell}' * bool(cell)}:"

        said = place.sub(in_source, problems)
        super().__init__(f"jupyter-book failed, and the last site is kept.\n{said}")


def check_destination(html: Path) -> None:
    """Refuse to replace a folder that no build made."""
    if any(html.glob("*")) and not (html / ".buildinfo").exists():
        raise UserError(f"{html} holds files that are not a built book; choose another --out.")


def render(root: Path, html: Path, scratch: Path) -> None:
    """Build the site afresh, with warnings as errors. ``html`` changes only if that succeeds."""
    program = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    options = ["--path-output", str(scratch), "--warningiserror", "--keep-going", "--quiet"]
    command = [*program, "build", str(root), *options]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        problems = done.stderr.split("Traceback (most recent call last)")[0].strip() or done.stderr
        problems = re.sub(r"\x1b\[[\d;]*m", "", problems)  # colour codes
        raise Unrendered(problems)
    replace_folder(scratch / "_build" / "html", html)


def replace_folder(new: Path, place: Path) -> None:
    """Move ``new`` to ``place``. It is copied first, so a full disk leaves the old one intact."""
    incoming, outgoing = (place.with_name(f".{place.name}.{end}") for end in ("new", "old"))
    shutil.rmtree(incoming, ignore_errors=True)
    shutil.move(new, incoming)
    if place.exists():
        shutil.rmtree(outgoing, ignore_errors=True)
        place.rename(outgoing)
    incoming.rename(place)
    shutil.rmtree(outgoing, ignore_errors=True)
