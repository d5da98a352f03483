"""Local binary patterns: the uniform, rotation-invariant kind of Ojala, Pietikäinen and Mäenpää."""

import cv2
import numba
import numpy as np

from overflight.operators.tokens import Plane

PATTERNS = 10


def _code(ring: int) -> int:
    changes = (ring ^ (ring >> 1 | (ring & 1) << 7)).bit_count()
    return ring.bit_count() if changes <= 2 else PATTERNS - 1


_CODES = np.array([_code(ring) for ring in range(256)], np.uint8)


@numba.njit(cache=True, nogil=True)
def _rings(padded: Plane, step: int) -> Plane:
    """A bit for each neighbour, clockwise."""
    rings = np.empty((padded.shape[0] - 2 * step, padded.shape[1] - 2 * step), np.uint8)
    for row in range(len(rings)):
        north_west, west, south_west = padded[row], padded[row + step], padded[row + 2 * step]
        north, middle, south = north_west[step:], west[step:], south_west[step:]
        north_east, east, south_east = north[step:], middle[step:], south[step:]
        line = rings[row]
        for col in range(len(line)):
            level = middle[col]
            line[col] = (
                (north_west[col] >= level)
                | (north[col] >= level) << 1
                | (north_east[col] >= level) << 2
                | (east[col] >= level) << 3
                | (south_east[col] >= level) << 4
                | (south[col] >= level) << 5
                | (south_west[col] >= level) << 6
                | (west[col] >= level) << 7
            )
    return rings


def local_binary_patterns(plane: Plane, radius_px: int = 1) -> Plane:
    """How many of eight neighbours on a square are at least as bright as each pixel, or 9 if they are not one arc."""
    padded = cv2.copyMakeBorder(plane, radius_px, radius_px, radius_px, radius_px, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.LUT(_rings(np.asarray(padded, np.uint8), radius_px), _CODES), np.uint8)
