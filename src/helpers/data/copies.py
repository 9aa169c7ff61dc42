"""Find the images that are copies of one another, though flipped, resized or compressed again.

Two images are copies if the fine detail of their thumbnails correlates under one of the square's
eight symmetries. That detail is kept as cosine coefficients, in which a flip only changes signs.
So their sizes, which no symmetry changes, find the few pairs that are worth a full comparison.
"""

from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SIDE, WAVES = 32, 16  # pixels of a thumbnail, and the cosines kept along each side
ALIKE = 0.97
CANDIDATES, ROWS = 4, 256
_DETAIL = 1 - np.exp(-((np.hypot(*np.indices((WAVES, WAVES))) / 8) ** 2), dtype=np.float32)


def detail(image: np.ndarray) -> np.ndarray:
    """An image's fine detail, shape ``(WAVES, WAVES)``. Zero if it is too small to have any."""
    if min(image.shape[:2]) < WAVES:
        return np.zeros((WAVES, WAVES), np.float32)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    thumbnail = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return dctn(thumbnail - thumbnail.mean(), norm="ortho")[:WAVES, :WAVES] * _DETAIL


def originals(details: np.ndarray) -> np.ndarray:
    """A number for each image, which it shares with its copies."""
    details = details.reshape(-1, WAVES, WAVES)
    details = details / np.maximum(np.linalg.norm(details, axis=(1, 2), keepdims=True), 1e-3)
    upper = np.triu_indices(WAVES)
    sizes = np.hypot(details[:, *upper], details[:, *upper[::-1]] * (upper[0] != upper[1]))
    links = [np.empty((2, 0), int)]
    for start in range(0, len(details), ROWS):
        # No symmetry correlates better than the sizes do. Each image looks at those before it.
        bounds = sizes[start : start + ROWS] @ sizes[: start + ROWS].T
        bounds[:, start:][np.triu_indices(len(bounds))] = 0
        rows = np.arange(len(bounds))
        for _ in range(CANDIDATES):
            nearest = np.array([bounds[row].argmax() for row in rows], int)
            possible = bounds[rows, nearest] >= ALIKE
            rows, nearest = rows[possible], nearest[possible]
            bounds[rows, nearest] = 0
            alike = _correlation(details[start + rows], details[nearest]) >= ALIKE
            links.append(np.array([start + rows[alike], nearest[alike]]))
    return _components(len(details), *np.hstack(links))


def linked(*marks: Any) -> np.ndarray:
    """Number the images so that two with an equal value in any of ``marks`` have one number."""
    first, second = [], []
    for mark in marks:
        codes = pd.factorize(np.asarray(mark, object))[0]
        marked = np.flatnonzero(codes >= 0)
        first.append(marked)
        second.append(marked[np.unique(codes[marked], return_index=True)[1]][codes[marked]])
    return _components(len(codes), np.concatenate(first), np.concatenate(second))


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number ``count`` things so that each of ``first`` has the number of its ``second``."""
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The best over the eight symmetries, pair by pair."""
    flips = np.array([1, -1])[:, None] ** np.arange(WAVES)
    products = np.stack([first, first.swapaxes(1, 2)]) * second
    return (flips @ products @ flips.T).max(axis=(0, 2, 3))
