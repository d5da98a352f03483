"""Which coordinates shapes are in, where their file does not say or cannot be right."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, centres, is_on_earth, moved, reproject
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import whole
from overflight.labels.batches import Batch
from overflight.labels.reading import MAP, PIXELS
from overflight.labels.remarks import Event, Remarks

DEGREES = "EPSG:4326"


class Places:
    """Where some images lie."""

    def __init__(self, rasters: Sequence[Raster]) -> None:
        self._rasters = rasters
        self._placed = [raster for raster in rasters if not raster.to_map.is_identity]

    def crs_of(self, batch: Batch, said: str | None, remarks: Remarks) -> str | None:
        """A CRS, PIXELS, or None for the coordinates of images that have no CRS. `said` is the user's word."""
        if batch.crs == PIXELS:
            return PIXELS
        if (crs := said or _stated(batch)) not in (None, MAP):
            return crs
        on_map = self._reached(batch.shapes)
        fallback = next((raster.crs for raster in (*on_map, *self._placed) if raster.crs), None)
        if crs == MAP or batch.are_marks:
            return fallback
        if (in_degrees := self._are_in_degrees(batch)) and not (on_map and fallback and CRS(fallback).is_geographic):
            remarks.count(Event.IN_DEGREES, len(batch.shapes), batch.name)
            return DEGREES
        if batch.may_be_pixels and not in_degrees:
            if not on_map or (fallback and _flat(fallback)[1]):
                return PIXELS
            if len(self._rasters) == 1 and shapely.intersects(batch.shapes, _frame(self._rasters[0])).any():
                raise LabelError(
                    f"The coordinates in {batch.name} could be the pixels of {self._rasters[0].name}, or on its map. "
                    f"Say which with --labels-crs {PIXELS} or --labels-crs {MAP}."
                )
        remarks.count(Event.ON_MAP, len(batch.shapes) if fallback else 0, batch.name)
        return fallback

    def _reached(self, shapes: Shapes) -> list[Raster]:
        return [self._placed[number] for number in np.unique(self._on_map.query(shapes)[1])]

    def _are_in_degrees(self, batch: Batch) -> bool:
        """An image spans so few degrees that pixels do not fall on it by chance, unless they are whole numbers."""
        if not _fit_degrees(batch.shapes):
            return False
        middles = centres(batch.shapes)
        return bool(self._in_degrees.query(shapely.points(middles[(middles % 0.5 > 0).any(axis=1)])).size)

    @cached_property
    def _on_map(self) -> shapely.STRtree:
        return shapely.STRtree([moved(_frame(raster), raster.to_map).item() for raster in self._placed])

    @cached_property
    def _in_degrees(self) -> shapely.STRtree:
        on_earth = zip(self._on_map.geometries, (raster.crs for raster in self._placed), strict=True)
        to_degrees = (
            (frame, partial(reproject, source=crs, destination=DEGREES))
            for frame, crs in on_earth
            if crs and is_on_earth(crs)
        )
        return shapely.STRtree([shapely.transform(frame, change) for frame, change in to_degrees])


def _frame(raster: Raster) -> shapely.Geometry:
    return shapely.box(*whole(raster.shape).bounds)


def _fit_degrees(shapes: Shapes) -> bool:
    return bool((np.abs(shapely.bounds(shapes)) <= (360, 90, 360, 90)).all())


def _stated(batch: Batch) -> str | None:
    """GeoJSON that names no CRS counts as degrees, though many programs write metres into it."""
    if batch.crs in (None, MAP):
        return batch.crs
    try:
        crs, is_in_degrees = _flat(str(batch.crs))
    except CRSError as cause:
        raise LabelError(
            f"{batch.name} has an unknown CRS, {str(batch.crs)[:60]!r}. Give it with --labels-crs."
        ) from cause
    is_far_out = (np.abs(shapely.bounds(batch.shapes)) > (360, 90, 360, 90)).any(axis=1)
    return None if is_in_degrees and len(is_far_out) and is_far_out.all() else crs


@lru_cache(maxsize=32)
def _flat(given: str) -> tuple[str | None, bool]:
    """Without its heights, which may need a geoid, and whether it is in degrees. A GeoPackage may call it undefined."""
    crs = CRS(given)
    if crs.name.lower().startswith("undefined"):
        return None, False
    return crs.to_2d().to_wkt() if crs.is_compound else given, crs.is_geographic
