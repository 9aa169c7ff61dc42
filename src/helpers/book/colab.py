"""Set up the clone named on the command line in a Colab kernel, which runs this file.

A plain install would write tensorflow-cpu and xgboost-cpu over Colab's files of the same names,
and replace libraries under the running kernel.
"""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

# Colab's builds, its kernel, and what that kernel may have imported already.
KEPT = (
    "tensorflow", "keras", "xgboost", "ipykernel", "ipython", "jupyter-client",
    "matplotlib", "numpy", "pandas", "pillow", "psutil",
)  # fmt: skip
UNWANTED = ("tensorflow-cpu", "xgboost-cpu", "jupyterlab")


def _install(*arguments: str) -> None:
    # Output is shown only on failure: pip also warns of Colab's packages that no chapter uses.
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip could not install the book:\n{done.stderr}")


def set_up(root: Path) -> None:
    needs = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    needs = [need for need in needs if re.split(r"[^\w.-]", need)[0] not in KEPT + UNWANTED]
    _install(*needs, *(f"{name}=={version(name)}" for name in KEPT))
    _install("--no-deps", "--editable", str(root))
    sys.path.insert(0, str(root / "src"))  # only a new process would find an editable install


if __name__ == "__main__":
    set_up(Path(sys.argv[1]))
