"""Colours along straight lines. They are logarithms, so that a shadow is the same step on any ground."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

# What a pixel shows. A ray may ask for no less than one of these.
NO_DATA, ROOF, OPEN = 0, 1, 2

# Positions are rounded to this fraction of a pixel, so that a window's origin cannot change a result.
_FINE = 32
_LOGS = np.log(4 + np.arange(1024) / 4)  # the 4 keeps noise in black from counting as contrast


@numba.njit(cache=True, nogil=True)
def shows(cover: Bytes, x: float, y: float) -> int:
    col, row = math.floor(x + 1e-4), math.floor(y + 1e-4)
    return int(cover[row, col]) if 0 <= row < cover.shape[0] and 0 <= col < cover.shape[1] else NO_DATA


@numba.njit(cache=True, nogil=True)
def trace(pixels: Bytes, cover: Bytes, start: complex, step: complex, first_open: int, colours: Floats) -> int:
    """Fill (n, 3) colours, and return how many there were before no-data or, from `first_open` on, a roof."""
    rows, cols = cover.shape
    for index in range(len(colours)):
        at = start + index * step
        fine_x, fine_y = math.floor((at.real - 0.5) * _FINE + 0.47), math.floor((at.imag - 0.5) * _FINE + 0.47)
        col, row, right, down = fine_x // _FINE, fine_y // _FINE, fine_x % _FINE, fine_y % _FINE
        if not (0 <= row < rows - 1 and 0 <= col < cols - 1):
            return index
        least = min(cover[row, col], cover[row, col + 1], cover[row + 1, col], cover[row + 1, col + 1])
        if least < (ROOF if index < first_open else OPEN):
            return index
        for band in range(3):
            upper = pixels[row, col, band] * (_FINE - right) + pixels[row, col + 1, band] * right
            lower = pixels[row + 1, col, band] * (_FINE - right) + pixels[row + 1, col + 1, band] * right
            colours[index, band] = _LOGS[(upper * (_FINE - down) + lower * down) * 4 // _FINE**2]
    return len(colours)


@numba.njit(cache=True, nogil=True, inline="always")
def brightness(colours: Floats, index: int) -> float:
    """Blue is left out, since the sky fills shadows with it."""
    return float(0.6 * colours[index, 0] + 0.4 * colours[index, 1])


@numba.njit(cache=True, nogil=True, inline="always")
def contrast(colours: Floats, first: int, second: int) -> float:
    red, green = colours[first, 0] - colours[second, 0], colours[first, 1] - colours[second, 1]
    blue = colours[first, 2] - colours[second, 2]
    grey = (red + green + blue) / 3
    # A change of hue is small beside one of light, and says more.
    return math.sqrt(grey**2 + 2 * ((red - grey) ** 2 + (green - grey) ** 2 + (blue - grey) ** 2))


@numba.njit(cache=True, nogil=True, inline="always")
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@numba.njit(cache=True, nogil=True, inline="always")
def ramp(value: float, span: tuple[float, float]) -> float:
    return min(max((value - span[0]) / (span[1] - span[0]), 0.0), 1.0)
