"""Turn cells in front of a round receptive field (Kainz et al. 2017, section 2.2)."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from numbers import Integral

import numba
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter
from sklearn.utils.validation import check_is_fitted

from helpers.classifier import CellClassifier
from helpers.images import Images, fit_crop, resize

TIGHT = 1.6  # the `radii` of fit_crop that frames a cell as closely as the paper's patches do


def disc(size: int) -> np.ndarray:
    """Return the pixels in the incircle of a square patch, as a ``(size, size)`` boolean mask."""
    # The extra 0.2 gives the paper's 332 inputs at size 20, where the exact radius gives 316.
    return np.hypot(*np.indices((size, size)) - (size - 1) / 2) <= size / 2 + 0.2


def disc_points(size: int) -> np.ndarray:
    """Return the row and column of each disc pixel, from the centre: shape ``(pixels, 2)``."""
    return np.argwhere(disc(size)) - (size - 1) / 2


def turn(patches: np.ndarray, angles: ArrayLike, size: int | None = None) -> np.ndarray:
    """Turn each patch counterclockwise, with bilinear interpolation, and read its disc.

    Parameters
    ----------
    patches
        Shape ``(n, side, side, channels)``.
    angles
        Degrees: one angle for all patches, or one for each.
    size
        Diameter of the disc in samples, spread over the whole patch. By default ``side``.

    Returns
    -------
    numpy.ndarray
        float32, shape ``(n, pixels * channels)``, in the order of ``patch[disc(size)].ravel()``.
    """
    side = patches.shape[1]
    points = disc_points(size or side) * side / (size or side)
    radians = np.radians(np.full(len(patches), angles, np.float64))
    return _sample(np.ascontiguousarray(patches, np.float32), radians, points)


@numba.njit(cache=True)
def _sample(patches: np.ndarray, radians: np.ndarray, points: np.ndarray) -> np.ndarray:
    n, side, _, channels = patches.shape
    last = side - 1
    samples = np.empty((n, len(points) * channels), np.float32)
    corners = np.empty(len(points), np.uint32)
    shares = np.empty((len(points), 2), np.float32)
    right, below = np.uint32(channels), np.uint32(side * channels)
    for i in range(n):
        if i == 0 or radians[i] != radians[i - 1]:
            cos, sin = np.cos(radians[i]), np.sin(radians[i])
            for p in range(len(points)):
                y = min(max(last / 2 + cos * points[p, 0] + sin * points[p, 1], 0), last)
                x = min(max(last / 2 - sin * points[p, 0] + cos * points[p, 1], 0), last)
                row, column = min(int(y), last - 1), min(int(x), last - 1)
                corners[p] = (row * side + column) * channels
                shares[p, 0], shares[p, 1] = y - row, x - column
        patch = patches[i].ravel()
        for c in range(channels):
            for p in range(len(points)):
                at, down, across = np.uint32(corners[p] + c), shares[p, 0], shares[p, 1]
                top = patch[at] + across * (patch[at + right] - patch[at])
                at += below
                bottom = patch[at] + across * (patch[at + right] - patch[at])
                samples[i, np.uint32(p * channels + c)] = top + down * (bottom - top)
    return samples


class RotationClassifier(CellClassifier):
    """What the network and the forest share: framing, patches, and prediction at an angle."""

    size: int
    colour: bool
    smooth: bool
    crop: float | None
    round_blur = False

    def predict_proba_turned(self, images: Images, angles: ArrayLike) -> np.ndarray:
        """Like ``predict_proba``, with each cell first turned counterclockwise.

        Parameters
        ----------
        images
            uint8 RGB images.
        angles
            Start angle in degrees, whole or not: one for all cells, or one for each.

        Returns
        -------
        numpy.ndarray
            Shape ``(n, classes)``.
        """
        check_is_fitted(self)
        angles = np.asarray(angles, np.float64)
        if angles.shape not in ((), (len(images),)) or not np.isfinite(angles).all():
            raise ValueError(f"Give one finite angle, or one for each of {len(images)} images.")
        angles = np.full(len(images), angles)
        probabilities = np.empty((len(images), len(self.classes_)))
        for cells in self._batches(len(images)):
            probabilities[cells] = self._vote(self._patches(images, cells), angles[cells])
        return probabilities

    def _predict_proba(self, images: Images) -> np.ndarray:
        return self.predict_proba_turned(images, 0)

    @abstractmethod
    def _vote(self, patches: np.ndarray, angles: np.ndarray) -> np.ndarray: ...

    def _frame(self, images: Images) -> None:
        self._check_whole(size=2)
        self.crop_ = fit_crop(images, TIGHT) if self.crop is None else self.crop

    def _patches(self, images: Images, cells: Iterable[int]) -> np.ndarray:
        """Return the chosen cells in [-1, 1], shape ``(n, side, side, channels)``."""
        side = self.size * (4 if self.smooth else 1)
        pixels = np.stack([resize([images[int(i)]], side, self.crop_)[0] for i in cells])
        patches = pixels.astype(np.float32) / 127.5 - 1
        if not self.colour:
            patches = patches.mean(axis=3, keepdims=True)
        if self.smooth:
            # Interpolation blurs more at 45° than at 0°. A fine grid under a round blur hides that.
            blur = partial(gaussian_filter, sigma=2.6, mode="nearest", axes=(1, 2))
            if not self.round_blur:
                return blur(patches)
            radii = np.hypot(*np.indices((side, side)) - (side - 1) / 2)[None, ..., None]
            inside = np.clip(side / 2 - radii, 0, 1).astype(np.float32)
            weights = blur(inside, mode="constant")
            patches = blur(patches * inside, mode="constant") / np.maximum(weights, 1e-6)
        return patches

    def _batches(self, n: int) -> list[np.ndarray]:
        return np.array_split(np.arange(n), -(-n // 320)) if n else []

    def _check_whole(self, **minimums: int) -> None:
        for name, minimum in minimums.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < minimum:
                raise ValueError(f"{name} must be a whole number from {minimum} up, not {value!r}.")
