"""Execute a chapter with papermill, and make the result fit for a page."""

import hashlib
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from helpers.book.chapters import Chapter, read_notebook
from helpers.errors import UserError
from helpers.storage import atomic


def _written(notebook: nbformat.NotebookNode) -> str:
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


def _save(chapter: Chapter, notebook: nbformat.NotebookNode, inputs: str) -> None:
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


def execute(chapter: Chapter, inputs: str, out: Path, environment: dict[str, str]) -> None:
    """Run the chapter, and replace its page only if every cell succeeds."""
    draft, log = out / "unfinished" / chapter.source.name, out / "kernel.log"
    draft.parent.mkdir(exist_ok=True)

    class OwnKernel(AsyncKernelManager):
        """This Python's kernel, whichever kernels the user has registered."""

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            options["extra_arguments"] = [
                *options.get("extra_arguments", ()),
                "--IPKernelApp.capture_fd_output=False",
            ]
            with log.open("w") as file:
                await super().start_kernel(**options, env=os.environ | environment, stderr=file)

    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        notebook = papermill.execute_notebook(
            chapter.source,
            draft,
            chapter.parameters,
            kernel_name="python3",
            cwd=chapter.source.parent,
            progress_bar={"desc": chapter.name, "leave": False, "disable": None},
            request_save_on_cell_execute=False,
            log_output=True,
            stderr_file=sys.stderr if sys.stderr.isatty() else None,
            kernel_manager_class=OwnKernel,
        )
    except papermill.PapermillExecutionError as error:
        raise UserError(
            f"Chapter {chapter.name} failed in code cell {error.exec_count}: {error.ename}: "
            f"{error.evalue}\nThe traceback is in {draft}. "
            "Finished trials and the last site are kept."
        ) from error
    except DeadKernelError as error:
        raise UserError(f"The kernel died in chapter {chapter.name}; see {log}.") from error
    _save(chapter, _for_readers(notebook, chapter), inputs)
    draft.unlink()


def _for_readers(notebook: nbformat.NotebookNode, chapter: Chapter) -> nbformat.NotebookNode:
    """Drop progress bars, the overridden defaults and the paths of this machine."""
    del notebook.metadata["papermill"]
    notebook.cells = [c for c in notebook.cells if "parameters" not in c.metadata.get("tags", ())]
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if "injected-parameters" in cell.metadata.get("tags", ()):
            shown = {k: Path(v).name if k == "data" else v for k, v in chapter.parameters.items()}
            cell.source = "\n".join(f"{name} = {value!r}" for name, value in shown.items())
            cell.metadata["tags"] = ["parameters", "hide-cell"]
            cell.metadata["mystnb"] = {"code_prompt_show": "Show the parameters of this run"}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook
