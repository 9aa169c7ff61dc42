"""Copy the book's sources out of the installed package."""

import shutil
from itertools import groupby
from pathlib import Path

import nbformat

from helpers.book.chapters import is_solution, read_notebook
from helpers.errors import UserError
from helpers.storage import shipped_book


def init(folder: Path, student: bool = False) -> None:
    """Fill ``folder`` with a book to edit and build. No file that is there is overwritten.

    For a ``student``, each exercise has an empty cell in place of its solution.
    """
    sources = shipped_book()
    found = [*sources.glob("_*.yml"), *sources.glob("notebooks/**/*"), *sources.glob("book/**/*")]
    files = [
        relative
        for relative in (path.relative_to(sources) for path in found if path.is_file())
        if not any(map(relative.match, ("book/*.ipynb", "ruff.toml")))
        and not any(p[0] == "." for p in relative.parts)
    ]
    if taken := [file for file in files if (folder / file).exists()]:
        raise UserError(f"{folder / taken[0]} exists already, so nothing was copied.")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sources / file, folder / file)
        if student and file.suffix == ".ipynb":
            _remove_solutions(folder / file)


def _remove_solutions(path: Path) -> None:
    notebook = read_notebook(path)
    cells: list[nbformat.NotebookNode] = []
    for solved, some in groupby(notebook.cells, is_solution):
        cells += [nbformat.v4.new_code_cell("# Your answer")] if solved else some
    notebook.cells = cells
    nbformat.write(notebook, path)
