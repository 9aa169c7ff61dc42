"""Execute a chapter with papermill."""

import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import papermill
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from helpers.book import kernel
from helpers.book.chapters import APPLIED, Chapter
from helpers.errors import UserError
from helpers.fingerprint.reads import Reads

_KERNELS: list[psutil.Process] = []


def execute(
    chapter: Chapter, out: Path, environment: dict[str, str], alone: bool = True
) -> tuple[NotebookNode, Reads]:
    """Run the chapter. Return it with its outputs, and what it read. ``alone``, it shows bars."""
    draft = out / "unfinished" / chapter.source.name
    log, report = draft.with_suffix(".log"), draft.with_suffix(".json")
    draft.parent.mkdir(exist_ok=True)

    class OwnKernel(AsyncKernelManager):
        """This Python's kernel, whichever kernels the user has registered."""

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            options["extra_arguments"] = [
                *options.get("extra_arguments", ()),
                "--IPKernelApp.capture_fd_output=False",
                "--ext=helpers.book.kernel",
            ]
            variables = os.environ | environment | {kernel.REPORT: str(report)}
            options |= {"cwd": str(chapter.source.parent), "env": variables}
            with log.open("w") as file:
                await super().start_kernel(**options, stderr=file)
            _KERNELS.append(psutil.Process(self.provisioner.pid))  # type: ignore[union-attr]

    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        notebook = papermill.execute_notebook(
            chapter.source,
            draft,
            chapter.parameters | APPLIED,
            kernel_name="python3",
            progress_bar={"desc": chapter.name, "leave": False, "disable": None},
            request_save_on_cell_execute=False,
            log_output=True,
            stderr_file=sys.stderr if alone and sys.stderr.isatty() else None,
            kernel_manager_class=OwnKernel,
        )
    except papermill.PapermillExecutionError as error:
        count = error.exec_count - 1  # papermill adds a cell, to set the parameters
        raise UserError(
            f"Chapter {chapter.name} failed in code cell {count}: {error.ename}: "
            f"{error.evalue}\nThe traceback is in {draft}. "
            "Finished trials and the last site are kept."
        ) from error
    except DeadKernelError as error:
        raise UserError(f"The kernel died in chapter {chapter.name}; see {log}.") from error
    read = json.loads(report.read_text())
    for file in (draft, log, report):
        file.unlink()
    return notebook, read


def stop_kernels() -> None:
    """End the chapters that still run, and their workers."""
    while _KERNELS:
        with suppress(psutil.NoSuchProcess):
            running = _KERNELS.pop()
            for process in [*running.children(recursive=True), running]:
                process.kill()
