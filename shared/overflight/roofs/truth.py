"""Which parts belong to known roofs."""

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.parts import Lines, Parts
from overflight.roofs.plane import Floats, Indexes, Mask

MATCH_IOU = 0.5
_TOLERANCE_M = 1.5  # people draw outlines this loosely
_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def matches(corners: Floats, outlines: Shapes, shape: tuple[int, ...]) -> tuple[Indexes, Indexes]:
    """The quadrilaterals, as far as they lie in an image of this shape, and the outlines that they match."""
    quad, outline = meeting(boxes(corners), shapely.bounds(outlines))
    used, place = np.unique(quad, return_inverse=True)
    shapes = shapely.clip_by_rect(shapely.polygons(corners[used]), 0, 0, shape[1], shape[0])[place]
    areas = np.stack([shapely.area(shapes), shapely.area(outlines)[outline]])
    rows = np.flatnonzero(areas.min(axis=0) >= MATCH_IOU * areas.max(axis=0))
    common = shapely.area(shapely.intersection(shapes[rows], outlines[outline[rows]]))
    rows = rows[common >= MATCH_IOU * (areas[:, rows].sum(axis=0) - common)]
    return quad[rows], outline[rows]


def lie_along(parts: Parts, outlines: Shapes, resolution_m: float) -> Mask:
    """Whether most of each stroke of a part follows one and the same outline, with the roof between the strokes."""
    tolerance_px = _TOLERANCE_M / resolution_m
    middle = parts.points.mean(axis=1)
    part, outline = meeting(boxes(middle[:, None], tolerance_px), shapely.bounds(outlines))
    if not isinstance(parts, Lines):
        is_inside = shapely.intersects_xy(outlines[outline], middle[part])
        part, outline = part[is_inside], outline[is_inside]
    bands = shapely.buffer(shapely.boundary(outlines), tolerance_px, quad_segs=2)
    shapely.prepare(bands)
    for start, end in parts.STROKES:
        first, last = parts.points[part, start, None], parts.points[part, end, None]
        probes = first + (last - first) * _SHARES[:, None]
        is_near = shapely.intersects_xy(bands[outline, None], probes[..., 0], probes[..., 1])
        follows = is_near.mean(axis=1) > 0.7
        part, outline = part[follows], outline[follows]
    return np.bincount(part, minlength=len(parts)) > 0
