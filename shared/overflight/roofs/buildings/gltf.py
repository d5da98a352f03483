"""Buildings as binary glTF."""

import json
import shutil
import struct
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import shapely
from affine import Affine

from overflight.errors import OutputError
from overflight.imagery.ground import Points
from overflight.roofs.buildings.prisms import Buildings, Prisms, Site, sides_of
from overflight.roofs.buildings.rays import Floats

# Linear red, green, blue and alpha.
_COLOURS = {"roofs": (0.6, 0.2, 0.12, 1), "walls": (0.75, 0.72, 0.66, 1), "no height": (0.1, 0.35, 0.7, 1)}
_FLOAT32, _VERTEX_BUFFER = 5126, 34962
_MOST_BYTES = 2**32 - 1


class _Primitive:
    """The triangles of one colour, which wait in a file until the header that describes them can be written."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool, self.count = spool, 0
        self.lowest, self.highest = np.full(3, np.inf), np.full(3, -np.inf)

    def add(self, triangles: Floats) -> None:
        corners = triangles.reshape(-1, 3).astype("<f4")
        self.spool.write(corners.tobytes())
        self.count += len(corners)
        self.lowest = np.minimum(self.lowest, corners.min(axis=0, initial=np.inf))
        self.highest = np.maximum(self.highest, corners.max(axis=0, initial=-np.inf))


def write_glb(batches: Iterable[Buildings], crs: str | None, path: Path, to_metres: Affine | None = None) -> None:
    """One mesh in metres, with x east, y up and z south. The scene's `extras` give its origin on the map.

    Attributes are left out. Without a CRS, `to_metres` leads from the map to metres east and north.
    """
    site = Site(crs, to_metres)
    with ExitStack() as stack:
        primitives = {name: _Primitive(stack.enter_context(TemporaryFile(dir=path.parent))) for name in _COLOURS}
        for prisms in site.prisms(batches):
            for name, triangles in _triangles(prisms).items():
                primitives[name].add(triangles)
        used = {name: primitive for name, primitive in primitives.items() if primitive.count}
        text = json.dumps(_document(used, site), separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        binary_bytes = sum(primitive.spool.tell() for primitive in used.values())
        total_bytes = 20 + len(text) + (8 + binary_bytes if used else 0)
        if total_bytes > _MOST_BYTES:
            raise OutputError(f"{path} would take {total_bytes / 2**30:.1f} GiB, and glTF allows 4. Use CityJSON.")
        with path.open("wb") as file:
            file.write(struct.pack("<4sIII4s", b"glTF", 2, total_bytes, len(text), b"JSON") + text)
            if used:
                file.write(struct.pack("<I4s", binary_bytes, b"BIN"))
            for primitive in used.values():
                primitive.spool.seek(0)
                shutil.copyfileobj(primitive.spool, file)


def _triangles(prisms: Prisms) -> dict[str, Floats]:
    """(n, 3, 3) by colour, anticlockwise from outside."""
    pieces, owners = shapely.get_parts(shapely.constrained_delaunay_triangles(prisms.bases), return_index=True)
    lids = shapely.get_coordinates(shapely.orient_polygons(pieces)).reshape(-1, 4, 2)[:, :3]
    lids_m = prisms.heights_m[owners, None]
    raised, standing = np.isfinite(lids_m[:, 0]), np.isfinite(prisms.heights_m)
    starts, ends, walled = sides_of(prisms.bases[standing])
    tops_m = prisms.heights_m[standing][walled, None]
    walls = [
        _lifted(np.stack([starts, ends, ends], axis=1), tops_m * (0, 0, 1)),
        _lifted(np.stack([starts, ends, starts], axis=1), tops_m * (0, 1, 1)),
        _lifted(lids[raised, ::-1], 0),
    ]
    roofs = _lifted(lids[raised], lids_m[raised])
    return {"roofs": roofs, "walls": np.concatenate(walls), "no height": _lifted(lids[~raised], 0)}


def _lifted(corners: Points, heights_m: Floats | float) -> Floats:
    return np.stack(np.broadcast_arrays(corners[..., 0], heights_m, -corners[..., 1]), axis=-1)


def _document(primitives: dict[str, _Primitive], site: Site) -> dict[str, Any]:
    east_m, north_m = site.origin_m.tolist()
    extras = {"crs": site.epsg and f"EPSG:{site.epsg}", "origin_east_m": east_m, "origin_north_m": north_m}
    document = {"asset": {"version": "2.0", "generator": "Overflight"}, "scene": 0, "scenes": [{"extras": extras}]}
    if not primitives:
        return document  # glTF allows no empty lists
    views, accessors, materials, parts, offset = [], [], [], [], 0
    for number, (name, primitive) in enumerate(primitives.items()):
        length = primitive.spool.tell()
        views.append({"buffer": 0, "byteOffset": offset, "byteLength": length, "target": _VERTEX_BUFFER})
        layout = {"bufferView": number, "componentType": _FLOAT32, "type": "VEC3", "count": primitive.count}
        accessors.append(layout | {"min": primitive.lowest.tolist(), "max": primitive.highest.tolist()})
        finish = {"baseColorFactor": _COLOURS[name], "metallicFactor": 0}
        materials.append({"name": name, "pbrMetallicRoughness": finish})
        parts.append({"attributes": {"POSITION": number}, "material": number})
        offset += length
    return document | {
        "scenes": [{"nodes": [0], "extras": extras}],
        "nodes": [{"name": "buildings", "mesh": 0}],
        "meshes": [{"primitives": parts}],
        "materials": materials,
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": offset}],
    }
