"""From pixel staircases to outlines that are fit for a map."""

from dataclasses import replace

import numpy as np
import shapely

from overflight.imagery.ground import Shapes, mended
from overflight.imagery.tiles import Window
from overflight.learning.model import Model
from overflight.objects.layer import Objects
from overflight.objects.overlaps import CRUMB_AREA_PX2, part, without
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
    """The objects give way to the `others` that their redrawn outlines would overlap, unless nothing would be left."""
    outlines, tree = objects.outlines.copy(), shapely.STRtree(others)
    for index in np.unique(tree.query(outlines, "intersects")[0]):
        rivals = others[np.sort(tree.query(outlines[index], "intersects"))]
        outlines[index] = without(outlines[index], rivals) or outlines[index]
    return replace(objects, outlines=without_crumbs(outlines, CRUMB_AREA_PX2))


def without_pinholes(outlines: Shapes, least_px2: float) -> Shapes:
    """A flaw in the map is no courtyard."""
    filled, (parts, owners) = outlines.copy(), shapely.get_parts(outlines, return_index=True)
    for index in np.unique(owners[shapely.get_num_interior_rings(parts) > 0]):
        rings, owner = shapely.get_rings(shapely.get_parts(outlines[index]), return_index=True)
        stays = (np.diff(owner, prepend=-1) > 0) | (shapely.area(shapely.polygons(rings)) >= least_px2)
        kept = shapely.polygons(rings[stays], indices=owner[stays])
        # A filled hole may have held another part.
        filled[index] = kept[0] if len(kept) == 1 else mended(np.array([shapely.multipolygons(kept)]))[0]
    return filled


def without_crumbs(outlines: Shapes, least_px2: float) -> Shapes:
    """Redrawing can pinch small parts off an outline."""
    swept = outlines.copy()
    for index in np.flatnonzero(shapely.get_num_geometries(outlines) > 1):
        parts = shapely.get_parts(outlines[index])
        areas = shapely.area(parts)
        swept[index] = shapely.multipolygons(parts[areas >= min(least_px2, areas.max())])
    return swept
