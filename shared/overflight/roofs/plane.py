"""Columns of points in an image's plane. The last axis is x, y, and a pixel's corners are whole numbers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]
Mask = NDArray[np.bool_]
Features = NDArray[np.float32]


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1])


def cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def length(a: Floats) -> Floats:
    return np.sqrt(dot(a, a))


def unit(a: Floats) -> Floats:
    return np.asarray(a / np.maximum(length(a), 1e-9)[..., None])


def turned(a: Floats) -> Floats:
    """A quarter turn from x towards y."""
    return np.stack([-a[..., 1], a[..., 0]], axis=-1)


def snapped(a: Floats) -> Floats:
    """Multiples of 1/256 add without rounding, so nothing that follows depends on the window's origin."""
    return np.round(a * 256) / 256


def sides(corners: Floats) -> Floats:
    """Side i runs from corner i to the next."""
    return np.roll(corners, -1, axis=1) - corners


def clockwise(corners: Floats) -> Floats:
    """Quadrilaterals whose corners run clockwise on the screen, so that `turned` sides point inwards."""
    corners = np.asarray(corners, np.float64).reshape(-1, 4, 2)
    backwards = cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]) < 0
    return np.ascontiguousarray(np.where(backwards[:, None, None], corners[:, ::-1], corners))


def columns(*values: Floats | Features | Mask | Indexes) -> Features:
    return np.stack(values, axis=1, dtype=np.float32, casting="unsafe")
