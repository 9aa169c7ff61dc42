"""After any edit, the cached answer equals a direct fit."""

import importlib
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from edits import IN_MEMORY, METHOD, ON_DISK, PLAIN
from PIL import Image
from sklearn.dummy import DummyClassifier
from tiny_book import wait_for

from helpers import data, shifts, trials
from helpers.data import Cells
from helpers.errors import UserError
from helpers.fingerprint import code, describe, fingerprint, reads
from helpers.imported import PACKAGE
from helpers.methods import METHODS

KERNEL = """
import json, sys
import numpy as np
from helpers import data, trials

cells = data.Cells.from_arrays(np.arange(12, dtype=np.uint8).reshape(4, 1, 1, 3), list("abab"))
answers = []
for name, cell in json.loads(sys.stdin.read()):
    exec(cell, notebook := {"__name__": "__main__"})
    found = trials.run({name: notebook["Mine"]()}, cells, [(np.array([0, 1]), np.array([2, 3]))])
    answers.append([found["p(a)"][0], notebook["thing"]() / 10, found["fit_seconds"][0]])
print(json.dumps(answers))
"""


def kernel(folder, cells, **variables):
    """Run each cell's method as a trial in a new process: (cached, direct, seconds) for each."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", KERNEL], input=json.dumps(cells), **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write(folder, files, number):
    for name, text in files.items():
        path = folder / name.replace("NUMBER", str(number))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("NUMBER", str(number)))


def test_an_edit_on_disk_takes_effect_on_a_new_kernel_and_no_edit_costs_nothing(tmp_path):
    cells = [(name, cell + METHOD) for name, (_, cell) in ON_DISK.items()]
    numbers, rng = dict.fromkeys(ON_DISK, 0), random.Random(0)
    some = rng.sample(list(ON_DISK), len(ON_DISK) // 2)
    for edited in (ON_DISK, some, ON_DISK.keys() - some):
        for name in edited:
            numbers[name] += 1
            write(tmp_path, ON_DISK[name][0], numbers[name])
        answers = kernel(tmp_path, cells)
        assert [answer[:2] for answer in answers] == [[n / 10] * 2 for n in numbers.values()]
    assert kernel(tmp_path, cells) == answers


@pytest.mark.parametrize("variables", [{}, {"MARROWBOOK_CORES": "1"}], ids=["workers", "build"])
def test_an_edit_in_memory_takes_effect(tmp_path, variables):
    (tmp_path / "plain.py").write_text(PLAIN)
    plan = [(name, number) for name in IN_MEMORY for number in (1, 2, 3, 1)]
    cells = [(name, IN_MEMORY[name].replace("NUMBER", str(n)) + METHOD) for name, n in plan]
    answers = kernel(tmp_path, cells, MARROWBOOK_CACHE=str(tmp_path / "cache"), **variables)
    assert [answer[:2] for answer in answers] == [[number / 10] * 2 for _, number in plan]
    # Going back to the first value finds the first trial.
    assert answers[3::4] == answers[::4]


def test_a_running_kernel_refuses_a_stale_module_and_follows_a_reloaded_one(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "n.txt").write_text("1")
    source = (
        f"from functools import cache\n@cache\ndef get(): return open('{tmp_path}/n.txt').read()"
    )
    (tmp_path / "reloaded.py").write_text(source)
    module = importlib.import_module("reloaded")
    assert trials.compute([module.get]) == ["1"]
    (tmp_path / "n.txt").write_text("2")
    assert trials.compute([module.get]) == ["2"]
    (tmp_path / "reloaded.py").write_text(f"{source} + '!'")
    with pytest.raises(UserError, match="reloaded.py was edited .* Restart the kernel"):
        trials.compute([module.get])
    assert trials.compute([importlib.reload(module).get]) == ["2!"]


def test_our_code_counts_by_what_it_can_reach_and_prose_does_not(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "helpers", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
from helpers.esn import RotationESN
from helpers.fingerprint import fingerprint
from helpers.imported import PACKAGE
from helpers.methods import METHODS

def by_name(): return METHODS["siamese"]()
def by_import():
    from helpers import siamese
def by_attribute():
    import helpers.esn.rotation

def changes(file, old, new):
    things = RotationESN(), by_name, by_import, by_attribute
    before, path = [*map(fingerprint, things)], PACKAGE / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return "".join("x" if was != fingerprint(thing) else "." for was, thing in zip(before, things))

print(changes("esn/reservoir.py", "Leaky tanh units", "Units"))
print(changes("siamese.py", "MARGIN = 1.0", "MARGIN = 2.0"))
print(changes("plots/sheet.py", "= 8.4, 4.0", "= 8, 4"))
changes("esn/network.py", "from helpers.esn.reservoir", "from .reservoir")
print(changes("esn/reservoir.py", "np.tanh", "np.sin"))
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    options = {"env": environment, "cwd": tmp_path, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", script], **options)
    assert done.stdout.split() == ["....", ".xxx", "...x", "xx.x"], done.stderr


def test_the_package_as_imported_has_no_altered_setting():
    """Or a trial's name would depend on which modules happen to be loaded."""
    for module in code.reach([("helpers", None)]):
        if code.is_ours(module):
            importlib.import_module(module)
    about = describe(sys.modules["helpers"])
    assert about.settings == {} and about.only_ours and len(about.files) > 60


def test_a_cycle_is_described_and_what_cannot_be_is_run_here_each_time():
    loop, locked = [1], [threading.Lock()]
    loop.append(loop)
    before = fingerprint(loop)
    assert fingerprint(loop) == before and loop.insert(0, 2) is None and fingerprint(loop) != before
    assert trials.compute([partial(len, loop), partial(len, locked)]) == [3, 1]
    assert fingerprint(locked) != fingerprint(locked)


def total(cells):
    return sum(int(image.sum()) for image in cells)


def test_an_image_changed_after_loading_takes_effect(tmp_path, drawn):
    for i, image in enumerate(drawn[:2]):
        (tmp_path / str(i)).mkdir()
        Image.fromarray(image).save(tmp_path / f"{i}/cell.png")
    cells, gain = data.load(tmp_path), [1.0]
    both = [cells, shifts.changed(cells, lambda image: gain[0] * image)]
    first, name = trials.compute(partial(total, some) for some in both), fingerprint(cells)
    (tmp_path / "0/cell.png").touch()
    assert fingerprint(cells) == name
    Image.fromarray(drawn[2]).save(tmp_path / "0/cell.png")
    for gain[0] in (1.0, 0.5):  # noqa: B020
        assert trials.compute(partial(total, some) for some in both) == [*map(total, both)] != first


def test_an_array_changed_after_wrapping_leaves_the_cells_alone(drawn):
    images = drawn[:2].images(8)
    for cells in [Cells.from_arrays(given, ["a", "b"]) for given in (images, list(images))]:
        images[:] = 0
        assert total(cells) == total(drawn[:2].images(8))


def test_a_new_network_sees_a_changed_global_and_a_fitted_one_keeps_its_own(drawn, monkeypatch):
    from helpers import challenger
    from helpers.cnn import SoftmaxCNN

    cells = drawn.select(["LYT", "NGS"]).sample(4)
    notebook = {"__name__": "__main__", "activation": "relu"}
    exec(
        "from keras import Input, Sequential, layers\n"
        "def encoder(size, width):\n"
        "    return Sequential([Input((size, size, 3)), layers.Rescaling(1 / 99), layers.Flatten(),"
        " layers.Dense(width, activation)])",
        notebook,
    )
    method = partial(SoftmaxCNN, notebook["encoder"], size=4, width=4, epochs=1)
    first = method().fit(cells, cells.labels)
    before, notebook["activation"] = first.predict_proba(cells), "sigmoid"
    assert (method().fit(cells, cells.labels).embed(cells) > 0).all()
    assert np.array_equal(first.predict_proba(cells), before) and (first.embed(cells) == 0).any()

    ours = METHODS["challenger"](size=8, width=2, epochs=1, vote=0)
    loss = ours.fit(cells, cells.labels).history_["training"][1]
    monkeypatch.setattr(challenger, "SMOOTHING", 0.9)
    assert ours.fit(cells, cells.labels).history_["training"][1] != loss


def test_a_trial_of_our_own_is_shared_between_folders(tmp_path, drawn, monkeypatch):
    split = [(np.array([0, 100]), np.array([1, 101]))]
    first = trials.run({"m": DummyClassifier()}, drawn, split)
    monkeypatch.chdir(tmp_path)
    assert trials.run({"m": DummyClassifier()}, drawn, split).equals(first)


def test_the_packages_own_files_are_no_input_by_whichever_path_they_are_read():
    with reads.Watch() as watch:
        Path(os.path.relpath(PACKAGE.parent), "../src/helpers/forest.py").read_text()
        Path(__file__).read_text()
    assert [Path(name).name for name in watch.read] == ["test_cache.py"]


def test_workers_end_with_a_killed_process(tmp_path):
    script = (
        "import os, time; from functools import partial; from helpers import trials\n"
        "def wait(n): open(f'{n}-started', 'w').close(); time.sleep(100)\n"
        "trials.compute([partial(wait, 1), partial(wait, 2)])"
    )
    with psutil.Popen([sys.executable, "-c", script], cwd=tmp_path) as run:
        wait_for(lambda: len(list(tmp_path.glob("*-started"))) == 2)
        family = run.children(recursive=True)
        run.kill()
    assert len(family) >= 2

    def living(process):
        return process.is_running() and process.as_dict(["status"])["status"] != "zombie"

    wait_for(lambda: not any(map(living, family)) or time.sleep(0.2), 30)
