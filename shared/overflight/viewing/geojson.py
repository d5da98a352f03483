"""Outlines as a browser gets them: with no more detail than it can show."""

import json
from collections.abc import Iterable, Mapping

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes


def simplified(shapes: Shapes, tolerance: float) -> Shapes:
    """Small holes go, but every part stays. Rings may come to cross: keeping them apart takes far longer."""
    if not len(shapes):
        return shapes
    parts, owner = shapely.get_parts(shapes, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    areas = shapely.area(shapely.polygons(rings))
    stays = (np.diff(part, prepend=-1) > 0) | (areas > 4 * tolerance**2)
    rings, part, areas = rings[stays], part[stays], areas[stays]
    # Area over length is at most half of a ring's width, so this keeps the shape of a small or narrow one.
    thinned = shapely.simplify(
        rings, np.minimum(tolerance, 0.7 * areas / shapely.length(rings)), preserve_topology=False
    )
    is_ring = (shapely.get_type_id(thinned) == shapely.GeometryType.LINEARRING) & ~shapely.is_empty(thinned)
    return np.asarray(
        shapely.multipolygons(shapely.polygons(np.where(is_ring, thinned, rings), indices=part), indices=owner)
    )


def collection(ids: NDArray[np.int64], scores: NDArray[np.float64], shapes: Shapes, decimals: int) -> bytes:
    return features(ids.tolist(), ({"score": score} for score in scores.tolist()), shapes, decimals)


def features(ids: Iterable[int], properties: Iterable[Mapping[str, object]], shapes: Shapes, decimals: int) -> bytes:
    geometries = shapely.to_geojson(shapely.transform(shapes, lambda xy: xy.round(decimals)))
    listed = ",".join(
        f'{{"type":"Feature","id":{number},"properties":{json.dumps(own)},"geometry":{geometry}}}'
        for number, own, geometry in zip(ids, properties, geometries, strict=True)
    )
    return f'{{"type":"FeatureCollection","features":[{listed}]}}'.encode()
