"""Prepare training patches as Kainz et al. (2017, section 3.1) do: warps, flips and background."""

import cv2
import numpy as np

from helpers.images import Images, check_crop, check_image, resize


def swirl(patch: np.ndarray, degrees: float) -> np.ndarray:
    """Twist a patch counterclockwise: by ``degrees`` at its centre, fading to 0 at its incircle.

    Parameters
    ----------
    patch
        uint8, shape ``(height, width, 3)``, cropped to the cell.
    degrees
        Twist at the centre.

    Returns
    -------
    numpy.ndarray
        Same shape and type as ``patch``.
    """
    height, width, _ = check_image(patch).shape
    rows, columns = np.indices((height, width))
    centre = complex(width - 1, height - 1) / 2
    offset = columns + 1j * rows - centre
    fade = np.clip(1 - np.abs(offset) / (min(height, width) / 2), 0, None)
    source = (centre + offset * np.exp(1j * np.radians(degrees) * fade)).astype(np.complex64)
    # Bilinear interpolation would blur, and so mark the warped cells off from the background.
    return cv2.remap(
        patch, source.real, source.imag, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def augment(patches: np.ndarray, degrees: float = 35.0) -> np.ndarray:
    """Make six of each patch: itself, swirled one way and the other, and those three mirrored.

    Parameters
    ----------
    patches
        uint8, shape ``(n, size, size, 3)``, cropped to the cell.
    degrees
        Twist of the swirl.

    Returns
    -------
    numpy.ndarray
        uint8, shape ``(6 * n, size, size, 3)``. Patch ``i`` gives rows ``6 * i`` to
        ``6 * i + 5``, so ``np.repeat(labels, 6)`` labels them.
    """
    variants = np.empty((len(patches), 6, *patches.shape[1:]), np.uint8)
    for i, patch in enumerate(patches):
        variants[i, :3] = patch, swirl(patch, degrees), swirl(patch, -degrees)
        variants[i, 3:] = variants[i, :3, :, ::-1]
    return variants.reshape(-1, *patches.shape[1:])


def background(
    images: Images, size: int, crop: float, random_state: int | None = None
) -> np.ndarray:
    """Cut from each image a patch with no cell at its centre.

    This is :func:`helpers.images.resize` with the square moved off the cell, so both give the same
    scale and sharpness. Part of the cell may show at the rim. Where the frame leaves too little
    room (``crop`` above about 0.55) it is extended by its mirror image, which has no seam but is
    symmetric, as no real patch is.

    Parameters
    ----------
    images
        uint8 RGB images, each with a cell at its centre.
    size, crop
        As for :func:`helpers.images.resize`.
    random_state
        Seed.

    Returns
    -------
    numpy.ndarray
        uint8, shape ``(n, size, size, 3)``.
    """
    check_crop(crop)
    rng = np.random.default_rng(random_state)
    patches = np.empty((len(images), size, size, 3), np.uint8)
    for i, image in enumerate(images):
        patches[i] = resize([_off_centre(check_image(image), crop, rng)], size, crop)[0]
    return patches


def _off_centre(image: np.ndarray, crop: float, rng: np.random.Generator) -> np.ndarray:
    """Shift the frame to a spot with no nucleus that needs as little mirroring as possible."""
    shape = np.array(image.shape[:2])
    side = crop * shape.min()
    direction = rng.uniform(0, 2 * np.pi, 64)
    distance = side * rng.uniform(0.55, 0.8, 64)
    shifts = np.rint(distance * [np.sin(direction), np.cos(direction)]).astype(int).T
    margin = np.abs(shifts).max()
    padded = np.pad(image, [(margin, margin), (margin, margin), (0, 0)], mode="symmetric")

    # Nuclei are dark in green. Marrow is crowded, so a spot may well hold a neighbour.
    blur = max(1, round(side / 4))
    green = cv2.blur(padded[..., 1], (blur, blur)).astype(float)
    centre = margin + shape // 2
    light = 0.4 * green[tuple(centre)] + 0.6 * np.percentile(image[..., 1], 90)
    too_dark = np.maximum(light - green[tuple((centre + shifts).T)], 0)
    overhang = np.maximum(np.abs(shifts) + (side - shape) / 2, 0).sum(axis=1)
    row, column = margin + shifts[np.lexsort((overhang, too_dark))[0]]
    return padded[row : row + shape[0], column : column + shape[1]]
