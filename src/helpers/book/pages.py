"""A chapter's page: the source notebook's text, with the outputs of a run."""

import hashlib
import json
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from helpers.book.chapters import APPLIED, Chapter, read_notebook
from helpers.errors import UserError
from helpers.storage import atomic


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells of code, without those that set the parameters."""
    return [
        cell for cell in notebook.cells if cell.cell_type == "code" and not _sets_parameters(cell)
    ]


def _sets_parameters(cell: NotebookNode) -> bool:
    return bool({"parameters", "injected-parameters"} & set(cell.metadata.get("tags", ())))


def _written(notebook: NotebookNode) -> str:
    return hashlib.sha256(json.dumps([c.source for c in notebook.cells]).encode()).hexdigest()


def made_from(chapter: Chapter) -> str | None:
    """The inputs of the chapter's page, None if it has none, or an error if someone edited it."""
    if not chapter.executed.exists():
        return None
    notebook = read_notebook(chapter.executed)
    stamp = notebook.metadata.get("marrowbook", {})
    if stamp.get("written") != _written(notebook):
        raise UserError(
            f"book/{chapter.source.name} has been edited, and a build would replace it. Move your "
            f"changes to notebooks/{chapter.source.name}, then rename or delete the edited file."
        )
    return stamp["inputs"]


def _save(chapter: Chapter, notebook: NotebookNode, inputs: str) -> None:
    made_from(chapter)
    notebook.metadata["marrowbook"] = {"inputs": inputs, "written": _written(notebook)}
    with atomic(chapter.executed) as scratch:
        nbformat.write(notebook, scratch)


def write_placeholder(chapter: Chapter) -> None:
    """Stand in for a chapter that ``--only`` left out and no earlier build made."""
    notebook = read_notebook(chapter.source)
    title = notebook.cells[0].source.splitlines()[0]
    text = f"{title}\n\nThis chapter has not been run yet. `marrowbook build` runs them all."
    notebook.cells = [nbformat.v4.new_markdown_cell(text)]
    _save(chapter, notebook, "")


def take_back(chapter: Chapter, earlier: bytes | None) -> None:
    """Put the earlier page back, or have none."""
    if earlier is None or earlier == chapter.executed.read_bytes():
        chapter.executed.unlink()
        return
    with atomic(chapter.executed) as scratch:
        scratch.write_bytes(earlier)


def write(chapter: Chapter, run: NotebookNode, inputs: str) -> None:
    """Write the page, without progress bars, overridden defaults or the paths of this machine."""
    notebook = read_notebook(chapter.source)
    if [c.source for c in code_cells(notebook)] != [c.source for c in code_cells(run)]:
        raise UserError(f"The code of {chapter.name} was edited while it ran. Build again.")
    notebook.metadata["language_info"] = run.metadata.get("language_info", {"name": "python"})
    for cell, ran in zip(code_cells(notebook), code_cells(run), strict=True):
        cell.execution_count = ran.execution_count
        cell.outputs = [output for output in ran.outputs if output.get("name") != "stderr"]
    for cell in filter(_sets_parameters, notebook.cells):
        shown = {
            name: Path(str(value)).name if name in ("data", "other_data") and value else value
            for name, value in (chapter.parameters | APPLIED).items()
        }
        cell.source = "\n".join(f"{name} = {value!r}" for name, value in shown.items())
        cell.metadata["tags"] = ["parameters", "hide-cell"]
        cell.metadata["mystnb"] = {"code_prompt_show": "Show the parameters of this run"}
    _save(chapter, notebook, inputs)
