"""Buildings as CityJSON 2.0."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import shapely
from affine import Affine

from overflight.roofs.buildings.prisms import PRECISION_M, Buildings, Prisms, Site

_SURFACES = [{"type": "GroundSurface"}, {"type": "RoofSurface"}, {"type": "WallSurface"}]


class _Vertices:
    """They follow the objects in the file, and wait in another until then."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool, self._count = spool, 0

    def add(self, ring: shapely.LinearRing, height_m: float) -> list[int]:
        corners = np.rint(shapely.get_coordinates(ring)[:-1] / PRECISION_M).astype(int).tolist()
        first, z = self._count, round(height_m / PRECISION_M)
        self._spool.write(("," if first else "") + ",".join(f"[{x},{y},{z}]" for x, y in corners))
        self._count += len(corners)
        return list(range(first, self._count))


def write_cityjson(batches: Iterable[Buildings], crs: str | None, path: Path, to_metres: Affine | None = None) -> None:
    """A building is a solid of LoD 1, or a footprint of LoD 0 if it has no height. The ground is at height 0.

    Without a CRS, `to_metres` leads from the map to metres east and north.
    """
    site = Site(crs, to_metres)
    with path.open("w", encoding="utf-8") as file, TemporaryFile("w+", dir=path.parent) as spool:
        file.write('{"type":"CityJSON","version":"2.0","CityObjects":{')
        for number, (name, city_object) in enumerate(_city_objects(site.prisms(batches), _Vertices(spool))):
            file.write(f'{"," if number else ""}\n"{name}":{_text(city_object)}')
        transform = {"scale": [PRECISION_M] * 3, "translate": [*site.origin_m.tolist(), 0.0]}
        metadata = {"referenceSystem": f"https://www.opengis.net/def/crs/EPSG/0/{site.epsg}"} if site.epsg else {}
        file.write(f'}},\n"transform":{_text(transform)},"metadata":{_text(metadata)},\n"vertices":[')
        spool.seek(0)
        shutil.copyfileobj(spool, file)
        file.write("]}\n")


def _city_objects(batches: Iterable[Prisms], vertices: _Vertices) -> Iterator[tuple[str, dict[str, Any]]]:
    """Buildings are numbered from 1 in the order given, as a GeoPackage's features are."""
    for prisms in batches:
        columns = {"height_m": prisms.buildings.heights_m, **prisms.buildings.attributes}
        values = {name: column.tolist() for name, column in columns.items()}
        for owner, pieces in groupby(range(len(prisms.owners)), prisms.owners.__getitem__):
            name = f"building-{prisms.first + owner + 1}"
            attributes = {key: column[owner] for key, column in values.items() if _is_known(column[owner])}
            building = {"type": "Building", "attributes": attributes}
            shapes = [_geometry(prisms.bases[piece], prisms.heights_m[piece], vertices) for piece in pieces]
            if len(shapes) == 1:
                yield name, building | {"geometry": shapes}
                continue
            # A building's own geometry has to be connected.
            children = [f"{name}-{number + 1}" for number in range(len(shapes))]
            yield name, building | {"children": children}
            for child, shape in zip(children, shapes, strict=True):
                yield child, {"type": "BuildingPart", "parents": [name], "geometry": [shape]}


def _geometry(base: shapely.Polygon, height_m: float, vertices: _Vertices) -> dict[str, Any]:
    rings = shapely.get_rings(base)
    floor = [vertices.add(ring, 0) for ring in rings]
    if math.isnan(height_m):
        return {"type": "MultiSurface", "lod": "0", "boundaries": [floor]}
    roof = [vertices.add(ring, height_m) for ring in rings]
    walls = [
        [[low[side - 1], low[side], high[side], high[side - 1]]]
        for low, high in zip(floor, roof, strict=True)
        for side in range(len(low))
    ]
    shell = [[ring[::-1] for ring in floor], roof, *walls]
    semantics = {"surfaces": _SURFACES, "values": [[0, 1] + [2] * len(walls)]}
    return {"type": "Solid", "lod": "1", "boundaries": [shell], "semantics": semantics}


def _is_known(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _text(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
