import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run():
    """Run a command that must succeed, and return what it printed."""

    def run(*command, cwd=ROOT, **variables):
        done = subprocess.run(
            command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def clone(tmp_path, run):
    """A copy of the working tree, without what git ignores."""
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "clone" / name)
    return tmp_path / "clone"


@pytest.fixture
def tiny():
    """Parameters for chapter 4, which uses both TensorFlow and XGBoost."""
    return {"classes": ["BLA", "LYT"], "per_class": 16, "size": 24, "epochs": 1, "paper_epochs": 1}
