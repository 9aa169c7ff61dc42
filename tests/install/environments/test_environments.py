"""Real installs, each of which then runs a chapter. They take minutes."""

import json
import re
import sys
from pathlib import Path

import nbformat
import pytest

from helpers.book.launch import COLAB_SET_UP

UV = sys.executable, "-m", "uv"
SCORED = re.compile(r"Validation cells, this run((?!</table>).)*CNN \+ XGBoost</td>\s*<td>\d", re.S)


@pytest.fixture
def builds_a_chapter(run, tiny):
    def builds(python, root):
        given = {k: ",".join(v) if isinstance(v, list) else str(v) for k, v in tiny.items()}
        options = [word for pair in given.items() for word in ("-p", *pair)]
        command = Path(python).with_name("marrowbook"), "build", "--only", "4", *options
        run(*command, cwd=root, MARROWBOOK_CACHE=str(root.parent / "cache"))
        return SCORED.search((root / "_build/html/book/04-siamese.html").read_text())

    return builds


def test_the_pins_build_a_chapter(clone, builds_a_chapter):
    assert builds_a_chapter(sys.executable, clone)


def test_pip_alone_gives_a_working_book(run, clone, tmp_path, builds_a_chapter):
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(python, "-m", "pip", "install", "--no-compile", clone)
    run(python.with_name("marrowbook"), "init", tmp_path / "own")
    assert builds_a_chapter(python, tmp_path / "own")


def test_the_colab_cell_spares_colab_and_a_chapter_runs_with_no_restart(run, clone, tiny, tmp_path):
    colab, content = tmp_path / "colab", tmp_path / "content"
    run(*UV, "venv", "--python", "3.13", colab)
    run(*UV, "pip", "install", "--python", colab, "-r", Path(__file__).with_name("colab.txt"))
    site = next(colab.glob("lib/*/site-packages"))

    def files():
        kept = "tensorflow", "keras", "xgboost", "ipykernel", "IPython", "numpy", "pandas"
        found = [file for name in kept for file in site.glob(f"{name}*/**/*.*")]
        return {file: file.stat().st_mtime_ns for file in found if file.suffix != ".pyc"}

    before = files()
    run("git", "init", "--initial-branch", "main", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m.", cwd=clone)
    set_up = COLAB_SET_UP.replace("/content", str(content))
    set_up = set_up.format(url=clone.as_uri(), branch="main")
    cells = nbformat.read(clone / "notebooks/04-siamese.ipynb", 4).cells
    parameters, *chapter = [cell.source for cell in cells if cell.cell_type == "code"]
    loaded = "import matplotlib.pyplot, pandas"
    # The second run of the cell is that of a reader who chooses "Run all" again.
    sources = loaded, set_up, parameters, f"globals().update({tiny})", *chapter, set_up, *chapter
    page = tmp_path / "page.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)]), page)
    # The client stays outside, as Colab's does.
    (tmp_path / "kernels/colab").mkdir(parents=True)
    argv = [str(colab / "bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "Colab", "language": "python"}
    (tmp_path / "kernels/colab/kernel.json").write_text(json.dumps(spec))
    papermill = sys.executable, "-m", "papermill", "--kernel", "colab", "--language", "python"
    run(*papermill, page, page, cwd=tmp_path, JUPYTER_PATH=str(tmp_path))

    assert files() == before
    outputs = [out for cell in nbformat.read(page, 4).cells for out in cell.outputs]
    assert not [out for out in outputs if out.output_type == "error"]
    assert SCORED.search("".join(out.get("data", {}).get("text/html", "") for out in outputs))
    run(colab / "bin/python", "-c", "import imagecodecs, tifffile; imagecodecs.png_version()")
