"""Time the way from a JPEG file to its 144 features, against plain scikit-image and SciPy.

Run as ``MARROWBOOK_DATA=DIR python benchmarks/features.py``, where ``DIR/mll`` holds the cells.
"""

import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from helpers.features import extract
from helpers.segmentation import segment

CELLS = 60
REPEATS = 3


def read(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("RGB"))


def main() -> None:
    home = os.environ.get("MARROWBOOK_DATA")
    paths = sorted(Path(home, "mll").rglob("*.jpg")) if home else []
    if not paths:
        sys.exit("Set MARROWBOOK_DATA to a data home that holds the folder mll.")
    paths = paths[:: max(len(paths) // CELLS, 1)][:CELLS]
    plain = runpy.run_path(str(Path(__file__).parents[1] / "tests/plain_features.py"))["features"]

    jobs: dict[str, Callable[[list[Path]], object]] = {
        "features, paper, plain": lambda files: [plain(read(file)) for file in files],
        "features, paper": lambda files: extract([read(file) for file in files], "paper"),
        "features, default": lambda files: extract([read(file) for file in files]),
        "segmentation, paper": lambda files: [segment(read(file), "paper") for file in files],
        "segmentation, default": lambda files: [segment(read(file)) for file in files],
        "reading alone": lambda files: [read(file) for file in files],
    }
    results = {}
    times: dict[str, list[float]] = {name: [] for name in jobs}
    with threadpool_limits(1):
        for job in jobs.values():
            job(paths[:2])  # compiles
        for _ in range(REPEATS):  # in turn, so that a busy moment does not favour one job
            for name, job in jobs.items():
                start = time.process_time()
                results[name] = job(paths)
                times[name].append(1000 * (time.process_time() - start) / len(paths))

    ms = {name: np.median(values) for name, values in times.items()}
    print(f"{len(paths)} MLL cells, from the file, on one core; median of {REPEATS} runs")
    print(f"{'':24}ms a cell")
    for name in jobs:
        print(f"{name:24}{ms[name]:9.2f}")
    slow, fast = "features, paper, plain", "features, paper"
    gap = np.abs(np.asarray(results[fast]) - np.asarray(results[slow])).max()
    print(f"{ms[slow] / ms[fast]:.1f} times faster than plain; largest difference {gap:.0e}")


if __name__ == "__main__":
    main()
