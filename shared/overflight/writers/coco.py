"""COCO's object detection format, for one image: https://cocodataset.org/#format-data"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from overflight.imagery.ground import Points, moved
from overflight.labels.vectors import PIXEL_DECIMALS
from overflight.writers.table import Table


def write_coco(table: Table, path: Path) -> None:
    rows, cols = table.raster.file_shape
    heading = {
        "info": {"description": f"{table.name} in {table.raster.name}"},
        "licenses": [],
        "images": [{"id": 1, "file_name": table.raster.name, "width": cols, "height": rows}],
        "categories": [{"id": 1, "name": table.name}],
    }
    with path.open("w", encoding="ascii") as file:  # pycocotools reads in the system's encoding
        file.write(json.dumps(heading).removesuffix("}") + ', "annotations": [')
        for number, annotation in enumerate(_annotations(table), 1):
            file.write("," * (number > 1) + "\n" + json.dumps({"id": number} | annotation, separators=(",", ":")))
        file.write("\n]}\n")


def _annotations(table: Table) -> Iterator[dict[str, Any]]:
    to_file = ~(table.raster.to_map @ table.raster.from_file)
    for shapes, columns in table:
        values = {name: column.tolist() for name, column in columns.items()}
        in_pixels = shapely.transform(moved(shapes, to_file), lambda xy: xy.round(PIXEL_DECIMALS))
        for row in np.flatnonzero(shapely.get_num_coordinates(in_pixels)):
            own = {name: column[row] for name, column in values.items()}
            own = {name: value for name, value in own.items() if not (isinstance(value, float) and math.isnan(value))}
            score = {"score": own.pop("score")} if "score" in own else {}
            yield {"image_id": 1, "category_id": 1, "iscrowd": 0, **score, "attributes": own, **_place(in_pixels[row])}


def _place(shape: Any) -> dict[str, Any]:
    left, top, right, bottom = shape.bounds
    box = [left, top, round(right - left, PIXEL_DECIMALS), round(bottom - top, PIXEL_DECIMALS)]
    place = {"bbox": box, "area": round(shape.area, PIXEL_DECIMALS)}
    if isinstance(shape, shapely.Point):
        return place | {"segmentation": [], "keypoints": [left, top, 2], "num_keypoints": 1}
    return place | {"segmentation": [_one_ring(polygon).ravel().tolist() for polygon in shapely.get_parts(shape)]}


def _one_ring(polygon: Any) -> Points:
    """COCO's polygons have no holes, so the ring goes out to each hole and back along a slit of no width."""
    xy, ring = shapely.get_coordinates(shapely.get_rings(polygon), return_index=True)
    is_repeat = np.diff(ring, append=-1) != 0
    xy, ring = xy[~is_repeat], ring[~is_repeat]
    if not ring[-1]:
        return np.asarray(xy)
    starts, detours = np.searchsorted(ring, np.arange(ring[-1] + 2)).tolist(), _slits(xy, ring)
    walk, ahead, seen = [], [(corner, True) for corner in reversed(range(starts[1]))], {0}
    while ahead:
        corner, is_new = ahead.pop()
        walk.append(corner)
        for entry in detours.get(corner, ()) if is_new else ():
            if (hole := int(ring[entry])) not in seen:
                seen.add(hole)
                around = [*range(entry, starts[hole + 1]), *range(starts[hole], entry)]
                ahead += [(corner, False), (entry, False), *((each, True) for each in reversed(around))]
    return np.asarray(xy[walk])


def _slits(xy: Points, ring: np.ndarray) -> dict[int, list[int]]:
    """For a corner, those of other rings that it is joined to: the shortest slits that connect all the rings."""
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import Delaunay

    mesh = Delaunay(xy - xy.min(axis=0))
    pairs = np.concatenate(
        [mesh.simplices[:, :2], mesh.simplices[:, 1:], mesh.simplices[:, ::2], mesh.coplanar[:, ::2]]
    )
    pairs = pairs[ring[pairs[:, 0]] != ring[pairs[:, 1]]]
    pairs = pairs[np.argsort(np.linalg.norm(xy[pairs[:, 0]] - xy[pairs[:, 1]], axis=1), kind="stable")]
    shortest = np.sort(np.unique(ring[pairs[:, 0]] * len(ring) + ring[pairs[:, 1]], return_index=True)[1])
    joined, slits = DisjointSet(range(ring[-1] + 1)), defaultdict(list)
    for (one, other), rings in zip(pairs[shortest].tolist(), ring[pairs[shortest]].tolist(), strict=True):
        if joined.merge(*rings):
            slits[one].append(other)
            slits[other].append(one)
    return slits
