"""Operators that turn a mask into objects, parting those that touch."""

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.operators.contract import Context, operator
from overflight.operators.flooding import flood
from overflight.operators.tokens import Labeling, Mask, Plane


def _grown(seeds: NDArray[np.bool_], depth: Plane, mask: Mask) -> Labeling:
    """One object for each seed. Parts of the mask that hold no seed are dropped."""
    pixels = mask.pixels
    count, numbered = cv2.connectedComponents(seeds.view(np.uint8) & pixels, connectivity=4)
    ids = np.asarray(numbered, np.int32)
    flood(ids, depth, pixels)
    return Labeling(ids, count - 1, mask.evidence)


@operator(cost=2, reads_evidence=False)
def components(mask: Mask, context: Context) -> Labeling:
    """Whatever touches is one object."""
    count, ids = cv2.connectedComponents(mask.pixels, connectivity=4)
    return Labeling(np.asarray(ids, np.int32), count - 1, mask.evidence)


@operator(cost=5, level=(0.2, 0.35, 0.5, 0.65))
def part_at_cores(mask: Mask, context: Context, level: float) -> Labeling:
    """A watershed from the regions where the core map is high."""
    return _grown(mask.evidence.core > round(255 * level), mask.evidence.core, mask)


@operator(cost=5, level=(0.15, 0.35))
def part_at_outlines(mask: Mask, context: Context, level: float) -> Labeling:
    """A watershed from the regions that outlines enclose."""
    return _grown(mask.evidence.outline < round(255 * level), ~mask.evidence.outline, mask)


@operator(cost=7, spacing_m=(0.12, 0.25, 0.5))
def part_at_peaks(mask: Mask, context: Context, spacing_m: float) -> Labeling:
    """A watershed from the summits of the core map."""
    core = mask.evidence.core
    # Eight more bits keep a smooth summit from becoming several level spots.
    fine = cv2.GaussianBlur(core.astype(np.uint16) << 8, (0, 0), spacing_m / context.resolution_m / 3)
    summits = fine >= cv2.dilate(fine, np.ones((2 * context.px(spacing_m) + 1,) * 2, np.uint8))
    return _grown(cv2.dilate(summits.view(np.uint8), np.ones((2, 2), np.uint8)).view(bool), core, mask)


@operator(cost=20, halo_px=3, reads_evidence=False, radius_m=(0.35, 0.6))
def part_at_necks(mask: Mask, context: Context, radius_m: float) -> Labeling:
    """A watershed on the distance from the mask's edge, which cuts where it narrows."""
    deepest_px = context.px(radius_m)
    distance = cv2.distanceTransform(mask.pixels, cv2.DIST_L2, 5)
    cv2.threshold(distance, deepest_px, 0, cv2.THRESH_TRUNC, distance)
    depth = np.asarray(cv2.convertScaleAbs(distance, alpha=255 / deepest_px), np.uint8)
    nearby = cv2.dilate(depth, np.ones((2 * context.px(radius_m / 2) + 1,) * 2, np.uint8))
    # The ridge of a slanting strip rises and falls by about a pixel, and must stay one seed.
    return _grown(nearby - depth <= round(1.25 * 255 / deepest_px), depth, mask)
