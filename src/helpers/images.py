"""Bring images of any size to the one size and framing that a method expects."""

import tempfile
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from PIL import Image

MOST_IN_MEMORY = 2**30  # bytes


class Images(Protocol):
    """uint8 RGB images: an ``(n, height, width, 3)`` array, a list of images, or lazy cells."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> np.ndarray: ...

    def __iter__(self) -> Iterator[np.ndarray]: ...


def check_image(image: np.ndarray) -> np.ndarray:
    """Return ``image`` as an array, or say why it is not a uint8 RGB image."""
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise ValueError(
            "Each image must be a uint8 array of shape (height, width, 3), "
            f"but one is {image.dtype} of shape {image.shape}."
        )
    return image


def check_crop(crop: float) -> None:
    if not 0 < crop <= 1:
        raise ValueError(f"crop must be above 0 and at most 1, not {crop}.")


def resize(images: Images, size: int, crop: float = 1.0) -> np.ndarray:
    """Cut the central square out of each image and scale it, reading one image at a time.

    Parameters
    ----------
    images
        uint8 RGB images, which may differ in size.
    size
        Side of the result, in pixels.
    crop
        Side of the square, as a share of the image's shorter side.

    Returns
    -------
    numpy.ndarray
        uint8, shape ``(n, size, size, 3)``. Above a gigabyte it is backed by a temporary file.
    """
    check_crop(crop)
    resized = _room((len(images), size, size, 3))
    for i, image in enumerate(images):
        picture = Image.fromarray(check_image(image))
        x, y, half = picture.width / 2, picture.height / 2, crop * min(picture.size) / 2
        box = (x - half, y - half, x + half, y + half)
        resized[i] = np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR, box))
    return resized


def _room(shape: tuple[int, ...]) -> np.ndarray:
    if np.prod(shape) <= MOST_IN_MEMORY:
        return np.empty(shape, np.uint8)
    with tempfile.TemporaryFile() as file:
        # Written out, because filling the disk through a memory map would crash the process.
        file.writelines(bytes(int(np.prod(shape[1:]))) for _ in range(shape[0]))
        return np.memmap(file, np.uint8, "r+", shape=shape)


def fit_crop(images: Images, radii: float = 2.0) -> float:
    """Find the share of the frame that the centre cell takes, to pass to :func:`resize`.

    Data sets leave very different margins around their cells. Averaged over many images the
    neighbours blur away and the centre cell remains as a dark spot. The crop reaches ``radii``
    times as far as the radius at which that spot has faded by half.
    """
    size = 48
    chosen = np.linspace(0, len(images) - 1, min(len(images), 256)).astype(int)
    green = np.mean([resize([images[int(i)]], size)[0, ..., 1] for i in chosen], axis=0)
    ring = np.hypot(*np.indices(green.shape) - (size - 1) / 2).astype(int).ravel()
    profile = (np.bincount(ring, green.ravel()) / np.bincount(ring))[: size // 2]
    centre, margin = profile[:4].min(), profile.max()
    if margin - centre < 20:  # no dark spot to frame
        return 1.0
    rising = np.maximum.accumulate(np.where(np.arange(len(profile)) < 4, centre, profile))
    radius = np.interp((centre + margin) / 2, rising, np.arange(len(profile)) + 0.5)
    return round(float(np.clip(radii * radius / (size / 2), 0.25, 1.0)), 2)
