"""Roofs as a camera sees them."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.town.works import Building

# Wings that meet edge to edge may miss each other by a rounding error.
_SEAM_M = 1e-6


def visible_roofs(buildings: Sequence[Building], lean: complex) -> NDArray[np.object_]:
    """Each roof where it appears, less what the buildings in front of it hide."""
    if not lean:
        return np.array([building.footprint for building in buildings], object)
    shift = np.array([lean.real, lean.imag])
    roofs = np.array([_covered(building, shift, (1,)) for building in buildings], object)
    silhouettes = np.array([_covered(building, shift, (0, 1)) for building in buildings], object)
    for hidden, hiding in shapely.STRtree(silhouettes).query(roofs, "intersects").T:
        overlap = roofs[hidden].intersection(silhouettes[hiding])
        if hidden != hiding and overlap.area and _in_front(buildings[hiding], buildings[hidden], overlap, shift):
            roofs[hidden] = roofs[hidden].difference(silhouettes[hiding])
    return roofs


def _covered(building: Building, shift: NDArray[np.float64], levels: tuple[int, ...]) -> shapely.Polygon:
    """The part of the view between the roof's foot, at level 0, and the roof itself, at level 1."""
    wings = [np.vstack([top[:, :2] + level * top[:, 2:] * shift for level in levels]) for top in building.tops]
    hulls = shapely.convex_hull([shapely.multipoints(wing) for wing in wings])
    return shapely.union_all(shapely.buffer(hulls, _SEAM_M, join_style="mitre")).simplify(_SEAM_M)


def _in_front(one: Building, other: Building, overlap: shapely.Geometry, shift: NDArray[np.float64]) -> bool:
    """Whether the line of sight through the overlap passes over `one` first."""
    low = shapely.get_coordinates(overlap.representative_point())[0]
    high = low - max(one.height_m, other.height_m) * shift
    crossings = shapely.intersection(shapely.LineString([high, low]), [one.footprint, other.footprint])
    to_one_m, to_other_m = np.nan_to_num(shapely.distance(shapely.Point(high), crossings), nan=np.inf)
    return bool(to_one_m <= to_other_m)
