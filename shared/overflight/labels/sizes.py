"""How large the labelled things are. The working resolution and the operators' settings follow from it."""

from dataclasses import dataclass, field

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.files import Data
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tiling, whole
from overflight.labels.vectors import Layer

_POINT_REACH_M = 6.0  # how far a found tree may lie from its point in the public urban tree benchmark


class Sizes(Data):
    """For points, whose extent is unknown, it is the room that each one has."""

    typical_m: float
    large_m: float  # the longer side of all but the largest hundredth


@dataclass
class Ruler:
    """Measures things by their boxes, and regions by their mean width: a road's box says nothing of the road."""

    extents_m: list[NDArray[np.float64]] = field(default_factory=list)
    area_m2: float = 0
    perimeter_m: float = 0

    def add_regions(self, area_px: float, perimeter_px: float, raster: Raster) -> None:
        self.area_m2 += area_px * raster.resolution_m**2
        self.perimeter_m += perimeter_px * raster.resolution_m

    def add_layer(self, layer: Layer, raster: Raster, has_points: bool, is_countable: bool) -> Points:
        """Returns places in the image where there are things."""
        from scipy.spatial import KDTree  # the command line imports this module, and never gets here

        bounds = layer.bounds(raster.grid())
        middles, extents_m = bounds[:, :2], bounds[:, 2:] * raster.resolution_m
        frame = whole(raster.shape)
        if not frame.holds(middles).any() and shapely.area(layer.read(raster.grid(), frame)).sum() < 1:
            return middles[:0]  # they only touch the edge
        if has_points:
            apart = np.unique(middles, axis=0)
            extents_m = np.minimum(KDTree(apart).query(apart, k=[2, 2])[0] * raster.resolution_m, _POINT_REACH_M)
        elif not is_countable:
            return self._add_polygons_as_regions(layer, raster)
        self.extents_m.append(extents_m)
        return middles

    def _add_polygons_as_regions(self, layer: Layer, raster: Raster) -> Points:
        edges = []
        for core, _ in Tiling(raster.shape, 16_384):
            shapes = layer.read(raster.grid(), core)
            rims = shapely.clip_by_rect(shapely.boundary(shapes), *core.bounds)
            area_px = shapely.area(shapely.clip_by_rect(shapes, *core.bounds)).sum()
            self.add_regions(area_px, shapely.length(rims).sum(), raster)
            edges.append(shapely.get_coordinates(shapely.segmentize(rims, 256)))
            edges.append(shapely.get_coordinates(shapely.point_on_surface(shapes)))
        return np.concatenate(edges)

    def sizes(self) -> Sizes | None:
        if self.area_m2 and self.perimeter_m:
            width_m = 4 * self.area_m2 / self.perimeter_m  # exact for squares, and needs no whole regions
            return Sizes(typical_m=width_m, large_m=3 * width_m)
        extents_m = np.concatenate([np.empty((0, 2)), *self.extents_m])
        if not len(extents_m):
            return None
        return Sizes(
            typical_m=float(np.median(np.sqrt(extents_m.prod(axis=1)))),
            large_m=float(np.percentile(extents_m.max(axis=1), 99)),
        )
