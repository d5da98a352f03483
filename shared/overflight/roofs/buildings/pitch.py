"""The forms that a roof may have above its eaves: how each would be lit, and how much shadow it would add."""

import math

import numba
import numpy as np

from overflight.roofs.buildings.rays import ROOF, Bytes, Flags, Floats, brightness, dot, shows, trace
from overflight.roofs.buildings.rims import POINTS, SLACK_PX, Places, Rim
from overflight.roofs.buildings.sight import GAMMA, SKY, Sight

# Rise over run. A form is one of these slopes, with hips or with gables.
SLOPES = np.array([0.0, 0.15, 0.3, 0.42, 0.54, 0.66, 0.78, 0.9, 1.05])
_SHADING_SD = 0.05
_PROBES = 7  # along the way from the rim towards the sun
# In logarithms a blurred edge lies nearer its dark side, so that a shadow loses some length at both ends.
_LOST_PX = 0.7


@numba.njit(cache=True, nogil=True)
def _chord_px(rim: Rim, start: complex, direction: complex) -> tuple[float, int]:
    """How far a line runs before it leaves the roof, and at which point of the rim."""
    nearest_px, leaving = np.inf, -1
    for point in range(POINTS):
        facing = dot(direction, rim.normals[point])
        if facing > 0.3:
            length_px = dot(rim.points[point] - start, rim.normals[point]) / facing
            miss = start + length_px * direction - rim.points[point]
            if 0 < length_px < nearest_px and dot(miss, miss) < (0.7 * rim.spacing_px + 1) ** 2:
                nearest_px, leaving = length_px, point
    return (nearest_px, leaving) if leaving >= 0 else (0.0, -1)


@numba.njit(cache=True, nogil=True)
def find_eaves(cover: Bytes, rim: Rim) -> tuple[Flags, Places, Places]:
    """Which points are eaves, with hips and with gables: (2, POINTS). Also places on the slopes, and midway across.

    Gables close the ends of wings. A wall that is shared with a neighbour is no eave, and the wing runs on through it.
    """
    shared = np.zeros(POINTS + 1, np.bool_)  # the last stands for a line that found no way out
    for point in range(POINTS):
        outside = rim.points[point] + (SLACK_PX + 0.5) * rim.normals[point]
        shared[point] = shows(cover, outside.real, outside.imag) == ROOF
    eaves, inner, middles = np.zeros((2, POINTS), np.bool_), np.empty_like(rim.points), np.empty_like(rim.points)
    for point in range(POINTS):
        normal = rim.normals[point]
        depth_px, opposite = _chord_px(rim, rim.points[point], -normal)
        left_px, left = _chord_px(rim, rim.points[point] - SLACK_PX * normal, 1j * normal)
        right_px, right = _chord_px(rim, rim.points[point] - SLACK_PX * normal, -1j * normal)
        is_side = shared[left] or shared[right] or left_px + right_px > depth_px + 0.01
        eaves[0, point] = not shared[point]
        eaves[1, point] = is_side and not shared[point] and not shared[opposite]
        inner[point] = rim.points[point] - min(depth_px, left_px + right_px) * 0.2 * normal
        middles[point] = rim.points[point] - depth_px * 0.5 * normal
    return eaves, inner, middles


@numba.njit(cache=True, nogil=True)
def runs_px(rim: Rim, eaves: Flags, places: Places) -> tuple[Floats, Places]:
    """The distance from each place to the nearest eave, and the way down to it. With no eaves, both are 0."""
    points, normals = rim.points, rim.normals
    runs, downhill = np.zeros(len(places)), np.zeros(len(places), np.complex128)
    for place in range(len(places)):
        least, nearest = np.inf, -1
        for point in range(len(points)):
            gap = points[point] - places[place]
            if eaves[point] and dot(gap, gap) < least - 1e-6:
                least, nearest = dot(gap, gap), point
        if nearest >= 0:
            runs[place] = max(dot(points[nearest] - places[place], normals[nearest]), 0.0)
            downhill[place] = normals[nearest]
    return runs, downhill


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def shading_misfits(pixels: Bytes, cover: Bytes, places: Places, downhill: Places, sight: Sight) -> Floats:
    """For each slope, how badly a matt roof of one colour explains the brightness at these places."""
    seen, sunward, colours, count = np.empty(len(places)), np.empty(len(places)), np.empty((1, 3)), 0
    for place in range(len(places)):
        if trace(pixels, cover, places[place], 0j, 1, colours):
            seen[count], sunward[count] = brightness(colours, 0), -dot(downhill[place], sight.shadow)
            count += 1
    misfits, albedos = np.zeros(len(SLOPES)), np.empty(count)
    for form in range(len(SLOPES) if count else 0):
        level = sight.sun_sine / math.hypot(1, SLOPES[form])
        for place in range(count):
            light = level * max(1 + SLOPES[form] * sunward[place] * sight.resolution_m, 0.0)
            albedos[place] = seen[place] - GAMMA * math.log(SKY + light)
        # The mean likeness of pairs needs no albedo, and lets panels and chimneys be what they will.
        likeness = 0.0
        for one in range(count):
            for other in range(one):
                likeness += 1 / (1 + ((albedos[one] - albedos[other]) / _SHADING_SD) ** 2)
        misfits[form] = -math.log((2 * likeness + count) / count**2)
    return misfits


@numba.njit(cache=True, nogil=True)
def added_heights_m(rim: Rim, eaves: Flags, run_px: float, weights: Floats, sight: Sight) -> Floats:
    """(slopes, POINTS): by how much the eaves would have to rise to cast each point's shadow as far as the roof."""
    added = np.zeros((len(SLOPES), POINTS))
    length = abs(sight.shadow)
    behind, back_px = np.empty(_PROBES, np.complex128), 1.5 * run_px / (_PROBES - 1)
    for point in range(POINTS):
        if not weights[point]:
            continue
        normal = rim.normals[point]
        for probe in range(_PROBES):
            behind[probe] = rim.points[point] - probe * back_px * sight.shadow / length
        runs = runs_px(rim, eaves, behind)[0]
        for form in range(len(SLOPES)):
            rise_m = SLOPES[form] * sight.resolution_m
            beyond_px = 0.0
            for back in range(_PROBES):
                beyond_px = max(beyond_px, rise_m * min(runs[back], run_px) * length - back * back_px)
            # A gable that leans out of the roof is part of the outline already.
            leaning_px = rise_m * runs[0] * max(dot(sight.lean, normal), 0.0)
            outwards_px = beyond_px * dot(sight.shadow, normal) / length - leaning_px - _LOST_PX
            added[form, point] = outwards_px / dot(sight.shadow - sight.lean, normal)
    return added
