"""The classifier: its settings, how it shows a turning cell to the reservoir, and its readout."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from helpers.esn.reservoir import (
    Reservoir,
    Step,
    add_rows,
    empty_gram,
    recurrent_weights,
    solve_readout,
)
from helpers.esn.rotation import RotationClassifier, disc, disc_points, turn
from helpers.images import Images

#: Experiment 4 of the paper: ``RotationESN(**PAPER)``.
PAPER: dict[str, Any] = {
    "units": 4000,
    "skip": 5,
    "spectral_radius": 0.8,
    "leak": 0.85,
    "connectivity": 0.3,
    "input_scale": 0.3,
    "bias_scale": 0.3,
    "field": None,
    "size": 20,
    "colour": False,
    "smooth": False,
    "relative": False,
    "steps": 360,
    "hold": False,
    "warmup": 0,
    "trim": 0.05,
    "readout": "steps",
    "direct": True,
    "ridge": 1e-2,
    "starts": 1,
    "mirror": False,
    "reservoirs": 1,
}

_WHITE = 0.7  # an empty slide's usual brightness, from -1 to 1
_FIELD_PIXELS = 4
_CHUNK_VALUES = 12_000_000  # states that wait to be added to a Gram matrix

Group = tuple[np.ndarray, np.ndarray]  # a Gram matrix, and a mask of the cells that it sums


class Trace(NamedTuple):
    """One row for each time step."""

    inputs: np.ndarray  #: ``(steps, inputs)``, zero on silent steps
    states: np.ndarray  #: ``(steps, units)``
    readouts: np.ndarray  #: ``(steps, classes)``


class RotationESN(RotationClassifier):
    """Classify a cell by the mean readout of a reservoir that watches it make one full turn.

    The defaults are our best settings; ``RotationESN(**PAPER)`` is the network of the paper.

    Parameters
    ----------
    units
        Size of the reservoir, N.
    skip
        Steps without a new angle after each one shown: the paper's Δφ when a step is one degree.
    spectral_radius, leak, connectivity
        Largest eigenvalue modulus of the recurrent weights, α of equation 1, and the share of the
        recurrent weights that are not zero.
    input_scale, bias_scale
        Input weights and biases are uniform between plus and minus these.
    field
        None connects every unit to every pixel. A number gives each unit four pixels, scattered
        about that far from a spot of its own, as a share of the patch's side.
    size
        Diameter of the receptive disc, in pixels.
    colour
        Whether a pixel is three inputs or their mean.
    smooth
        Whether to turn a finer, blurred patch, which looks more alike at every angle.
    round_blur
        Whether that blur draws on the disc alone. Otherwise the rim takes in the patch's corners,
        which hold other parts of the slide once the image is turned.
    relative
        Whether to shift the brightness so that the lightest eighth of every disc is equally light.
    crop
        Share of the image that the patch covers; None fits it to the training images.
        Give 1.0 for patches that are cut already.
    steps
        Time steps in one full turn.
    hold
        Whether skipped steps repeat the last input, instead of being silent (equation 2).
    warmup
        Steps before the recorded turn, in which the reservoir forgets that it began at rest.
    trim
        Share of the steps at each end of the turn that the mean of equation 5 leaves out.
    readout
        ``"steps"`` fits the targets at every step, as the paper does. ``"mean"`` fits them with
        each cell's mean state, which is all that equation 5 uses.
    direct
        Whether the readout sees the inputs as well as the states.
    ridge
        β of equation 3.
    starts, mirror
        The readouts are averaged over this many start angles, and over the mirror image's turns
        if ``mirror``. A ``"steps"`` readout is still trained on one turn of each cell.
    reservoirs
        Size of an ensemble. Each reservoir has its own readout, and their outputs are averaged.
    temperature
        Probabilities are the softmax of the mean readouts over this. It changes no label.
    random_state
        Seed.

    Attributes
    ----------
    reservoirs_ : list of helpers.esn.reservoir.Reservoir
    readouts_ : list of numpy.ndarray
        For each reservoir, shape ``(classes, features)``, over ``[1, states]`` or, if ``direct``,
        ``[1, states, inputs]``.
    crop_ : float
    """

    def __init__(
        self,
        units: int = 3000,
        skip: int = 0,
        spectral_radius: float = 0.5,
        leak: float = 1.0,
        *,
        connectivity: float = 0.001,
        input_scale: float = 1.5,
        bias_scale: float = 1.0,
        field: float | None = 0.05,
        size: int = 24,
        colour: bool = True,
        smooth: bool = True,
        round_blur: bool = True,
        relative: bool = True,
        crop: float | None = None,
        steps: int = 45,
        hold: bool = False,
        warmup: int = 5,
        trim: float = 0.0,
        readout: str = "mean",
        direct: bool = False,
        ridge: float = 2.0,
        starts: int = 1,
        mirror: bool = True,
        reservoirs: int = 1,
        temperature: float = 0.17,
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
        self.round_blur = round_blur
        self.relative = relative
        self.crop = crop
        self.steps = steps
        self.hold = hold
        self.warmup = warmup
        self.trim = trim
        self.readout = readout
        self.direct = direct
        self.ridge = ridge
        self.starts = starts
        self.mirror = mirror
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
            gram = self._empty_gram()
            for cells in self._batches(len(images)):
                everyone = [(gram, np.ones(len(cells), bool))]
                self._harvest(reservoir, self._patches(images, cells), targets[cells], everyone)
            self.readouts_.append(solve_readout(gram, len(self.classes_), self.ridge))

    def _vote(self, patches: np.ndarray, angles: np.ndarray) -> np.ndarray:
        scores = [
            self._mean_features(reservoir, patches, angles) @ readout.T  # equation 5
            for reservoir, readout in zip(self.reservoirs_, self.readouts_, strict=True)
        ]
        return self._probabilities(np.sum(scores, axis=0))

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
        if self.field is None:
            shape = (self.units, len(points) * channels)
            return rng.uniform(-self.input_scale, self.input_scale, shape).astype(np.float32)
        # A unit reads a few pixels round a spot. The spots gather where the nucleus is.
        spots = rng.normal(0, self.size / 6, (self.units, 1, 2))
        spreads = self.field * self.size * rng.uniform(0.3, 1.7, (self.units, 1, 1))
        _, pixels = KDTree(points).query(rng.normal(spots, spreads, (self.units, _FIELD_PIXELS, 2)))
        columns = (pixels[..., None] * channels + np.arange(channels)).ravel()
        rows = np.arange(self.units).repeat(_FIELD_PIXELS * channels)
        values = rng.uniform(-self.input_scale, self.input_scale, len(rows)).astype(np.float32)
        return sparse.csr_array((values, (rows, columns)), (self.units, len(points) * channels))

    @property
    def _direct_inputs(self) -> int:
        return self.reservoirs_[0].input_weights.shape[1] if self.direct else 0

    def _empty_gram(self) -> np.ndarray:
        """Start the Gram matrix of training rows ``[targets, 1, states, inputs]``."""
        return empty_gram(len(self.classes_) + 1 + self.units + self._direct_inputs)

    def _patches(self, images: Images, cells: Iterable[int]) -> np.ndarray:
        patches = super()._patches(images, cells)
        if self.relative:
            # The rim is left out: its blur takes in the corners, which change as the image turns.
            rim = patches.shape[1] // 12
            inner = np.pad(disc(patches.shape[1] - 2 * rim), rim)
            grey = np.sort(patches.mean(axis=3)[:, inner])
            patches += _WHITE - grey[:, -grey.shape[1] // 8 :].mean(axis=1)[:, None, None, None]
        return patches

    def _stream(self, patches: np.ndarray, angles: ArrayLike) -> Iterator[np.ndarray | None]:
        """Yield each step's inputs, shape ``(cells, inputs)``, or None on a silent step."""
        inputs = None
        for step in range(self.warmup + self.steps):
            if step % (self.skip + 1) == 0:
                inputs = turn(patches, np.add(angles, 360 * step / self.steps), self.size)
            elif not self.hold:
                inputs = None
            yield inputs

    def _watch(
        self, reservoir: Reservoir, patches: np.ndarray, angles: ArrayLike
    ) -> Iterator[Step]:
        """Yield what the readout sees at each step after the warm-up."""
        for inputs, states in islice(
            reservoir.run(self._stream(patches, angles)), self.warmup, None
        ):
            yield (inputs if self.direct else None), states

    def _average(self, steps: Iterable[Step]) -> np.ndarray:
        """Average ``[1, states, inputs]`` over the inference window: ``(cells, features)``."""
        margin = int(self.trim * self.steps)
        state_sum: Any = 0
        input_sum: Any = 0
        for step, (inputs, states) in enumerate(steps):
            if margin <= step < self.steps - margin:
                state_sum += states
                input_sum += 0 if inputs is None else inputs
        length = self.steps - 2 * margin
        means = np.ones((len(state_sum), 1 + self.units + self._direct_inputs))
        means[:, 1 : 1 + self.units] = state_sum / length
        means[:, 1 + self.units :] = input_sum / length
        return means

    def _mean_features(
        self, reservoir: Reservoir, patches: np.ndarray, angles: ArrayLike
    ) -> np.ndarray:
        """Average over all starts too. The readout is linear, so it may come after the mean."""
        # The starts spread round the circle, each at another place between two shown angles.
        offsets = np.arange(self.starts) / self.starts * 360 * (1 + (self.skip + 1) / self.steps)
        turns = [self._watch(reservoir, patches, np.add(angles, offset)) for offset in offsets]
        if self.mirror:  # mirroring a turned cell is turning the mirrored cell the other way
            mirrored = np.ascontiguousarray(patches[:, :, ::-1])
            turns += [self._watch(reservoir, mirrored, np.subtract(o, angles)) for o in offsets]
        return np.mean([self._average(steps) for steps in turns], axis=0)

    def _harvest(
        self, reservoir: Reservoir, patches: np.ndarray, targets: np.ndarray, groups: list[Group]
    ) -> np.ndarray:
        """Add the cells' training rows to each group's Gram matrix; return their mean features."""
        one_hot = np.eye(len(self.classes_), dtype=np.float32)[targets]  # equation 4
        if self.readout == "steps":
            return self._average(add_steps(self._watch(reservoir, patches, 0), one_hot, groups))
        means = self._mean_features(reservoir, patches, 0)
        for gram, members in groups:
            add_rows(gram, np.hstack([one_hot[members], means[members]]))
        return means

    def _probabilities(self, summed_scores: np.ndarray) -> np.ndarray:
        return softmax(summed_scores / (self.reservoirs * self.temperature), axis=1)

    def _record(self, stream: Iterable[np.ndarray | None]) -> Trace:
        reservoir, readout = self.reservoirs_[0], self.readouts_[0]
        silence = np.zeros((1, reservoir.input_weights.shape[1]), np.float32)
        steps = [(silence if u is None else u, x) for u, x in reservoir.run(stream)]
        inputs, states = (np.vstack(part) for part in zip(*steps, strict=True))
        features = np.hstack([states, inputs]) if self.direct else states
        return Trace(inputs, states, readout[:, 0] + features @ readout[:, 1:].T)


def add_steps(steps: Iterator[Step], one_hot: np.ndarray, groups: list[Group]) -> Iterator[Step]:
    """Pass the steps on, adding them to the Gram matrices a chunk at a time."""
    head = np.hstack([one_hot, np.ones((len(one_hot), 1), np.float32)])
    for first in steps:
        chunk = [first, *islice(steps, _CHUNK_VALUES // first[1].size)]
        # Silent steps make narrower rows, and so a cheaper product.
        silent = [[head, states] for inputs, states in chunk if inputs is None]
        driven = [[head, states, inputs] for inputs, states in chunk if inputs is not None]
        for kind in filter(None, (silent, driven)):
            rows = np.empty((len(head), len(kind), sum(p.shape[1] for p in kind[0])), np.float32)
            for step, parts in enumerate(kind):
                np.concatenate(parts, axis=1, out=rows[:, step])
            for gram, members in groups:
                add_rows(
                    gram, (rows if members.all() else rows[members]).reshape(-1, rows.shape[2])
                )
        yield from chunk
