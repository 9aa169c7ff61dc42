"""The package's shape: which way data flows, and what stays where the manual shows it."""

import os
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from helpers.fingerprint import code

ROOT = Path(__file__).parents[1]
RELEASED = """
challenger.Challenger classifier.CellClassifier cnn.ImageClassifier cnn.SoftmaxCNN data.Cells
data.fetch data.load data.load_task embedding.EmbeddingNetwork esn.PAPER esn.RotationESN
esn_protocols.cross_val_proba esn_protocols.single_stream_proba feature_models.FeatureClassifier
features.extract forest.RotationForest images.fit_crop images.resize labelling.differential
labelling.label labelling.write_csv methods.METHODS metrics.bootstrap quaternion.GraneroCNN
quaternion.QuaternionConv2D quaternion.QuaternionDense quaternion.encode quaternion.granero_network
saving.load saving.save segmentation.segment shifts.changed siamese.Siamese splits.folds
splits.holdout splits.partition splits.tuned_on stats.mcnemar trials.apply trials.compute
trials.fit trials.fitted trials.measure trials.run trials.tabulate
"""


def test_released_names_stay_importable():
    assert all(resolve_name(f"helpers.{name}") for name in RELEASED.split())


def test_a_notebook_shows_no_start_up_notice_and_a_plain_error_in_one_line():
    cells = "import helpers.cnn, tqdm.auto", "from helpers import data; data.load('nowhere')"
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    # ipykernel leaves a library's own output alone when it sees that pytest runs it.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    NotebookClient(notebook, allow_errors=True).execute(env=plain)
    started, failed = notebook.cells
    assert started.outputs == []
    [line] = failed.outputs[0].traceback
    assert "nowhere" in line


def test_methods_know_nothing_of_files_caches_or_pages():
    wanted = [("helpers.methods", "METHODS"), ("helpers.networks", None)]
    reached = {name.split(".")[1] for name in code.reach(wanted) if name.startswith("helpers.")}
    assert {"challenger", "siamese", "esn", "images"} <= reached
    assert not reached & {"storage", "data", "trials", "saving", "study", "page", "plots", "book"}


@pytest.mark.parametrize("page", ["api", "own-cells"])
def test_the_manuals_code_runs(page, drawn, tmp_path, monkeypatch):
    from PIL import Image

    some = drawn.select(["LYT", "NGS"]).sample(4)
    for folder in ("cells", "new"):
        for name, label, image in zip(some.ids, some.labels, some, strict=True):
            (tmp_path / "path/to" / folder / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / "path/to" / folder / label / f"{name}.png")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"book/{page}.md").read_text("utf-8"), re.S)
    assert blocks
    exec("\n".join(blocks), {})
