"""Copying users' shapes, once, into a layer that is quick to read by window."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, is_on_earth, mended, reproject
from overflight.labels.vectors import Layer, crs_optional, middle_of

VECTOR_ENDINGS = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml")
_BATCH = 50_000


def index_files(paths: Sequence[Path], copy: Path) -> tuple[Layer, dict[int, str]]:
    """One layer of single, valid shapes, in the first CRS that the files name.

    Also returns the shapes' dimensions (0 points, 1 lines, 2 polygons), each with a file that has it.
    """
    crs: str | None = None
    dimensions: dict[int, str] = {}
    for path in paths:
        for own_crs, batch in _batches(path, copy.with_name("as-given.gpkg")):
            crs = crs if copy.exists() else own_crs
            shapes = _single(batch)
            if crs and own_crs and crs != own_crs and is_on_earth(crs) and is_on_earth(own_crs):
                shapes = shapely.transform(shapes, partial(reproject, source=own_crs, destination=crs))
            dimensions |= dict.fromkeys(np.unique(shapely.get_dimensions(shapes)).tolist(), path.name)
            _append(shapes, copy, crs)
    if not copy.exists():
        _append(shapely.empty(0), copy, None)
    name = paths[0].name + (f" (like the {len(paths) - 1} beside it)" if len(paths) > 1 else "")
    is_below_axis = bool(dimensions) and bool(middle_of(copy)[0, 1] < 0)
    return Layer(path=copy, name=name, crs=crs, is_below_axis=is_below_axis), dimensions


def index_pixel_shapes(shapes: Shapes, name: str, copy: Path) -> Layer:
    _append(_single(shapes), copy, None)
    return Layer(path=copy, name=name, in_pixels=True)


def _single(shapes: Shapes) -> Shapes:
    """Each part is a thing of its own, since a dissolved layer holds every roof in one feature."""
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes = shapely.get_parts(shapes)
    shapes = mended(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)])
    return np.asarray(shapes[~shapely.is_empty(shapes)])


def _append(shapes: Shapes, copy: Path, crs: str | None) -> None:
    with crs_optional():
        wkb = shapely.to_wkb(shapes, output_dimension=2)
        pyogrio.raw.write(copy, wkb, [], [], driver="GPKG", geometry_type="Unknown", crs=crs, append=copy.exists())


def _batches(path: Path, scratch: Path) -> Iterator[tuple[str | None, Shapes]]:
    """Text formats can only be read from their start, so GDAL first streams the file into one that can be paged."""
    with crs_optional():
        warnings.simplefilter("ignore", RuntimeWarning)  # GDAL's remarks on shapes that are mended here
        try:
            crs = _stream(path, scratch)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as cause:
            reason = str(cause).split(";")[0].replace(f"'{path}' ", "")
            raise LabelError(f"{path} cannot be read as a layer of shapes: {reason}") from cause
    for first in range(0, pyogrio.read_info(scratch)["features"], _BATCH):
        wkb = pyogrio.raw.read(scratch, where=f"fid > {first} AND fid <= {first + _BATCH}")[2]
        yield crs, shapely.from_wkb(wkb, on_invalid="fix")
    scratch.unlink()


def _stream(path: Path, copy: Path) -> Any:
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if len(layers) != 1:
        raise LabelError(
            f"{path} must have one layer of shapes, but has {len(layers)}: {', '.join(layers)}. Export one."
        )
    with pyogrio.raw.open_arrow(path, layer=layers[0], columns=[]) as (about, stream):
        pyogrio.raw.write_arrow(
            stream,
            copy,
            driver="GPKG",
            geometry_name=about["geometry_name"] or "wkb_geometry",
            geometry_type="Unknown",
            layer_options={"SPATIAL_INDEX": "NO"},
        )
    return about["crs"]
