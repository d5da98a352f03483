"""Where a file says that its pixels lie: by a transform, a world file, control points, or not at all."""

import re
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio.transform
from affine import Affine
from pyproj import CRS
from pyproj.exceptions import CRSError
from rasterio.enums import ColorInterp, Resampling
from rasterio.vrt import WarpedVRT

from overflight.errors import ImageError
from overflight.imagery.datasets import Dataset
from overflight.imagery.ground import apply, is_on_earth, pixel_sides_m
from overflight.imagery.references import crs_leads_elsewhere
from overflight.imagery.tiles import Shape
from overflight.imagery.turns import BY_EXIF, UNTURNED, Turn, north_up

_BENT_PX = 1  # control points that a plain transform misses by more than this need the image warped
_LONGEST_PRJ = 2**16


class Place(NamedTuple):
    """Of the image when it is upright."""

    shape: Shape
    transform: Affine
    crs: str | None
    turn: Turn = UNTURNED
    is_warped: bool = False

    def pixel_m(self, resolution_m: float | None, path: Path) -> tuple[float, float]:
        """Height and width on the ground, at the centre. `resolution_m` counts only where there is no CRS."""
        if self.crs is None:
            if resolution_m is not None:
                return resolution_m, resolution_m
            other = "" if self.transform.is_identity else ", or the CRS of its coordinates with --crs"
            raise ImageError(
                f"{path} has no CRS, so its scale is unknown. Give the metres a pixel with --resolution{other}."
            )
        middle = np.array([self.shape[::-1]]) / 2
        width_m, height_m = np.linalg.norm(pixel_sides_m(self.transform, self.crs, middle)[0], axis=1)
        if not 0 < width_m * height_m < np.inf:
            raise ImageError(f"{path} lies outside the range of its CRS. Is that really {CRS(self.crs).name[:60]}?")
        return float(height_m), float(width_m)


def place_of(dataset: Dataset, path: Path, given_crs: str | None) -> Place:
    transform, own_crs = dataset.transform, dataset.crs
    points, points_crs = dataset.gcps if transform.is_identity else ([], None)
    if points:
        transform, own_crs = rasterio.transform.from_gcps(points), points_crs
    if transform.is_identity and not points:
        # A GIS ignores this tag, so a world file counts the pixels as they are stored.
        turn = BY_EXIF.get(dataset.tags().get("EXIF_Orientation", "").strip(), UNTURNED)
        return Place(turn.shape(dataset.shape), transform, None, turn)
    if transform.is_identity or not np.isfinite(tuple(transform)).all() or abs(transform.determinant) < 1e-30:
        cause = f"{len(points)} control point(s), too few or all in a line" if points else "pixels of no size"
        raise ImageError(f"{path} has {cause}. Georeference it again.")
    crs = own_crs.to_wkt() if own_crs else _crs_beside(path)
    if given_crs and not (crs and is_on_earth(crs)):  # GDAL makes a site's grid of a CRS that it does not understand
        crs = CRS(given_crs).to_wkt()
    if crs and points and _is_bent(dataset, transform):
        with warped(dataset, crs) as view:
            return Place(view.shape, view.transform, crs, is_warped=True)
    turn = north_up(transform) if crs else UNTURNED
    return Place(turn.shape(dataset.shape), transform @ turn.to_stored(dataset.shape), crs, turn)


def warped(dataset: Dataset, crs: str | None) -> AbstractContextManager[Dataset]:
    """North up, as GDAL's polynomial through the control points shows it in a GIS. With no `crs`, as it is."""
    if crs is None:
        return nullcontext(dataset)
    tags = dataset.colorinterp
    resampling = Resampling.nearest if ColorInterp.palette in tags else Resampling.cubic
    view: Dataset = WarpedVRT(dataset, crs, crs, resampling, add_alpha=ColorInterp.alpha not in tags)
    return view  # type: ignore[no-any-return]


def _is_bent(dataset: Dataset, transform: Affine) -> bool:
    xy = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]) * dataset.shape[::-1]
    with rasterio.transform.GCPTransformer(dataset.gcps[0]) as polynomial:
        placed = np.column_stack(polynomial.xy(xy[:, 1], xy[:, 0], offset="ul"))
    return bool(np.abs(apply(~transform, placed) - xy).max() > _BENT_PX)


def _crs_beside(path: Path) -> str | None:
    """World files come with a .prj, which GDAL reads only for other formats. A Shapefile's own is not the image's."""
    for prj, shapes in ((".prj", ".shp"), (".PRJ", ".SHP")):
        with suppress(OSError, CRSError), path.with_suffix(prj).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LONGEST_PRJ)
            if re.match(r"\s*\w+\[", text) and not crs_leads_elsewhere(text) and not path.with_suffix(shapes).exists():
                return str(CRS.from_wkt(text).to_wkt())
    return None
