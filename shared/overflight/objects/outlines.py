"""From pixel staircases to outlines that are fit for a map."""

from dataclasses import replace

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import Window
from overflight.learning.model import Model
from overflight.objects.layer import Objects
from overflight.objects.overlaps import CRUMB_AREA_PX2, part
from overflight.objects.smoothing import smooth
from overflight.objects.squaring import square

_STYLES = {"squared": square, "smooth": smooth}
_PINHOLE_PX = 3  # across
_PINHOLE_SHARE = 1 / 6  # of a typical roof's or crown's width


def fit_for_a_map(traced: Objects, model: Model, frame: Window) -> Objects:
    size_px = model.about.sizes.typical_m / model.about.resolution_m
    pinhole_px = max(_PINHOLE_PX, _PINHOLE_SHARE * size_px if model.target.is_countable else 0)
    redrawn = _STYLES[model.target.outline](without_pinholes(traced.outlines, pinhole_px**2), frame.bounds)
    return replace(traced, outlines=without_crumbs(part(redrawn, traced.scores), pinhole_px**2))


def clear_of(others: Shapes, objects: Objects) -> Objects:
    """The objects give way to the `others` that their redrawn outlines would overlap."""
    outlines, tree = objects.outlines.copy(), shapely.STRtree(others)
    for index in np.unique(tree.query(outlines, "intersects")[0]):
        rivals = others[tree.query(outlines[index], "intersects")]
        outlines[index] = part(np.append(rivals, outlines[[index]]), np.append(np.ones(len(rivals)), 0))[-1]
    return replace(objects, outlines=without_crumbs(outlines, CRUMB_AREA_PX2))


def without_pinholes(outlines: Shapes, least_px2: float) -> Shapes:
    """A flaw in the map is no courtyard. The few outlines of several parts are left as they are."""
    filled = outlines.copy()
    for index in np.flatnonzero(shapely.get_num_interior_rings(outlines)):
        shell, *holes = shapely.get_rings(outlines[index])
        kept = [
            hole for hole, area in zip(holes, shapely.area(shapely.polygons(holes)), strict=True) if area >= least_px2
        ]
        filled[index] = shapely.Polygon(shell, kept)
    return filled


def without_crumbs(outlines: Shapes, least_px2: float) -> Shapes:
    """Redrawing can pinch small parts off an outline."""
    swept = outlines.copy()
    for index in np.flatnonzero(shapely.get_num_geometries(outlines) > 1):
        parts = shapely.get_parts(outlines[index])
        areas = shapely.area(parts)
        swept[index] = shapely.multipolygons(parts[areas >= min(least_px2, areas.max())])
    return swept
