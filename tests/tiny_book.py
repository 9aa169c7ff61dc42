"""Chapters of a few lines, for the tests of the build."""

import sys
import time

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

MARROWBOOK = [sys.executable, "-c", "import sys, helpers.cli; sys.exit(helpers.cli.main())"]
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
KEEP = """import os, pathlib
if folder := os.environ["MARROWBOOK_RECORD_INTO"]:
    pathlib.Path(folder, "answer.csv").write_text(str(epochs))"""


def write_chapter(root, name, code, text="Prose."):
    cells = [
        new_markdown_cell(f"# {name}\n\n{text}"),
        new_code_cell('data = "drawn"\nepochs = 3\nrate = 0.1', metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), root / f"notebooks/{name}.ipynb")


# A real trial, a call that depends on its result, and a slow call for each number.
TRIALS = """import os, pathlib, time
from functools import partial
from helpers import splits, trials
from helpers.data import Cells
import numpy as np
from sklearn.dummy import DummyClassifier

def slow(number):
    time.sleep(rate)
    pathlib.Path(os.environ["MARROWBOOK_CACHE"], f"worker-{os.getpid()}").touch()
    return np.random.default_rng(number).random(40_000)

cells = Cells.from_arrays(np.arange(36, dtype=np.uint8).reshape(12, 1, 1, 3), list("ab" * 6))
found = trials.run({"dice": DummyClassifier(strategy="stratified")}, cells, splits.folds(cells))
right = (found["truth"] == found["predicted"]).sum()
[double] = trials.compute([partial(np.multiply, right, 2)])
noise = trials.compute(partial(slow, number) for number in range(epochs))
print("answer", double, np.sum(noise))"""


def answer(root, name="01-a"):
    """What the chapter printed, as its executed notebook holds it."""
    return nbformat.read(root / f"book/{name}.ipynb", 4).cells[-1].outputs[-1].text


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found
