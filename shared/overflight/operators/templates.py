"""The operator that correlates a grey image with the mean look of the labelled objects."""

import math
from collections.abc import Iterator

import cv2
import numba
import numpy as np
import shapely

from overflight.learning.lessons import Lesson
from overflight.operators.axes import MEAN_LEVEL, lightness_of
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.curves import mapped, sigmoid
from overflight.operators.neighbourhoods import (
    RESAMPLING_HALO_PX,
    Floats,
    blanked,
    coarsest_within,
    enlarged,
    mean_and_deviation,
    shrunk,
)
from overflight.operators.tokens import Grey, Plane, Probability

_SIDE = 25  # of the stored template, whatever the objects' size
_SPAN = 1.5  # the template's width over its object's, so that it takes in the rim and the shadow
_MOST_OBJECTS = 300
_FEW_OBJECTS = 8  # the mean of fewer could be recognised, and says little about the light
_FLAT = 4  # levels added to a window's deviation, so that noise on flat ground matches nothing
_BELIEFS = sigmoid(MEAN_LEVEL + 127 * 0.1, 127 * 0.09)  # a correlation of 0.1 is an even chance


def _cuttings(lesson: Lesson, step: int) -> Iterator[Floats]:
    """Each object's brightness about its mean, and where that is known, scaled to the template."""
    core, truth = lesson.core, lesson.truth
    shapes = truth.shapes[::step]
    shapes = shapes[~shapely.is_empty(shapes)]
    widths = np.sqrt(4 / np.pi * shapely.area(shapes))
    # A stretch of cover has no look as a whole, so it gives a piece from its inside.
    middles = np.where(widths > 2 * truth.size_px, shapely.point_on_surface(shapes), shapely.centroid(shapes))
    widths = np.where(widths > 0, widths, truth.size_px).clip(truth.size_px / 2, 2 * truth.size_px)
    pixels, known = lesson.patch.pixels[core.slices], truth.known[core.slices]
    for (x, y), width in zip(shapely.get_coordinates(middles) - (core.left, core.top), widths, strict=True):
        if not (0 <= y < known.shape[0] and 0 <= x < known.shape[1] and known[int(y), int(x)]):
            continue
        half = math.ceil(_SPAN * width / 2)
        top, left = int(y) - half, int(x) - half
        part = np.s_[max(top, 0) : top + 2 * half + 1, max(left, 0) : left + 2 * half + 1]
        light, is_known = lightness_of(pixels[part]), known[part]
        square = np.zeros((2 * half + 1, 2 * half + 1, 2), np.float32)
        seen = square[max(-top, 0) :, max(-left, 0) :][: light.shape[0], : light.shape[1]]
        seen[..., 0], seen[..., 1] = (light - np.float32(light[is_known].mean())) * is_known, is_known
        yield np.asarray(cv2.resize(square, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.float32)


def _fit_template(course: Course) -> Arrays:
    step = 1 + sum(len(lesson.truth.shapes) for lesson in course.lessons) // _MOST_OBJECTS
    cuttings = [cutting for lesson in course.lessons for cutting in _cuttings(lesson, step)]
    total = sum(cuttings, np.zeros((_SIDE, _SIDE, 2), np.float32))
    if len(cuttings) < _FEW_OBJECTS:
        total = np.sum([np.rot90(side, turns) for side in (total, total[::-1]) for turns in range(4)], axis=0)
    return {"template": np.ascontiguousarray(total[..., 0] / np.maximum(total[..., 1], 1), np.float32)}


def _kernel(template: Floats, radius: int) -> Floats:
    """With a mean near zero, and in whole numbers, whose products add up exactly."""
    kernel = cv2.resize(template, (2 * radius + 1,) * 2, interpolation=cv2.INTER_AREA)
    kernel = kernel - kernel.mean()
    return np.asarray(np.rint(kernel * (100 / max(np.abs(kernel).max(), 1e-3))), np.float32)


@numba.njit(cache=True, nogil=True)
def _correlated(plane: Plane, kernel: Floats) -> Floats:
    """With zeros beyond the edges."""
    (rows, cols), side = plane.shape, len(kernel)
    padded, sums = np.zeros((rows + side, cols + side), np.float32), np.zeros((rows, cols), np.float32)
    for row in range(rows):
        inner = padded[row + side // 2, side // 2 :]
        for col in range(cols):
            inner[col] = plane[row, col]
    for row in range(rows):
        for down in range(side):
            for across in range(side):
                weight = kernel[down, across]
                for col in range(cols):
                    sums[row, col] += weight * padded[row + down, np.uint64(col + across)]
    return sums


@operator(cost=3, halo_px=RESAMPLING_HALO_PX, fit=_fit_template, radius_m=(0.35, 0.55))
def match_template(grey: Grey, context: Context, radius_m: float) -> Probability:
    """Believe what correlates with the mean labelled object, scaled to this radius."""
    radius_px = radius_m / context.resolution_m
    factor = max(coarsest_within(radius_px / 2), 2)
    radius = max(round(_SPAN * radius_px / factor - 0.5), 1)
    kernel = _kernel(context.fitted["match_template"]["template"], radius)
    valid = shrunk(context.valid.view(np.uint8) * np.uint8(255), factor) == 255
    small = blanked(shrunk(grey.pixels, factor), valid)
    means, deviations = mean_and_deviation(small, valid, radius)
    products = _correlated(small, kernel) - means * _correlated(valid.view(np.uint8), kernel)
    correlations = products / ((deviations + _FLAT) * max(len(kernel) * float(np.linalg.norm(kernel)), 1))
    beliefs = mapped((MEAN_LEVEL + 127 * correlations).clip(0, 255).astype(np.uint8), _BELIEFS)
    return Probability(blanked(enlarged(beliefs, factor, context.valid.shape), context.valid))
