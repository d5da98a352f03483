"""An outline as evenly spaced points, each of which stands for a short straight piece. A point is `x + 1j * y`."""

from typing import NamedTuple

import numba
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes
from overflight.roofs.buildings.rays import Bytes, Floats, contrast, dot, trace

Places = NDArray[np.complex128]

POINTS = 64
SLACK_PX = 3.0  # how far an outline may lie from the roof's edge
_STEP_PX = 0.5
_FINE = 1024
_CLEAR_CONTRAST = 0.35  # more counts for little, lest the far end of a short shadow outdo the roof's edge
_SMOOTHING_PX = 2.0  # enough to turn a staircase of pixels into a line


class Rim(NamedTuple):
    points: Places
    normals: Places  # outwards, of length 1
    spacing_px: float


def rims_of(outlines: Shapes) -> tuple[Places, Places, Floats]:
    """The fields of `Rim` for n outlines that have an area, with (n, POINTS) points on all their rings."""
    parts, part_owners = shapely.get_parts(shapely.orient_polygons(outlines), return_index=True)
    rings, ring_parts = shapely.get_rings(parts, return_index=True)
    xy, vertex_rings = shapely.get_coordinates(rings, return_index=True)
    vertices = xy[:, 0] + 1j * xy[:, 1]
    # All the rings lie end to end on one axis, a unit apart.
    along = np.append(0, np.cumsum(np.where(np.diff(vertex_rings), 1, abs(np.diff(vertices)))))
    starts, lengths = along[np.searchsorted(vertex_rings, np.arange(len(rings)))], shapely.length(rings)
    spacings = np.bincount(part_owners[ring_parts], lengths) / POINTS
    wanted = (np.cumsum(spacings) - spacings)[:, None] * POINTS + spacings[:, None] * (np.arange(POINTS) + 0.2**0.5)
    before = np.cumsum(lengths) - lengths
    ring = np.searchsorted(before, wanted, "right") - 1
    reach = np.minimum(_SMOOTHING_PX, lengths[ring] / 8)
    behind, points, ahead = (
        np.interp(starts[ring] + (wanted - before[ring] + side * reach) % lengths[ring], along, vertices)
        for side in (-1, 0, 1)
    )
    # Rounding leaves no trace of the other outlines, or of the window's origin.
    normals = -1j * np.exp(1j * np.angle(np.round((ahead - behind) * _FINE)))
    return np.round(points * _FINE) / _FINE, normals, np.round(spacings * _FINE) / _FINE


@numba.njit(cache=True, nogil=True)
def snapped(pixels: Bytes, cover: Bytes, rim: Rim) -> tuple[Rim, float]:
    """Move each point to the strongest edge that its side has nearby. Also return the mean contrast there."""
    steps = round(SLACK_PX / _STEP_PX)
    colours = np.empty((2 * steps + 5, 3))
    contrasts = np.zeros((POINTS, 2 * steps + 1))
    for point in range(POINTS):
        step = _STEP_PX * rim.normals[point]
        if trace(pixels, cover, rim.points[point] - (steps + 2) * step, step, len(colours), colours) == len(colours):
            for offset in range(2 * steps + 1):
                contrasts[point, offset] = contrast(colours, offset + 1, offset + 3)
    moved, found = rim.points.copy(), np.zeros(POINTS)
    for point in range(POINTS):
        best, totals = 0.0, np.zeros(2 * steps + 1)
        for other in range(point - 3, point + 4):
            if dot(rim.normals[other % POINTS], rim.normals[point]) > 0.9:
                for column in range(len(totals)):
                    strength = contrasts[other % POINTS, column]
                    totals[column] += min(strength, _CLEAR_CONTRAST) + 0.2 * strength
        for shift in range(-steps, steps + 1):
            total = totals[shift + steps] * (1 - 0.5 * (shift / steps) ** 2)
            if total > best:
                best, found[point] = total, min(contrasts[point, shift + steps], _CLEAR_CONTRAST)
                moved[point] = rim.points[point] + shift * _STEP_PX * rim.normals[point]
    return Rim(moved, rim.normals, rim.spacing_px), float(found.mean())
