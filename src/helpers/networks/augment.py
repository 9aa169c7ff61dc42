"""Changes to a batch of square images that leave each cell's class as it is."""

from collections.abc import Iterator

import cv2
import numpy as np


def symmetries(images: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the batch in each of the square's eight turns and mirrorings, the four flips first."""
    for turned in (images, images.swapaxes(1, 2)):
        for rows in (1, -1):
            for columns in (1, -1):
                yield turned[:, ::rows, ::columns]


def flip(images: np.ndarray, rng: np.random.Generator, turns: bool = False) -> np.ndarray:
    """Flip each image up-down and left-right at random, and with ``turns`` by quarter turns too."""
    views = list(symmetries(images))
    choices = rng.integers(8 if turns else 4, size=len(images))
    return np.stack([views[choice][i] for i, choice in enumerate(choices)])


def move(
    image: np.ndarray, degrees: float, zoom: float = 1, shift: np.ndarray | float = 0
) -> np.ndarray:
    """Turn and zoom one image about its centre, then shift it by a share of its side."""
    size = len(image)
    motion = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, degrees, zoom)
    motion[:, 2] = motion[:, 2] + shift * size
    return cv2.warpAffine(image, motion, (size, size), borderMode=cv2.BORDER_REFLECT)


def jitter(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mirror and turn each image by any angle, and nudge its size, position and stain."""
    jittered = flip(images, rng)
    levels = np.arange(256)[:, None, None] / 255
    for image in jittered:
        degrees, zoom = rng.uniform(0, 360), rng.uniform(0.94, 1.06)
        moved = move(image, degrees, zoom, rng.uniform(-0.04, 0.04, 2))
        # More stain multiplies optical density, which raises brightness to a power.
        stain = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.04, 3))
        image[:] = cv2.LUT(moved, np.rint(255 * levels**stain).astype(np.uint8))
    return jittered
