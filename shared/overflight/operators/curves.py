"""Tables that map each of the 256 levels to another."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Curve = NDArray[np.uint8]

LEVELS = np.arange(256)


def rounded(levels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.rint(levels).clip(0, 255), np.uint8)


def sigmoid(centre: float, width: float) -> Curve:
    """The logistic curve, which falls if the width is negative."""
    return rounded(127.5 + 127.5 * np.tanh((LEVELS - centre) / (2 * width)))


def through(levels: NDArray[Any], onto: NDArray[Any]) -> Curve:
    """The rising curve through these points, from black to white. A repeated level goes to the mean of its own."""
    knots, which = np.unique(levels, return_inverse=True)
    heights = np.bincount(which, onto) / np.bincount(which)
    if knots[0] > 0:
        knots, heights = np.r_[0, knots], np.r_[0, heights]
    if knots[-1] < 255:
        knots, heights = np.r_[knots, 255], np.r_[heights, 255]
    return rounded(np.interp(LEVELS, knots, heights))


def mapped(pixels: NDArray[Any], curve: Curve) -> NDArray[np.uint8]:
    return np.asarray(cv2.LUT(pixels, curve), np.uint8)
