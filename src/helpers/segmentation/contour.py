"""Find the best smooth outline round a point, by dynamic programming.

Rays from the point unroll the image into a table of angle by radius. A closed outline is then a
path through that table that picks one radius for each angle.
"""

import cv2
import numpy as np
from numba import njit

ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
# With radii in geometric steps, a small and a large cell of one shape pay the same for bending.
RADII = np.geomspace(4, 100, 128)
RAYS = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
GRID = (RAYS[:, None] * RADII[:, None]).astype(np.float32)
#: What a path pays to move by 0, 1, 2... radii from one angle to the next.
BENDING = 0.37 * np.arange(9) ** 2 / (1 + np.arange(9) / 4)


def outline(
    density: np.ndarray,
    votes: np.ndarray,
    nuclei: np.ndarray,
    nucleus: np.ndarray,
    centre: np.ndarray,
) -> np.ndarray:
    """Fill the smooth outline that encloses the most votes and runs along the clearest edges.

    Parameters
    ----------
    density
        Optical density, shape ``(height, width, 3)``.
    votes
        Above 0 where a pixel looks like part of the cell, shape ``(height, width)``.
    nuclei
        1 on and beside any nucleus, falling to 0 away from it. Edges count half there, for the
        edge of a nucleus is stronger than that of its cell.
    nucleus
        The mask of the cell's own nucleus.
    centre
        A point (x, y) inside the cell.

    Returns
    -------
    numpy.ndarray
        The boolean mask of the cell.
    """
    points = GRID + centre.astype(np.float32)
    x, y = cv2.split(points)
    height, width = votes.shape
    in_frame = (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)

    def unroll(picture: np.ndarray) -> np.ndarray:
        picture = picture.astype(np.float32)
        return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    # The logarithm lets the faint edge of pale cytoplasm compete with edges between dark things.
    contrast = unroll(np.log(density.clip(-0.03) + 0.15))
    red, green, blue = cv2.split(cv2.Sobel(contrast, -1, 1, 0, ksize=1))  # change along each ray
    darkening = (red + green) / 2
    hue_change = np.abs(red - blue) + np.abs(green - red)
    edge = 2.4 * np.tanh(np.maximum(-darkening, 0) / 0.23) + 0.46 * np.tanh(hue_change / 0.23)
    edge *= in_frame * (1 - unroll(nuclei) / 2)

    # A ray that darkens again, away from our nucleus, is probably entering a neighbour.
    trespass = np.maximum(darkening, 0) * unroll(~nucleus)
    enclosed = np.where(in_frame, unroll(votes), -0.03) - trespass
    radii = RADII[best_loop(enclosed.cumsum(axis=1) + edge, BENDING)]

    radii = (np.roll(radii, 1) + 2 * radii + np.roll(radii, -1)) / 4
    corners = np.rint(16 * (centre + RAYS * radii[:, None])).astype(np.int32)  # 4 binary places
    return cv2.fillPoly(np.zeros(votes.shape, np.uint8), [corners], (1,), shift=4).astype(bool)


@njit(cache=True)
def best_loop(gain: np.ndarray, bending: np.ndarray) -> np.ndarray:
    """Pick a column in each row of ``gain``, for the highest total less the cost of bending.

    This is Viterbi's algorithm. It goes round twice and keeps the lap in the middle, which has
    forgotten its free ends: in practice that is the best closed path, at a fraction of the cost.
    """
    angles, radii = gain.shape
    reach = len(bending) - 1
    # The best total of a path that gets to each step and radius, between walls of -inf.
    totals = np.zeros((2 * angles + 1, radii + 2 * reach))
    totals[1:] = -np.inf
    for step in range(2 * angles):
        best, here = totals[step + 1, reach : reach + radii], gain[step % angles]
        for move in range(-reach, reach + 1):
            before, cost = totals[step, reach + move :], bending[abs(move)]
            for radius in range(radii):
                best[radius] = max(best[radius], before[radius] - cost + here[radius])

    path = np.zeros(angles, np.int64)
    end = int(totals[-1].argmax())
    for step in range(2 * angles - 1, angles // 2 - 1, -1):
        path[step % angles] = end - reach
        came_from, top = end, -np.inf
        for move in range(-reach, reach + 1):
            total = totals[step, end + move] - bending[abs(move)]
            if total > top:
                came_from, top = end + move, total
        end = came_from
    return path
