"""Joining images that touch into mosaics."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS

from overflight.errors import ImageError
from overflight.imagery.angles import UNKNOWN
from overflight.imagery.ground import apply
from overflight.imagery.members import Kind, Member, Mosaic
from overflight.imagery.places import Place
from overflight.imagery.tiles import Window
from overflight.imagery.turns import UNTURNED

if TYPE_CHECKING:
    from overflight.imagery.raster import Raster

_TOUCHING_PX = 2  # tiles that were cut and reprojected apart can miss each other by a little


def joined(rasters: list["Raster"]) -> list["Raster"]:
    """One mosaic for each stretch of ground. An image that touches no other stays as it is."""
    by_crs: dict[CRS | None, list[Raster]] = defaultdict(list)
    spellings: dict[str | None, CRS | None] = {None: None}
    for raster in rasters:
        if raster.to_map.is_identity:
            raise ImageError(f"{raster.name} has no georeferencing, so --mosaic cannot place it.")
        if raster.crs not in spellings:
            own = CRS(raster.crs)
            spellings[raster.crs] = next((crs for crs in by_crs if crs and crs.equals(own, True)), own)
        by_crs[spellings[raster.crs]].append(raster)
    groups = [group for alike in by_crs.values() for group in _touching(alike)]
    several = [group for group in groups if len(group) > 1]
    names = [f"mosaic-{number}" for number in range(1, len(several) + 1)] if len(several) > 1 else ["mosaic"]
    return [*map(_mosaic, several, names), *(group[0] for group in groups if len(group) == 1)]


def _corners(raster: "Raster", grown_px: float = 0) -> NDArray[np.float64]:
    rows, cols = raster.shape
    return apply(raster.to_map, np.array([*product((-grown_px, cols + grown_px), (-grown_px, rows + grown_px))]))


def _touching(rasters: list["Raster"]) -> Iterator[list["Raster"]]:
    from scipy.sparse import coo_array, csgraph  # slow to import

    outlines = shapely.polygons([_corners(raster, _TOUCHING_PX / 2)[[0, 1, 3, 2]] for raster in rasters])
    pairs = shapely.STRtree(outlines).query(outlines, "intersects")
    groups = defaultdict(list)
    numbers = csgraph.connected_components(coo_array((np.ones(pairs.shape[1]), tuple(pairs))), directed=False)[1]
    for number, raster in zip(numbers.tolist(), rasters, strict=True):
        groups[number].append(raster)
    yield from groups.values()


def _mosaic(rasters: list["Raster"], name: str) -> "Raster":
    """On the pixels of the member of middling resolution. Where members overlap, the later name lies on top."""
    model = sorted(rasters, key=lambda raster: abs(raster.to_map.determinant))[(len(rasters) - 1) // 2]
    places = np.array([_place_in(model, raster) for raster in rasters])
    top, left = places[:, :2].min(axis=0).tolist()
    places -= (top, left, top, left)
    rows, cols = places[:, 2:].max(axis=0).tolist()
    place = Place((rows, cols), model.to_map @ Affine.translation(left, top), model.crs)
    kinds: dict[Kind, int] = {}
    members = []
    for raster, own in zip(rasters, places.tolist(), strict=True):
        kind = Kind(bands=raster.bands[: len(model.bands)], storage=raster.storage, needs_copy=raster.needs_copy)
        member = Member(file=raster.file, place=Window(*own), kind=kinds.setdefault(kind, len(kinds)))
        members.append(member.model_dump(mode="json"))
    overviews = set.intersection(*(set(raster.overviews) for raster in rasters))
    count = min(len(kind.bands) for kind in kinds)
    storage = {
        "fills": tuple(sorted({colour for kind in kinds for colour in kind.storage.fills})),
        "is_lossy": any(kind.storage.is_lossy for kind in kinds),
        "turn": UNTURNED,
    }
    return model.model_copy(
        update={
            "mosaic": Mosaic(kinds=tuple(kinds), members=members, overviews=tuple(sorted(overviews))),
            "alias": name,
            "shape": place.shape,
            "transform": tuple(place.transform)[:6],
            "pixel_m": place.pixel_m(model.resolution_m, model.file.path),
            "bands": tuple(range(1, count + 1)),
            "storage": model.storage.model_copy(update=storage),
            "needs_copy": any(kind.needs_copy for kind in kinds),
            "angles": model.angles if all(_lit_alike(model, raster) for raster in rasters) else UNKNOWN,
        }
    )


def _place_in(model: "Raster", raster: "Raster") -> tuple[int, int, int, int]:
    both = f"{model.name} and {raster.name} cannot be one mosaic"
    if raster.storage.dtype != model.storage.dtype:
        raise ImageError(f"{both}: one holds {model.storage.dtype} values, and the other {raster.storage.dtype}.")
    if len(raster.bands) != len(model.bands) and not (raster.has_rgb and model.has_rgb):
        raise ImageError(f"{both}: they have {len(model.bands)} and {len(raster.bands)} bands. Pick some with --bands.")
    first, below, beside, last = apply(~model.to_map, _corners(raster))
    if max(abs(below[0] - first[0]), abs(beside[1] - first[1])) > 1 or (last <= first).any():
        raise ImageError(f"{both}: their pixels are turned against each other. Leave out --mosaic, or warp one.")
    # A member that is off the lattice by part of a pixel is moved onto it, which blurs nothing.
    # Both edges are rounded, since rounding a size would leave a gap beside a member with other pixels.
    sides = last - first
    sides = np.where(np.abs(sides - np.rint(sides)) < 0.01, np.rint(sides), sides)
    (left, top), (right, bottom) = np.floor(np.array([first, first + sides]) + 0.5 + 1e-6).astype(int).tolist()
    return top, left, max(bottom, top + 1), max(right, left + 1)


def _lit_alike(one: "Raster", other: "Raster") -> bool:
    pairs = zip(one.angles.model_dump().values(), other.angles.model_dump().values(), strict=True)
    return all(a == b if a is None or b is None else abs(a - b) <= 2 for a, b in pairs)
