"""Time the command and the public functions as a user meets them, on few and on many cells.

    python benchmarks/interfaces.py [commands|functions]

The book is built in a temporary copy with an empty cache. The rest gets real MLL cells.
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


def copy_out(cells, folder):
    """Write the cells into class folders, as a user would have them."""
    for i, (key, label) in enumerate(cells.table[["key", "label"]].to_numpy()):
        (folder / label).mkdir(parents=True, exist_ok=True)
        with cells.source.open(key) as file:
            (folder / label / f"{i}.jpg").write_bytes(file.read())
    return folder


def commands(folder, sets):
    program = Path(sys.executable).with_name("marrowbook")

    def run(title, *arguments, show=False):
        output = None if show else subprocess.DEVNULL
        call = partial(subprocess.run, cwd=folder, check=True, stdout=output)
        print(f"{title}: {clock(call, [program, *arguments]):.2f} s", flush=True)

    run("--help", "--help")
    run("init", "init", ".")
    run("build --dry-run", "build", "--dry-run")
    run("build, empty cache", "build", show=True)
    chapter = folder / "notebooks/03-embedding.ipynb"
    chapter.write_text(chapter.read_text("utf-8").replace("Why the gap?", "Why is that?"), "utf-8")
    run("build, after an edit to prose", "build")
    for name, cells in sets.items():
        run(f"train features-svm, {name}", "train", "features-svm", cells, "model", "--force")
        run(f"label, {name}", "label", "model", cells, "labels.csv", "--force")


def functions(folder):
    yield "data.load, first time", clock(data.load, folder)
    yield "data.load, again", clock(data.load, folder)
    cells = data.load(folder)
    labels, rng = cells.labels, np.random.default_rng(0)
    guesses = trials.tabulate(cells, rng.random((len(cells), len(cells.classes))), cells.classes)
    many = pd.concat(guesses.assign(method=i, predicted=np.roll(labels, i)) for i in range(15))
    yield "splits.folds", clock(splits.folds, cells)
    yield "fit_crop", clock(fit_crop, cells)
    yield "cells.images(64)", clock(cells.images, 64)
    yield "segment", clock(lambda: [segment(image) for image in cells])
    yield "extract", clock(extract, cells)
    yield "metrics.scores, 15 methods", clock(metrics.scores, many)
    yield "metrics.bootstrap", clock(metrics.bootstrap, guesses)
    yield "stats.mcnemar, 15 methods", clock(stats.mcnemar, many)
    scores = pd.DataFrame(rng.random((3, 15)))
    yield "stats.tukey_blocked, 15 methods", clock(stats.tukey_blocked, scores)
    models = {name: make() for name, make in METHODS.items()}
    for name, model in models.items():
        yield f"{name}, fit", clock(model.fit, cells, labels)
        yield f"{name}, predict", clock(model.predict, cells)
    trial = partial(trials.run, {"svm": models["features-svm"]}, cells, splits.folds(cells))
    yield "trials.run, features-svm", clock(trial)
    yield "trials.run, cached", clock(trial)
    saved = folder.with_suffix(".model")
    yield "saving.save", clock(saving.save, models["challenger"], saved)
    yield "saving.load", clock(saving.load, saved)
    yield "labelling.label", clock(labelling.label, models["features-svm"], folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        home, marrow = Path(temporary), data.load("mll")
        samples = [marrow.sample(per_class) for per_class in (3, 100)]
        sets = {f"{len(some)} cells": copy_out(some, home / str(len(some))) for some in samples}
        if sys.argv[1:] != ["functions"]:
            os.environ["MARROWBOOK_CACHE"] = str(home / "commands")
            commands(home, sets)
        if sys.argv[1:] != ["commands"]:
            os.environ["MARROWBOOK_CACHE"] = str(home / "functions")
            times = {name: dict(functions(folder)) for name, folder in sets.items()}
            print(pd.DataFrame(times).round(2).to_string())
