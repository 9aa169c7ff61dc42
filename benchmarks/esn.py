"""Time the paper's echo state network against reservoirpy on one core, and measure its memory.

    python benchmarks/esn.py

Time does not depend on what the patches show, so they are random. reservoirpy gets our weights and
inputs, no gaps between cells, and the fastest of its settings in a short trial.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from itertools import product
from typing import Any

import numpy as np
from reservoirpy.nodes import Reservoir, Ridge
from scipy import sparse
from scipy.special import softmax
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from helpers.esn import PAPER, RotationESN
from helpers.esn.rotation import turn
from helpers.esn_protocols import cross_val_proba
from helpers.images import resize

CELLS, UNITS = 623, 1000
FOLDS = list(KFold(10, shuffle=True, random_state=0).split(range(CELLS)))


def cells(n: int) -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(0).integers(0, 256, (n, 20, 20, 3), np.uint8), np.arange(n) % 5


def network(units: int) -> RotationESN:
    return RotationESN(**PAPER | {"units": units}, crop=1.0, random_state=0)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


class Peer:
    """The same network in reservoirpy."""

    def __init__(self, esn: RotationESN, matrix: Callable[..., Any], dtype: type) -> None:
        ours, self.esn, self.dtype = esn.reservoirs_[0], esn, dtype
        self.node = Reservoir(
            W=matrix(ours.weights.astype(dtype)),
            Win=np.column_stack([ours.bias, ours.input_weights]).astype(dtype),
            lr=esn.leak,
            dtype=dtype,
        )
        self.node.initialize(np.zeros((1, 333), dtype))

    def streams(self, images: np.ndarray) -> np.ndarray:
        patches = resize(images, 20).mean(axis=3, keepdims=True) / 127.5 - 1
        streams = np.zeros((len(images), 360, 333), self.dtype)
        for angle in range(0, 360, self.esn.skip + 1):
            streams[:, angle, 0], streams[:, angle, 1:] = 1, turn(patches, angle)
        return streams

    def features(self, streams: np.ndarray) -> np.ndarray:
        units = self.esn.units
        features = np.ones((len(streams), 360, 1 + units + 332), self.dtype)
        for stream, rows in zip(streams, features, strict=True):
            # Its own first state is float64, which would convert float32 weights at every step.
            self.node.state = {"out": np.zeros(units, self.dtype)}
            rows[:, 1 : 1 + units], rows[:, 1 + units :] = self.node.run(stream), stream[:, 1:]
        return features

    def readout(self, features: np.ndarray, labels: np.ndarray) -> Ridge:
        targets = np.eye(5, dtype=self.dtype)[labels].repeat(360, axis=0)
        rows = features.reshape(len(targets), -1)
        # A few long series are faster than one for each cell.
        pieces = [np.array_split(table, -(-len(labels) // 30)) for table in (rows, targets)]
        return Ridge(self.esn.ridge, fit_bias=False).fit(*pieces)


def compare() -> None:
    images, labels = cells(CELLS)
    esn = network(UNITS).fit(images[:5], labels[:5])  # compiles
    trials = {}
    for matrix, dtype in product(
        [np.asarray, np.asfortranarray, sparse.csr_array], [np.float32, np.float64]
    ):
        peer = Peer(esn, matrix, dtype)
        trials[peer] = timed(peer.features, peer.streams(images[:4]))[1] / 4
        print(f"reservoirpy, {matrix.__name__} {dtype.__name__}: {trials[peer]:.3f} s a cell")
    peer = min(trials, key=trials.__getitem__)

    _, fit = timed(esn.fit, images, labels)
    _, tenfold = timed(cross_val_proba, esn, images, labels, FOLDS)
    features, peer_states = timed(peer.features, peer.streams(images))
    ridge, peer_ridge = timed(peer.readout, features, labels)
    theirs = softmax(ridge.run(features[:60, 18:342].mean(axis=1)) / esn.temperature, axis=1)
    difference = np.abs(theirs - esn.predict_proba(images[:60])).max()

    print(f"\n{f'N = {UNITS}, {CELLS} cells, skip {esn.skip}':<40}  ours s  reservoirpy s  ratio")
    for task, ours, peers in [
        ("fit", fit, peer_states + peer_ridge),
        ("tenfold, a fit for each fold (*)", tenfold, 10 * (peer_states + 0.9 * peer_ridge)),
        ("tenfold, all states kept in memory (*)", tenfold, peer_states + 9 * peer_ridge),
    ]:
        print(f"{task:<40}{ours:8.1f}{peers:15.1f}{peers / ours:7.1f}")
    print(
        f"(*) reservoirpy's time is scaled from its fit: {peer_states:.1f} s for all states, "
        f"which fill {features.nbytes / 1e9:.1f} GB, and {peer_ridge:.1f} s for the readout."
    )
    print(f"Largest difference between the two in a class probability: {difference:.1e}")


def peak_memory(n: int, steps: int, folds: int) -> tuple[float, float]:
    """Return the seconds and the peak resident gigabytes of a process that trains at N = 4,000."""
    esn, (images, labels) = network(4000).set_params(steps=steps), cells(n)
    with threadpool_limits(1):
        if folds:
            splits = KFold(folds, shuffle=True, random_state=0).split(images)
            _, seconds = timed(cross_val_proba, esn, images, labels, splits)
        else:
            _, seconds = timed(esn.fit, images, labels)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    print(f"One thread, CPU seconds; reservoirpy {version('reservoirpy')}, NumPy backend\n")
    # Memory comes first, because a child process starts from the peak of its parent.
    print("N = 4000  cells  steps  seconds  peak GB")
    for n, steps, folds in [(64, 360, 0), (320, 24, 0), (1280, 24, 0), (320, 24, 10)]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, peak = pool.apply(peak_memory, (n, steps, folds))
        print(f"{'tenfold' if folds else 'fit':<8}{n:7}{steps:7}{seconds:9.1f}{peak:9.2f}")
    print()
    with threadpool_limits(1):
        compare()


if __name__ == "__main__":
    main()
