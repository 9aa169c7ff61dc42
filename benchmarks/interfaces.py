"""Time the command and the public functions as a user meets them, on few and on many cells.

The book is built in a temporary copy with an empty cache. The functions get real MLL cells.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from helpers import data, labelling, metrics, saving, splits, stats, trials
from helpers.features import extract
from helpers.images import fit_crop
from helpers.methods import METHODS
from helpers.segmentation import segment


def clock(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def commands(folder):
    program = Path(sys.executable).with_name("marrowbook")

    def run(title, *arguments):
        call = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print(f"{title}: {clock(call, [program, *arguments]):.2f} s", flush=True)

    run("--help", "--help")
    run("init", "init", ".")
    run("build --dry-run", "build", "--dry-run")
    run("build, empty cache", "build")
    chapter = folder / "notebooks/03-embedding.ipynb"
    chapter.write_text(chapter.read_text("utf-8").replace("Why the gap?", "Why is that?"), "utf-8")
    run("build, after an edit to prose", "build")


def functions(cells, folder):
    labels = cells.labels
    guesses = trials.tabulate(
        cells, np.random.default_rng(0).random((len(cells), 21)), cells.classes
    )
    four = pd.concat(guesses.assign(method=i, predicted=np.roll(labels, i)) for i in range(15))
    yield "splits.folds", clock(splits.folds, cells)
    yield "fit_crop", clock(fit_crop, cells)
    yield "cells.images(64)", clock(cells.images, 64)
    yield "segment", clock(lambda: [segment(image) for image in cells])
    yield "extract", clock(extract, cells)
    yield "metrics.scores, 15 methods", clock(metrics.scores, four)
    yield "metrics.bootstrap", clock(metrics.bootstrap, guesses)
    yield "stats.mcnemar, 15 methods", clock(stats.mcnemar, four)
    scores = pd.DataFrame(np.random.default_rng(0).random((3, 15)))
    yield "stats.tukey_blocked, 15 methods", clock(stats.tukey_blocked, scores)
    model = METHODS["features-svm"]()
    yield "features-svm, fit", clock(model.fit, cells, labels)
    yield "features-svm, predict", clock(model.predict, cells)
    yield "saving.save", clock(saving.save, model, folder / "model")
    yield "saving.load", clock(saving.load, folder / "model")
    (folder / str(len(cells))).mkdir()
    for i, key in enumerate(cells.table["key"]):
        (folder / str(len(cells)) / f"{i}.jpg").write_bytes(cells.source.read(key))
    yield "labelling.label", clock(labelling.label, model, folder / str(len(cells)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["MARROWBOOK_CACHE"] = f"{temporary}/cache"
        if sys.argv[1:] != ["functions"]:
            commands(Path(temporary))
        if sys.argv[1:] != ["commands"]:
            marrow = data.load("mll")
            sizes = [marrow.sample(per_class) for per_class in (3, 100)]
            times = {f"{len(some)} cells": dict(functions(some, Path(temporary))) for some in sizes}
            print(pd.DataFrame(times).round(2).to_string())
