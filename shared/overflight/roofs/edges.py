"""Colour edges: how strong they are at each pixel, and which way they run."""

import math
from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.errors import ImageError
from overflight.roofs.plane import Floats, Mask

Bytes = NDArray[np.uint8]

BRIGHTNESS, GREENNESS, WARMTH, STRENGTH = range(4)
NEUTRAL = 128  # the greenness and warmth of grey
UNSEEN = 255  # the strength of a pixel at or beside no data
_UNSEEN_SUPPORT = 0.4  # a side that leaves the image is neither confirmed nor refuted
_FULL = 250
# In logarithms, shade changes the brightness of a surface and hardly its colour.
_LOGARITHM = np.round(90 * np.log1p(np.arange(256) / 16)).astype(np.uint8)
_CHANNEL_WEIGHTS = (1.0, 0.6, 0.7)
_FAINT = 2.0  # a gradient that is as likely to be noise, in levels a pixel
_TUNING = np.clip(2.2 * np.cos(np.arange(256) * np.pi / 128) - 1.2, 0, 1) / _FULL  # nil beyond 28°


@dataclass(frozen=True, eq=False)
class Edges:
    planes: Bytes  # (rows, cols, 4): brightness, greenness, warmth, and the edge's strength
    heading: Bytes  # (rows, cols): the edge's direction, in 256ths of a half turn from x towards y
    crest: Mask  # (rows, cols): where the gradient is steepest across the edge
    resolution_m: float


def find_edges(pixels: Bytes, valid: Mask, resolution_m: float) -> Edges:
    """`pixels` is (rows, cols, bands). With three bands or more, the first are red, green and blue."""
    if pixels.ndim != 3 or pixels.dtype != np.uint8 or pixels.shape[:2] != valid.shape or not pixels.size:
        raise ImageError(
            f"Edges need bytes of shape (rows, cols, bands) and a mask of (rows, cols), "
            f"but got {pixels.dtype} of {pixels.shape} and {valid.shape}."
        )
    colours = _colours(pixels)
    # A binomial blur of this order is about as wide on the ground at any resolution.
    order = 2 * max(1, min(8, round(0.2 / resolution_m**2)))
    smooth = np.array([math.comb(order, k) for k in range(order + 1)], np.float32) / 2**order
    slope = np.convolve(smooth, [-0.5, 0, 0.5]).astype(np.float32)
    across = np.convolve(smooth, [0.25, 0.5, 0.25]).astype(np.float32)
    xx, yy, xy = np.zeros((3, *valid.shape), np.float32)
    for colour, weight in zip(colours, _CHANNEL_WEIGHTS, strict=True):
        dx = cv2.sepFilter2D(colour, cv2.CV_32F, slope, across) * np.float32(weight)
        dy = cv2.sepFilter2D(colour, cv2.CV_32F, across, slope) * np.float32(weight)
        xx += dx * dx
        yy += dy * dy
        xy += dx * dy
    seen = cv2.erode(valid.astype(np.uint8), np.ones((len(slope), len(slope)), np.uint8)).astype(np.bool_)
    # Di Zenzo's gradient, less the part on whose direction the colours disagree.
    gradient = np.sqrt(np.sqrt((xx - yy) ** 2 + 4 * xy**2)) * seen
    heading = np.rint(np.arctan2(-2 * xy, yy - xx) * np.float32(128 / np.pi)).astype(np.int16).astype(np.uint8)

    # Against the gradients around it, the eave of a dull roof counts as much as that of a bright one.
    span_px = 2 * round(2 / resolution_m) + 1
    usual = cv2.boxFilter(np.rint(gradient * 8), -1, (span_px, span_px), normalize=False) / np.float32(8 * span_px**2)
    faint = _FAINT * min(1.0, resolution_m / 0.3)
    strength = (_FULL * gradient**2 / (gradient**2 + 0.6 * usual**2 + faint**2)).astype(np.uint8)
    strength[~seen] = UNSEEN
    planes = np.stack([*(cv2.blur(colour, (3, 3)) for colour in colours), strength], axis=-1).astype(np.uint8)
    return Edges(planes, heading, _crests(gradient, heading) & (strength > 0.2 * _FULL), resolution_m)


def support_along(edges: Edges, start: Floats, end: Floats, samples: int) -> Floats:
    """(n, samples): from 0 to 1, how well an edge within half a metre follows each segment."""
    found = np.zeros((len(start), samples))
    start, run = (np.ascontiguousarray(a, np.float64) for a in (start, end - start))
    _along(edges.planes, edges.heading, start, run, max(1.0, 0.4 / edges.resolution_m), found)
    return found


@numba.njit(cache=True, nogil=True)
def heading_of(dx: float, dy: float) -> int:
    return math.floor(math.atan2(dy, dx) * 256 / math.pi + 0.5) & 255


@numba.njit(cache=True, nogil=True, forceinline=True)
def support(planes: Bytes, heading: Bytes, x: float, y: float, wanted: int) -> float:
    """From 0 to 1, how strong an edge at this point runs in the wanted heading."""
    if x < 0 or y < 0 or x >= heading.shape[1] or y >= heading.shape[0]:
        return _UNSEEN_SUPPORT
    row, col = np.uint64(y), np.uint64(x)
    strength = planes[row, col, STRENGTH]
    return _UNSEEN_SUPPORT if strength == UNSEEN else float(strength * _TUNING[(heading[row, col] - wanted) & 255])


@numba.njit(cache=True, nogil=True, forceinline=True)
def support_near(
    planes: Bytes, heading: Bytes, x: float, y: float, aside_x: float, aside_y: float, wanted: int
) -> float:
    """The best support at this point and one step to either side."""
    return max(
        support(planes, heading, x, y, wanted),
        support(planes, heading, x + aside_x, y + aside_y, wanted),
        support(planes, heading, x - aside_x, y - aside_y, wanted),
    )


def _colours(pixels: Bytes) -> list[Bytes]:
    if pixels.shape[2] < 3:
        grey = np.full(pixels.shape[:2], NEUTRAL, np.uint8)
        return [_LOGARITHM[pixels[..., 0]], grey, grey]
    red, green, blue = (_LOGARITHM[pixels[..., band]].astype(np.int16) for band in range(3))
    mixes = (red + green + blue) // 3, NEUTRAL + 3 * (2 * green - red - blue) // 2, NEUTRAL + 3 * (red - blue) // 2
    return [np.clip(mix, 0, 255).astype(np.uint8) for mix in mixes]


@numba.njit(cache=True, nogil=True)
def _crests(gradient: NDArray[np.float32], heading: Bytes) -> Mask:
    crest = np.zeros(gradient.shape, np.bool_)
    for row in range(1, gradient.shape[0] - 1):
        for col in range(1, gradient.shape[1] - 1):
            eighth = ((heading[row, col] + 32) >> 6) & 3
            down, right = (1, 1, 0, 1)[eighth], (0, -1, 1, 1)[eighth]
            here = gradient[row, col]
            crest[row, col] = (here >= gradient[row + down, col + right]) & (here > gradient[row - down, col - right])
    return crest


@numba.njit(cache=True, nogil=True)
def _along(planes: Bytes, heading: Bytes, start: Floats, run: Floats, slack_px: float, found: Floats) -> None:
    for i in range(len(start)):
        dx, dy = run[i, 0], run[i, 1]
        wanted, scale = heading_of(dx, dy), slack_px / max(math.hypot(dx, dy), 1e-9)
        for k in range(found.shape[1]):
            share = (k + 0.5) / found.shape[1]
            x, y = start[i, 0] + share * dx, start[i, 1] + share * dy
            found[i, k] = support_near(planes, heading, x, y, -dy * scale, dx * scale, wanted)
