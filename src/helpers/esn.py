"""An echo state network that watches a cell turn (Kainz et al. 2017)."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from helpers.images import Images
from helpers.reservoir import Reservoir, add_rows, empty_gram, recurrent_weights, solve_readout
from helpers.rotation import RotationClassifier, disc_points, turn

#: Experiment 4 of the paper: ``RotationESN(**PAPER)``.
PAPER: dict[str, Any] = {
    "units": 4000,
    "skip": 5,
    "spectral_radius": 0.8,
    "leak": 0.85,
    "connectivity": 0.3,
    "input_scale": 0.1,
    "bias_scale": 0.1,
    "field": None,
    "size": 20,
    "colour": False,
    "smooth": False,
    "steps": 360,
    "hold": False,
    "warmup": 0,
    "trim": 0.05,
    "readout": "steps",
    "direct": True,
    "ridge": 1e-2,
    "starts": 1,
    "reservoirs": 1,
}

_CHUNK_BYTES = 120e6  # states that wait to be added to a Gram matrix
_GRAM_BYTES = 800e6  # Gram matrices that cross-validation holds at once


class Trace(NamedTuple):
    """One row for each time step."""

    inputs: np.ndarray  #: ``(steps, inputs)``, zero on silent steps
    states: np.ndarray  #: ``(steps, units)``
    readouts: np.ndarray  #: ``(steps, classes)``


class RotationESN(RotationClassifier):
    """Classify a cell by the mean readout of a reservoir that watches it make one full turn.

    The defaults are our best settings; ``RotationESN(**PAPER)`` is the network of the paper.
    """

    def __init__(
        self,
        units: int = 2000,
        skip: int = 0,
        spectral_radius: float = 0.5,
        leak: float = 1.0,
        *,
        connectivity: float = 0.002,
        input_scale: float = 1.0,
        bias_scale: float = 1.0,
        field: float | None = 0.1,
        size: int = 24,
        colour: bool = True,
        smooth: bool = True,
        crop: float | None = None,
        steps: int = 60,
        hold: bool = False,
        warmup: int = 5,
        trim: float = 0.0,
        readout: str = "mean",
        direct: bool = False,
        ridge: float = 1.0,
        starts: int = 1,
        reservoirs: int = 1,
        temperature: float = 0.15,
        random_state: int | None = None,
    ) -> None:
        self.units = units
        self.skip = skip
        self.spectral_radius = spectral_radius
        self.leak = leak
        self.connectivity = connectivity
        self.input_scale = input_scale
        self.bias_scale = bias_scale
        self.field = field
        self.size = size
        self.colour = colour
        self.smooth = smooth
        self.crop = crop
        self.steps = steps
        self.hold = hold
        self.warmup = warmup
        self.trim = trim
        self.readout = readout
        self.direct = direct
        self.ridge = ridge
        self.starts = starts
        self.reservoirs = reservoirs
        self.temperature = temperature
        self.random_state = random_state

    def trace(self, image: np.ndarray, angle: float = 0.0) -> Trace:
        """Record the first reservoir while one cell turns from ``angle``, warm-up included."""
        check_is_fitted(self)
        return self._record(self._stream(self._patches([image], [0]), angle))

    def _fit(self, images: Images, targets: np.ndarray) -> None:
        self._prepare(images)
        self.readouts_ = []
        for reservoir in self.reservoirs_:
            gram = empty_gram(self._width)
            for cells in self._batches(len(images)):
                everyone = [(gram, np.ones(len(cells), bool))]
                self._harvest(reservoir, self._patches(images, cells), targets[cells], everyone)
            self.readouts_.append(solve_readout(gram, len(self.classes_), self.ridge))

    def _vote(self, patches: np.ndarray, angles: np.ndarray) -> np.ndarray:
        scores = [
            self._mean_features(reservoir, patches, angles) @ readout.T  # equation 5
            for reservoir, readout in zip(self.reservoirs_, self.readouts_, strict=True)
        ]
        return softmax(np.mean(scores, axis=0) / self.temperature, axis=1)

    def _prepare(self, images: Images) -> None:
        """Check the parameters, frame the cells and draw the weights that are never trained."""
        self._check_whole(units=1, skip=0, steps=1, warmup=0, starts=1, reservoirs=1)
        for name, valid, wanted in [
            ("spectral_radius", self.spectral_radius >= 0, "at least 0"),
            ("leak", 0 < self.leak <= 1, "above 0 and at most 1"),
            ("connectivity", 0 < self.connectivity <= 1, "above 0 and at most 1"),
            ("input_scale", self.input_scale > 0, "above 0"),
            ("bias_scale", self.bias_scale >= 0, "at least 0"),
            ("field", self.field is None or self.field > 0, "None or above 0"),
            ("trim", 0 <= self.trim < 0.5, "at least 0 and below 0.5"),
            ("readout", self.readout in ("steps", "mean"), "'steps' or 'mean'"),
            ("ridge", self.ridge > 0, "above 0"),
            ("temperature", self.temperature > 0, "above 0"),
        ]:
            if not valid:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        self._frame(images)
        self.window_ = range(
            self.warmup + int(self.trim * self.steps),
            self.warmup + self.steps - int(self.trim * self.steps),
        )
        self.reservoirs_ = [
            Reservoir(
                self._input_weights(rng),
                rng.uniform(-self.bias_scale, self.bias_scale, self.units).astype(np.float32),
                recurrent_weights(self.units, self.connectivity, self.spectral_radius, rng),
                float(self.leak),
            )
            for rng in np.random.default_rng(self.random_state).spawn(self.reservoirs)
        ]

    def _input_weights(self, rng: np.random.Generator) -> np.ndarray | sparse.csr_array:
        points = disc_points(self.size)
        channels = 3 if self.colour else 1
        shape = (self.units, len(points) * channels)
        weights = rng.uniform(-self.input_scale, self.input_scale, shape).astype(np.float32)
        if self.field is None:
            return weights
        centres = points[rng.integers(len(points), size=self.units)]
        near = np.linalg.norm(centres[:, None] - points, axis=2) <= self.field * self.size
        return sparse.csr_array(weights * near.repeat(channels, axis=1))

    @property
    def _width(self) -> int:
        """Length of a training row: ``[targets, 1, states, inputs]``."""
        inputs = self.reservoirs_[0].input_weights.shape[1]
        return len(self.classes_) + 1 + self.units + (inputs if self.direct else 0)

    def _stream(self, patches: np.ndarray, angles: ArrayLike) -> Iterator[np.ndarray | None]:
        """Yield each step's inputs, shape ``(cells, inputs)``, or None on a silent step."""
        inputs = None
        for step in range(self.warmup + self.steps):
            if step % (self.skip + 1) == 0:
                inputs = turn(patches, np.add(angles, 360 * step / self.steps), self.size)
            elif not self.hold:
                inputs = None
            yield inputs

    def _features(self, inputs: np.ndarray | None, states: np.ndarray) -> list[np.ndarray]:
        """Return what the readout sees, leaving out the inputs where they are zero."""
        bias = np.ones((len(states), 1), np.float32)
        return [bias, states, inputs] if self.direct and inputs is not None else [bias, states]

    def _harvest(
        self,
        reservoir: Reservoir,
        patches: np.ndarray,
        targets: np.ndarray,
        grams: list[tuple[np.ndarray, np.ndarray]],
    ) -> np.ndarray:
        """Add to each Gram matrix the rows of the cells in its mask; return the mean features."""
        one_hot = np.eye(len(self.classes_), dtype=np.float32)[targets]  # equation 4
        if self.readout == "mean":
            means = self._mean_features(reservoir, patches, 0)
            for gram, members in grams:
                add_rows(gram, np.hstack([one_hot[members], means[members]]))
            return means

        def recording() -> Iterator[list[np.ndarray]]:
            run = islice(reservoir.run(self._stream(patches, 0)), self.warmup, None)
            length = max(1, int(_CHUNK_BYTES / (4 * len(patches) * self._width)))
            while chunk := [self._features(*step) for step in islice(run, length)]:
                for parts in (2, 3):  # silent steps make narrower rows, and a cheaper product
                    steps = [[one_hot, *step] for step in chunk if len(step) == parts]
                    for gram, members in grams:
                        if steps and members.any():
                            pick = slice(None) if members.all() else members
                            add_rows(gram, np.block([[p[pick] for p in step] for step in steps]))
                yield from chunk

        means = self._average(recording())
        return means

    def _average(self, steps: Iterable[list[np.ndarray]]) -> np.ndarray:
        """Average features over the inference window, given the steps after the warm-up."""
        sums: dict[int, np.ndarray] = {}
        for step, parts in enumerate(steps, self.warmup):
            for i, part in enumerate(parts):
                if i not in sums:
                    sums[i] = np.zeros_like(part)
                if step in self.window_:
                    sums[i] += part
        return np.hstack(list(sums.values()), dtype=np.float64) / len(self.window_)

    def _mean_features(
        self, reservoir: Reservoir, patches: np.ndarray, angles: ArrayLike
    ) -> np.ndarray:
        """Return shape ``(cells, features)``. The readout is linear, so it can come after this."""
        means = []
        for start in range(self.starts):
            # Spread the starts round the circle, each at another place between two shown angles.
            offset = start / self.starts * (360 + 360 * (self.skip + 1) / self.steps)
            run = reservoir.run(self._stream(patches, np.add(angles, offset)))
            means.append(self._average(self._features(*s) for s in islice(run, self.warmup, None)))
        return np.mean(means, axis=0)

    def _record(self, stream: Iterable[np.ndarray | None]) -> Trace:
        reservoir, readout = self.reservoirs_[0], self.readouts_[0]
        silence = np.zeros((1, reservoir.input_weights.shape[1]), np.float32)
        steps = [(silence if u is None else u, x) for u, x in reservoir.run(stream)]
        inputs, states = (np.vstack(part) for part in zip(*steps, strict=True))
        return Trace(inputs, states, np.hstack(self._features(inputs, states)) @ readout.T)
