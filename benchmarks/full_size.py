"""Load, audit and measure a generated set of MLL's size and layout, and a part of it.

    python benchmarks/full_size.py [CELLS ...]

The images are drawn cells at 250 pixels, each turned, zoomed and shifted at random. Every hundredth
is a flipped, smaller copy of an earlier one. The whole set takes 2 GB in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil

from helpers import data, trials
from helpers.data import drawing
from helpers.features import extract
from helpers.networks.augment import move

# Matek et al. (2021)
COUNTS = {
    "ABE": 8, "ART": 19630, "BAS": 441, "BLA": 11973, "EBO": 27395, "EOS": 5883, "FGC": 47,
    "HAC": 409, "KSC": 42, "LYI": 65, "LYT": 26242, "MMZ": 3055, "MON": 4040, "MYB": 6557,
    "NGB": 9968, "NGS": 29424, "NIF": 3538, "OTH": 294, "PEB": 2740, "PLM": 7629, "PMO": 11994,
}  # fmt: skip
TOTAL = sum(COUNTS.values())


def generate(root, cells):
    drawn = [drawing.draw(code, i, 250).image for code in drawing.CLASSES for i in range(10)]
    rng = np.random.default_rng(0)
    for code, count in COUNTS.items():
        for i in range(-(-count * cells // TOTAL)):
            start = i // 1000 * 1000
            folder = root / "BM_cytomorphology_data" / code / f"{start + 1:04}-{start + 1000}"
            folder.mkdir(parents=True, exist_ok=True)
            motion = rng.uniform(0, 360), rng.uniform(0.8, 1.2), rng.uniform(-0.1, 0.1, 2)
            image = move(drawn[rng.integers(len(drawn))], *motion)[..., ::-1]
            if i % 100 == 0:
                original = image
            elif i % 100 == 99:
                image = cv2.resize(original[::-1], (160, 160))
            cv2.imwrite(folder / f"{code}_{i + 1:05}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])


def work(root):
    start = time.perf_counter()
    cells = data.load(root)
    loaded = time.perf_counter()
    data.load(root)
    again = time.perf_counter()
    table = trials.measure(partial(extract, segmentation="paper"), cells)
    each = 1000 * (time.perf_counter() - again) / len(cells)
    assert cells.name == "mll" and table.shape == (len(cells), 144)
    planted = np.flatnonzero(np.char.endswith(cells.ids, "00.jpg"))
    found = (cells.groups[planted] == cells.groups[planted - 99]).sum()
    print(
        f"{len(cells):,} cells: audit {loaded - start:.0f} s, "
        f"{found} of {len(planted)} copies found, "
        f"load again {again - loaded:.1f} s, features {each:.2f} ms a cell",
        end=", ",
    )


def main(sizes):
    for cells in sizes:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder, "mll"), cells)
            cache = {"MARROWBOOK_CACHE": f"{folder}/cache"}
            command = [sys.executable, __file__, "work", f"{folder}/mll"]
            run, peak = psutil.Popen(command, env=os.environ | cache, stderr=subprocess.DEVNULL), 0
            while run.poll() is None:
                family = [run, *run.children(recursive=True)]
                used = (process.as_dict(["memory_info"])["memory_info"] for process in family)
                peak = max(peak, sum(memory.rss for memory in used if memory))
                time.sleep(0.5)
            assert run.returncode == 0
            print(f"peak of all processes {peak / 1e9:.1f} GB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["work"]:
        work(sys.argv[2])
    else:
        main(list(map(int, sys.argv[1:])) or [TOTAL // 16, TOTAL])
