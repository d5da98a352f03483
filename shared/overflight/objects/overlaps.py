"""Part neighbours whose redrawn outlines overlap."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

from overflight.objects.rings import Outlines

CRUMB_AREA_PX2 = 4.0
_GAP_PX = 1e-4  # outlines that met exactly would overlap once they are rounded to map coordinates


def part(outlines: Outlines, scores: NDArray[np.floating[Any]]) -> Outlines:
    """Give ground that several outlines claim to the one with the highest score.

    Outlines that touch no other are returned as they are. None is ever emptied: one that would be keeps its ground, and
    the neighbours that cover it give way.
    """
    one, other = shapely.STRtree(outlines).query(outlines, "intersects")
    one, other = one[one < other], other[one < other]

    rivals: dict[int, list[int]] = {}
    for index, rival in zip([*one.tolist(), *other.tolist()], [*other.tolist(), *one.tolist()], strict=True):
        rivals.setdefault(index, []).append(rival)
    contested = list(rivals)
    shapes = shapely.to_wkb(shapely.normalize(outlines[contested]))
    ranked = [index for *_, index in sorted(zip((-scores[contested]).tolist(), shapes, contested, strict=True))]
    rank = {index: place for place, index in enumerate(ranked)}

    parted = outlines.copy()
    for index in ranked:
        winners = sorted((rival for rival in rivals[index] if rank[rival] < rank[index]), key=rank.__getitem__)
        rest = without(outlines[index], outlines[winners])
        if rest is not None:
            parted[index] = rest
            continue
        for winner in winners:
            parted[winner] = without(parted[winner], outlines[[index]]) or parted[winner]
    return parted


def without(outline: Polygon | MultiPolygon, others: Outlines) -> Polygon | MultiPolygon | None:
    """Take the others' ground from an outline and drop the crumbs that this breaks off; None if nothing is left."""
    if not len(others):
        return outline
    others = shapely.buffer(others, _GAP_PX, join_style="mitre")
    rest = shapely.difference(outline, shapely.union_all(others))
    if rest.area < 0.01 * outline.area:
        return None
    if isinstance(rest, Polygon):
        return rest
    pieces = shapely.get_parts(rest)
    areas = shapely.area(pieces)
    crumbs = (areas < min(CRUMB_AREA_PX2, areas.max())) & shapely.dwithin(
        pieces, shapely.geometrycollections(others), 1e-6
    )
    return shapely.multipolygons(pieces[~crumbs]) if (~crumbs).sum() > 1 else pieces[~crumbs][0]
