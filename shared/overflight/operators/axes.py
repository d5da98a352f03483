"""Axes through the space of a pixel's bands: finding them, scaling them to 8 bits, and projecting onto them."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.samples import Sample
from overflight.operators.tokens import Plane

Axis = NDArray[np.float32]  # a weight for each band, then an offset
Vector = NDArray[np.float64]

MEAN_LEVEL = 128
_DEVIATION_LEVELS = 40
_NOISE = 0.5  # levels. Without it, rounding would be stretched into contrast on flat imagery.


def standardised(values: NDArray[Any], direction: Vector, weights: Vector | None = None) -> Axis:
    """Scale a direction, so that these (1, pixels, bands) have a mean of 128 and a deviation of 40 along it."""
    along = values[0] @ direction
    mean = np.average(along, weights=weights)
    deviation = np.sqrt(np.average((along - mean) ** 2, weights=weights))
    gain = _DEVIATION_LEVELS / max(deviation, _NOISE * float(np.linalg.norm(direction)), 1e-9)
    return np.append(gain * direction, MEAN_LEVEL - gain * mean).astype(np.float32)


def lightness(bands: int) -> Vector:
    """The mean of the visible bands."""
    return (np.arange(bands) < 3) / min(bands, 3)


def _covariance(values: NDArray[Any], weights: Vector | None = None) -> Vector:
    spread = np.atleast_2d(np.cov(values, rowvar=False, bias=True, aweights=weights))
    return np.asarray(spread + _NOISE**2 * np.eye(len(spread)))


def fisher(sample: Sample) -> Vector:
    """The direction that best tells the target from the background, or lightness if none does."""
    yes, no = sample.pixels[0][sample.is_target], sample.pixels[0][~sample.is_target]
    if not len(yes) or not len(no) or not (gap := yes.mean(axis=0) - no.mean(axis=0)).any():
        return lightness(sample.pixels.shape[2])
    direction = np.linalg.solve(_covariance(yes) + _covariance(no), gap)
    return np.asarray(direction / np.linalg.norm(direction), np.float64)


def telling_axes(sample: Sample) -> NDArray[np.float32]:
    """Three uncorrelated axes: Fisher's, and the principal components of what it leaves. Spare ones are level."""
    first, weights = fisher(sample), sample.balanced
    spread = _covariance(sample.pixels[0], weights)
    explained = spread @ first / (first @ spread @ first)
    components = np.linalg.eigh(spread - np.outer(explained, spread @ first)).eigenvectors.T[:0:-1][:2]
    directions = [first, *(each - first * (explained @ each) for each in components), 0 * first, 0 * first]
    return np.stack([standardised(sample.pixels, direction, weights) for direction in directions[:3]])


@numba.njit(inline="always")
def _weigh(values: NDArray[Any], bands: int, axis: Axis, levels: Plane) -> None:
    for pixel in range(len(levels)):
        level = axis[bands] + np.float32(0.5)
        for band in range(bands):
            level += axis[band] * np.float32(values[np.uint64(pixel * bands + band)])
        levels[pixel] = np.int32(min(max(level, np.float32(0)), np.float32(255)))


@numba.njit(cache=True, nogil=True)
def _projected(values: NDArray[Any], axis: Axis) -> Plane:
    bands = len(axis) - 1
    levels = np.empty(len(values) // bands, np.uint8)
    # The loop is vectorised only where the number of bands is a constant.
    if bands == 1:
        _weigh(values, 1, axis, levels)
    elif bands == 3:
        _weigh(values, 3, axis, levels)
    elif bands == 4:
        _weigh(values, 4, axis, levels)
    else:
        _weigh(values, bands, axis, levels)
    return levels


def projected(values: NDArray[Any], axis: Axis) -> Plane:
    """From (rows, columns, bands)."""
    return _projected(values.ravel(), np.array(axis, np.float32)).reshape(values.shape[:2])


def lightness_of(pixels: NDArray[np.uint8]) -> Plane:
    return projected(pixels, np.append(lightness(pixels.shape[2]), 0).astype(np.float32))
