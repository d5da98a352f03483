"""Shapes as people draw them in; single, valid shapes out."""

from dataclasses import dataclass, field

import numpy as np
import shapely
import xxhash
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, mended
from overflight.labels import limits
from overflight.labels.remarks import Event, Remarks

_WORST_WINDING = 50 * limits.MOST_WINDING
_Kind = shapely.GeometryType
_SEVERAL = [_Kind.MULTIPOINT, _Kind.MULTILINESTRING, _Kind.GEOMETRYCOLLECTION]


def single(shapes: Shapes, name: str, remarks: Remarks, are_marks: bool = False) -> tuple[Shapes, NDArray[np.intp]]:
    """Each part is a thing of its own, since a dissolved layer holds every roof in one feature. A mark is one thing.

    Each comes with the row that it is from.
    """
    count, rows, dimensions = len(shapes), np.arange(len(shapes)), shapely.get_dimensions(shapes)
    while np.isin(shapely.get_type_id(shapes), _SEVERAL if are_marks else [*_SEVERAL, _Kind.MULTIPOLYGON]).any():
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        rows = rows[owners]
    # KML gives an outline a point for its name, and clipping leaves scraps of line beside it.
    is_kept = np.isfinite(shapely.bounds(shapes)).all(axis=1) & (shapely.get_dimensions(shapes) == dimensions[rows])
    shapes, rows = shapely.force_2d(shapes[is_kept]), rows[is_kept]
    is_ring = shapely.is_closed(shapes) & (shapely.get_num_points(shapes) > 3)
    shapes[is_ring] = [shapely.Polygon(line.coords) for line in shapes[is_ring]]
    shapes = mend(shapes, name, remarks)
    shapes, rows = shapes[~shapely.is_empty(shapes)], rows[~shapely.is_empty(shapes)]
    parts = np.bincount(rows, minlength=count)
    remarks.count(Event.CLOSED, is_ring.sum(), name)
    remarks.count(Event.SPLIT, (parts > 1).sum(), name)
    remarks.count(Event.EMPTY, 0 if are_marks else (parts == 0).sum(), name)
    return shapes, rows


def mend(shapes: Shapes, name: str, remarks: Remarks) -> Shapes:
    is_finite = np.isfinite(shapely.length(shapes))
    shapes = np.where(is_finite, shapes, shapely.Polygon())
    # Even to check the worst takes minutes.
    _refuse_tangles(shapes[shapely.get_num_coordinates(shapes) > _WORST_WINDING], _WORST_WINDING, name)
    if not (is_broken := ~shapely.is_valid(shapes)).any():
        return shapes
    broken = shapes[is_broken]
    _refuse_tangles(broken, limits.MOST_WINDING, name)
    shapes[is_broken] = whole = mended(broken)
    # A ring that only touches itself, as where a slit leads to a hole, keeps its ground.
    is_changed = ~np.isclose(shapely.area(whole), shapely.area(broken), rtol=1e-6, atol=0) & ~shapely.is_empty(whole)
    remarks.count(Event.MENDED, is_changed.sum(), name)
    return shapes


def _refuse_tangles(shapes: Shapes, most: int, name: str) -> None:
    rings = shapely.get_rings(shapely.get_parts(shapes))
    low, high = np.split(shapely.bounds(rings), 2, axis=1)
    if (shapely.length(rings) > most * np.hypot(*(high - low).T)).any():
        raise LabelError(
            f"{name} has a tangle: a ring that is over {most:,} times as long as it is wide, which is the limit. "
            "Are its vertices in order?"
        )


@dataclass
class Repeats:
    """Remembers eight bytes of each shape."""

    _seen: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(1, np.uint64))  # in order

    def among(self, shapes: Shapes) -> NDArray[np.bool_]:
        """Which were there before, from whichever vertex and in whichever direction they were drawn."""
        wkb = shapely.to_wkb(shapely.normalize(shapes))
        digests, firsts = np.unique(np.array([*map(xxhash.xxh3_64_intdigest, wkb)], np.uint64), return_index=True)
        places = np.searchsorted(self._seen, digests)
        is_new = self._seen.take(places, mode="clip") != digests
        self._seen = np.insert(self._seen, places[is_new], digests[is_new])
        is_repeat = np.ones(len(shapes), bool)
        is_repeat[firsts[is_new]] = False
        return is_repeat
