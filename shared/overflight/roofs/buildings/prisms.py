"""Buildings as upright prisms, in true metres."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS

from overflight.imagery.angles import Angles
from overflight.imagery.ground import Points, Shapes, apply, centres, is_on_earth, mended, pixel_sides_m, reproject
from overflight.roofs.buildings.rays import Floats

PRECISION_M = 0.001
_MOST_SCALE_ERROR = 0.003  # UTM and national grids keep within this


@dataclass(frozen=True)
class Buildings:
    footprints: Shapes  # in map coordinates
    heights_m: Floats  # NaN where unknown
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Prisms:
    """The pieces of a batch of buildings: simple polygons, anticlockwise, in metres east and north of an origin."""

    bases: Shapes
    heights_m: Floats  # NaN for a piece that lies flat
    owners: NDArray[np.intp]  # each piece's place in `buildings`, ascending
    buildings: Buildings
    first: int  # how many buildings came before these


def footprints_of(outlines: Shapes, eaves_m: Floats, angles: Angles, resolution_m: float) -> Shapes:
    """Move roof outlines, in pixels, back to the ground under them. One whose height is unknown stays."""
    leans_px = np.nan_to_num(eaves_m)[:, None] * np.array(angles.lean_per_m or (0, 0)) / resolution_m
    shifts = np.repeat(leans_px, shapely.get_num_coordinates(outlines), axis=0)
    return np.asarray(shapely.transform(outlines, lambda xy: xy - shifts))


def sides_of(polygons: Shapes) -> tuple[Points, Points, NDArray[np.intp]]:
    """The start and the end of every side of every ring, and the polygon that it belongs to."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    starts = np.flatnonzero(ring[1:] == ring[:-1])
    return xy[starts], xy[starts + 1], owners[ring[starts]]


class Site:
    """The grid that a model is built on. The first building settles `epsg` and `origin_m`.

    The map's own grid is kept if its metres are true there. Otherwise, it is the local UTM zone.
    """

    def __init__(self, crs: str | None, to_metres: Affine | None) -> None:
        """Without a CRS, `to_metres` leads from the map to metres east and north."""
        self.epsg: int | None = None
        self.origin_m = np.zeros(2)
        self._crs = crs if crs and is_on_earth(crs) else None
        unit_m = CRS(crs).axis_info[0].unit_conversion_factor if crs else None
        self._to_metres = Affine.scale(unit_m) if unit_m else to_metres or Affine.identity()

    def prisms(self, batches: Iterable[Buildings]) -> Iterator[Prisms]:
        settled, count = False, 0
        for batch in batches:
            first, count = count, count + len(batch.footprints)
            present = shapely.area(batch.footprints) > 0
            if not present.any():
                continue
            if not settled:
                self._settle(centres(batch.footprints[present][:1]))
                settled = True
            bases, owners = _pieces(shapely.transform(batch.footprints, lambda xy: self._metres(xy) - self.origin_m))
            heights_m = batch.heights_m[owners]
            yield Prisms(bases, np.where(heights_m >= PRECISION_M, heights_m, np.nan), owners, batch, first)

    def _settle(self, place: Points) -> None:
        if self._crs:
            self.epsg = _true_epsg(self._crs, place) or _utm_epsg(self._crs, place)
        self.origin_m = np.round(self._metres(place)[0])

    def _metres(self, xy: Points) -> Points:
        return reproject(xy, self._crs, f"EPSG:{self.epsg}") if self._crs else apply(self._to_metres, xy)


def _true_epsg(crs: str, place: Points) -> int | None:
    if not CRS(crs).is_projected:
        return None
    sides_m = pixel_sides_m(Affine.identity(), crs, place)[0]
    is_true = np.allclose(np.linalg.svd(sides_m, compute_uv=False), 1, rtol=0, atol=_MOST_SCALE_ERROR)
    is_north_up = sides_m.diagonal().min() > 0.99
    return CRS(crs).to_2d().to_epsg() if is_true and is_north_up else None


def _utm_epsg(crs: str, place: Points) -> int:
    longitude_deg, latitude_deg = reproject(place, crs, "EPSG:4326")[0]
    return (32601 if latitude_deg >= 0 else 32701) + int((longitude_deg + 180) // 6) % 60


def _pieces(footprints: Shapes) -> tuple[Shapes, NDArray[np.intp]]:
    parts, owners = shapely.get_parts(shapely.set_precision(mended(footprints), PRECISION_M), return_index=True)
    # Where a courtyard touches the outside, four walls would share an edge, and a solid may not have that.
    pinched = ~shapely.is_simple(shapely.boundary(parts))
    parts[pinched] = shapely.set_precision(shapely.buffer(parts[pinched], -3 * PRECISION_M, quad_segs=1), PRECISION_M)
    pieces, part = shapely.get_parts(parts, return_index=True)
    kept = shapely.area(pieces) > 0
    return shapely.orient_polygons(pieces[kept]), owners[part[kept]]
