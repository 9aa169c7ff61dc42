"""Outline the cell at the centre of an image."""

import cv2
import numpy as np

from helpers.segmentation.paper import paper_steps, scale_channels


def white_balance(image: np.ndarray) -> np.ndarray:
    """Scale each channel so that the bare slide is nearly white."""
    pixels = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    slide = np.median(pixels[pixels[:, 1] >= np.percentile(pixels[:, 1], 90)], axis=0)
    return scale_channels(image, 240 / np.maximum(slide, 1))


def default_steps(image: np.ndarray) -> dict[str, np.ndarray]:
    """Take the nucleus and a band around it."""
    nucleus = paper_steps(image)["nucleus"]
    distance = cv2.distanceTransform((~nucleus).view(np.uint8), cv2.DIST_L2, 3)
    return {"nucleus": nucleus, "cell": distance < 0.06 * min(nucleus.shape)}
