"""How many objects change when the tiles are halved."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely

from benchmarks.harness import WORK, detect, folder_of, header, row
from benchmarks.mosaic import mosaic

# Sizes that cut each set's images into several tiles.
_TILE_PX = {"santa-rosa": 1760, "banepa": 1024, "accra": 1024, "canopy": 128, "neon": 256, "naip": 256}
_SAME_IOU = 0.99


def _changed(before: Path, after: Path) -> tuple[int, int]:
    """The objects at first, and those on either side that have no twin on the other."""
    a, b = (shapely.from_wkb(pyogrio.raw.read(path)[2]) for path in (before, after))
    i, j = shapely.STRtree(b).query(a, "intersects")
    common = shapely.area(shapely.intersection(a[i], b[j]))
    twins = int(np.sum(common > _SAME_IOU * (shapely.area(a[i]) + shapely.area(b[j]) - common)))
    return len(a), max(len(a), len(b)) - twins


def run(names: Sequence[str]) -> None:
    header("Images", "Tiles, px", "Objects", "Changed", "Share")
    for name in names:
        images, size = mosaic() if name == "santa-rosa" else folder_of(name) / "test" / "images", _TILE_PX[name]
        before, after = (WORK / f"{name}-tiles-{each}" for each in (size, size // 2))
        detect(name, images, before, "--tile-size", size)
        detect(name, images, after, "--tile-size", size // 2)
        objects, changed = np.sum([_changed(path, after / path.name) for path in before.glob("*.gpkg")], axis=0)
        row(f"`{name}`", f"{size} to {size // 2}", f"{objects:,}", changed, f"{changed / objects:.2%}")
