"""Filters of 8-bit pixels that leave out missing ground, and give the same result in any aligned window."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.tokens import Plane

Pixels = NDArray[np.uint8]  # a plane, or rows, columns and bands
Valid = NDArray[np.bool_]
Floats = NDArray[np.float32]

RESAMPLING_HALO_PX = 8  # what working on a coarser grid adds to a filter's reach
_COARSEST = 8  # windows start on multiples of this, so that their coarse grids agree
_WIDEST_PX = 90  # the radius whose sum of squares still fits 32 bits


def by_bands(function: Callable[[Pixels], NDArray[Any]], pixels: Pixels) -> Pixels:
    """OpenCV takes few bands at a time, and drops the axis of a single one."""
    if pixels.ndim == 2 or pixels.shape[2] <= 4:
        return np.asarray(function(pixels), np.uint8).reshape(pixels.shape)
    groups = (np.ascontiguousarray(pixels[..., first : first + 4]) for first in range(0, pixels.shape[2], 4))
    return np.concatenate([by_bands(function, group) for group in groups], axis=2)


def blanked(pixels: Pixels, valid: Valid, level: int = 0) -> Pixels:
    """With missing ground at one level."""
    if valid.all():
        return pixels
    return np.where(valid if pixels.ndim == 2 else valid[..., None], pixels, np.uint8(level))


def coarsest_within(length_px: float) -> int:
    """The largest factor of `shrunk` whose cells are no longer than this."""
    return min(1 << int(math.log2(max(length_px, 1))), _COARSEST)


def shrunk(pixels: Pixels, factor: int) -> Pixels:
    """The means of square cells. `factor` is a power of two."""
    rows, cols = pixels.shape[:2]
    small: NDArray[Any] = pixels
    if rows % factor or cols % factor:
        small = cv2.copyMakeBorder(small, 0, -rows % factor, 0, -cols % factor, cv2.BORDER_REPLICATE)
    for _ in range(factor.bit_length() - 1):  # only halving is vectorised
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return small


def enlarged(small: NDArray[Any], factor: int, shape: tuple[int, ...]) -> Pixels:
    """Back from `shrunk`, to a window of the given shape."""
    large = cv2.resize(small, None, fx=factor, fy=factor) if factor > 1 else small
    return np.ascontiguousarray(large[: shape[0], : shape[1]], np.uint8)


def _averaged(average: Callable[[Pixels], Pixels], pixels: Pixels, valid: Valid) -> Pixels:
    """Apply a linear filter, with its weights shared among the pixels that are there."""
    if valid.all():
        return by_bands(average, pixels)
    weights = average(valid.view(np.uint8) * np.uint8(255))

    def weighed(group: Pixels) -> NDArray[Any]:
        return cv2.divide(average(group), cv2.merge([weights] * (group.size // weights.size)), scale=255)

    return by_bands(weighed, blanked(pixels, valid))


def coarsened(pixels: Pixels, valid: Valid, factor: int) -> Pixels:
    return _averaged(lambda group: enlarged(shrunk(group, factor), factor, valid.shape), pixels, valid)


def smoothed(pixels: Pixels, valid: Valid, sigma_px: float) -> Pixels:
    """A Gaussian blur that reaches two sigmas and `RESAMPLING_HALO_PX`. Wide ones are made on a coarser grid."""
    reach_px = 2 * sigma_px + RESAMPLING_HALO_PX
    factor = coarsest_within(min(sigma_px, reach_px / 3.5))  # resampling takes 1.5 cells, and the kernel 2 or more
    sigma = math.sqrt((sigma_px / factor) ** 2 - 0.25) if factor > 1 else sigma_px  # resampling blurs too
    side = 2 * min(math.ceil(2 * sigma), int(reach_px / factor - 1.5)) + 1

    def blurred(group: Pixels) -> Pixels:
        return enlarged(cv2.GaussianBlur(shrunk(group, factor), (side, side), sigma), factor, valid.shape)

    return _averaged(blurred, pixels, valid)


def mended(pixels: Pixels, valid: Valid, radius_px: int) -> Pixels:
    """With the ground carried a few pixels into the gaps, for a filter of this radius. It doubles the reach."""
    if valid.all():
        return pixels
    side = 2 * radius_px + 1

    def sums(group: Pixels) -> NDArray[Any]:
        return cv2.boxFilter(group, cv2.CV_16U, (side, side), normalize=False)

    counts = sums(valid.view(np.uint8))

    def filled(group: Pixels) -> NDArray[Any]:
        means = cv2.divide(sums(group), cv2.merge([counts] * (group.size // counts.size)))
        return cv2.copyTo(group, valid.view(np.uint8), means.astype(np.uint8))

    return by_bands(filled, blanked(pixels, valid))


def median(pixels: Pixels, valid: Valid, radius_px: int) -> Pixels:
    return by_bands(lambda group: cv2.medianBlur(group, 2 * radius_px + 1), mended(pixels, valid, radius_px))


def highest(plane: Plane, valid: Valid, radius_px: int) -> Plane:
    """Within a square, which unlike a disc is separable."""
    return np.asarray(cv2.dilate(blanked(plane, valid, 0), np.ones((2 * radius_px + 1,) * 2, np.uint8)), np.uint8)


def lowest(plane: Plane, valid: Valid, radius_px: int) -> Plane:
    return np.asarray(cv2.erode(blanked(plane, valid, 255), np.ones((2 * radius_px + 1,) * 2, np.uint8)), np.uint8)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def mean_and_deviation(plane: Plane, valid: Valid, radius_px: int) -> tuple[Floats, Floats]:
    """Within a square. The sums are whole numbers, so they do not drift along the window."""
    radius = min(radius_px, _WIDEST_PX)
    (rows, cols), side, weights = plane.shape, 2 * radius + 1, valid.view(np.uint8)
    means, deviations = np.empty((rows, cols), np.float32), np.empty((rows, cols), np.float32)
    columns = np.zeros((3, cols + side), np.int32)  # of counts, levels and squares, with zeros on both sides
    counts, levels, squares = columns[0, radius + 1 :], columns[1, radius + 1 :], columns[2, radius + 1 :]
    sums = np.empty((3, cols), np.int32)
    for row in range(-radius, rows):
        for source, sign in ((row + radius, 1), (row - radius - 1, -1)):
            if 0 <= source < rows:
                line, is_there = plane[source], weights[source]
                for col in range(cols):
                    weight = np.int32(sign) * np.int32(is_there[col])
                    counts[col] += weight
                    levels[col] += weight * np.int32(line[col])
                    squares[col] += weight * np.int32(line[col]) * np.int32(line[col])
        if row >= 0:
            _slide(columns, side, sums)
            mean, deviation = means[row], deviations[row]
            for col in range(cols):
                count, level = max(np.float64(sums[0, col]), 1.0), np.float64(sums[1, col])
                share = np.float32(1) / np.float32(count)
                mean[col] = np.float32(level) * share
                deviation[col] = np.sqrt(np.float32(count * np.float64(sums[2, col]) - level * level)) * share
    return means, deviations


@numba.njit(inline="always")
def _slide(columns: NDArray[np.int32], side: int, sums: NDArray[np.int32]) -> None:
    counts, levels, squares = columns[0, side:], columns[1, side:], columns[2, side:]
    count, level, square = columns[0, :side].sum(), columns[1, :side].sum(), columns[2, :side].sum()
    for col in range(sums.shape[1]):
        count += counts[col] - columns[0, col]
        level += levels[col] - columns[1, col]
        square += squares[col] - columns[2, col]
        sums[0, col], sums[1, col], sums[2, col] = count, level, square
