"""Copying users' shapes, once, into a layer that is quick to read by window."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, is_on_earth, mended, reproject
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import whole
from overflight.labels.marks import COLUMNS, SIGN, Meaning
from overflight.labels.vectors import Layer, crs_optional, middle_of

VECTOR_ENDINGS = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml")
_BATCH = 50_000


class MarkLayer(Layer):
    """Marks of every meaning, in the order of their files."""

    def on(self, raster: Raster) -> tuple[Shapes, NDArray[np.str_]]:
        """The shapes that reach an image, whole and in its pixels, and their meanings."""
        grid, frame = raster.grid(), whole(raster.shape)
        shapes, meanings = self._stored(self._bbox(grid, frame), "meaning")
        shapes = shapely.transform(shapes, partial(self.to_grid, grid))
        is_placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
        shapes, meanings = mended(shapes[is_placed]), meanings[is_placed].astype(str)
        reaches = shapely.intersects(shapes, shapely.box(*frame.bounds))
        return shapes[reaches], meanings[reaches]


class Index(NamedTuple):
    layer: Layer
    dimensions: dict[int, str]  # of its shapes (0 points, 1 lines, 2 polygons), each with a file that has it
    complete: Layer | None = None  # files of marks say which ground is labelled
    form: str | None = None  # and in what form


def index_files(paths: Sequence[Path], copy: Path) -> Index:
    """One layer of single, valid shapes, in the first CRS that the files name."""
    crs: str | None = None
    dimensions: dict[int, str] = {}
    has_marks: dict[bool, str] = {}
    forms: dict[bool, set[str]] = {False: set(), True: set()}  # by whether they are those of things
    ground = copy.with_stem(f"{copy.stem}-complete")
    every = _marks_beside(copy)
    for path in paths:
        for own_crs, batch, columns in _batches(path, copy.with_name("as-given.gpkg")):
            crs = crs if copy.exists() else own_crs
            has_marks[bool(columns)] = path.name
            shapes, rows = _single(batch, are_marks=bool(columns))
            if crs and own_crs and crs != own_crs and is_on_earth(crs) and is_on_earth(own_crs):
                shapes = shapely.transform(shapes, partial(reproject, source=own_crs, destination=crs))
            if columns:
                is_yes, meanings = _says_yes(columns[0], batch, path), columns[0][rows]
                forms[bool(is_yes.any())] |= set(columns[1].tolist()) - {None, ""}
                _append(shapes, every, crs, meaning=meanings)
                _append(shapes[meanings == Meaning.COMPLETE.value], ground, crs)
                shapes = shapes[is_yes[rows]]
            dimensions |= dict.fromkeys(np.unique(shapely.get_dimensions(shapes)).tolist(), path.name)
            _append(shapes, copy, crs)
    if not copy.exists():
        _append(shapely.empty(0), copy, None)
    name = paths[0].name + (f" (like the {len(paths) - 1} beside it)" if len(paths) > 1 else "")
    if len(has_marks) > 1:
        raise LabelError(f"{has_marks[True]} says which ground is complete, but {has_marks[False]} does not. Keep one.")
    if True not in has_marks:
        is_below_axis = bool(dimensions) and bool(middle_of(copy)[0, 1] < 0)
        return Index(Layer(path=copy, name=name, crs=crs, is_below_axis=is_below_axis), dimensions)
    if len(forms[True]) > 1:
        raise LabelError(f"The labels must all have one form, but {name} has {sorted(map(str, forms[True]))}.")
    layer, complete = (Layer(path=path, name=name, crs=crs, is_from_pixels=True) for path in (copy, ground))
    return Index(layer, dimensions, complete, min(map(str, forms[True] or forms[False]), default=None))


def marks_with(things: Layer) -> MarkLayer:
    """All the marks of the files whose `Index` has this layer and some `complete`."""
    return MarkLayer(**dict(things) | {"path": _marks_beside(things.path)})


def _marks_beside(copy: Path) -> Path:
    return copy.with_stem(f"{copy.stem}-marks")


def _says_yes(meanings: NDArray[Any], shapes: Shapes, path: Path) -> NDArray[np.bool_]:
    if strange := set(meanings.tolist()) - set(Meaning):
        raise LabelError(f"{path} has a shape whose meaning is {strange.pop()!r}, not {' or '.join(Meaning)}.")
    is_yes = np.asarray(meanings == Meaning.YES.value)
    if np.isin(shapely.get_dimensions(shapes[meanings == Meaning.COMPLETE.value]), (0, 1)).any():
        raise LabelError(f"{path} calls a point or a line {Meaning.COMPLETE}, but only a polygon encloses ground.")
    return is_yes


def index_pixel_shapes(shapes: Shapes, name: str, copy: Path) -> Layer:
    _append(_single(shapes)[0], copy, None)
    return Layer(path=copy, name=name, in_pixels=True)


def _single(shapes: Shapes, are_marks: bool = False) -> tuple[Shapes, NDArray[np.intp]]:
    """Each part is a thing of its own, since a dissolved layer holds every roof in one feature. A mark is one thing.

    Each comes with the row that it is from.
    """
    kinds, rows = shapely.GeometryType, np.arange(len(shapes))
    several = [kinds.MULTIPOINT, kinds.MULTILINESTRING, kinds.GEOMETRYCOLLECTION]
    while np.isin(shapely.get_type_id(shapes), several if are_marks else [*several, kinds.MULTIPOLYGON]).any():
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        rows = rows[owners]
    is_placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    shapes, rows = mended(shapes[is_placed]), rows[is_placed]
    return shapes[~shapely.is_empty(shapes)], rows[~shapely.is_empty(shapes)]


def _append(shapes: Shapes, copy: Path, crs: str | None, **columns: NDArray[Any]) -> None:
    with crs_optional():
        wkb = shapely.to_wkb(shapes, output_dimension=2)
        values, names = list(columns.values()), list(columns)
        pyogrio.raw.write(
            copy, wkb, values, names, driver="GPKG", geometry_type="Unknown", crs=crs, append=copy.exists()
        )


def _batches(path: Path, scratch: Path) -> Iterator[tuple[str | None, Shapes, list[NDArray[Any]]]]:
    """Text formats can only be read from their start, so GDAL first streams the file into one that can be paged.

    A batch is the file's CRS, some shapes and, if they are marks, their `COLUMNS`.
    """
    if path.suffix.lower() == ".shp" and not any(path.with_suffix(ending).exists() for ending in (".shx", ".SHX")):
        raise LabelError(f"{path} is only one part of a Shapefile. Its .shx, .dbf and .prj files must come with it.")
    with crs_optional():
        warnings.simplefilter("ignore", RuntimeWarning)  # GDAL's remarks on shapes that are mended here
        try:
            crs = _stream(path, scratch)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as cause:
            reason = str(cause).split(";")[0].replace(f"'{path}' ", "")
            raise LabelError(f"{path} cannot be read as a layer of shapes: {reason}") from cause
    info = pyogrio.read_info(scratch)
    names = info["fields"].tolist()
    if names and (absent := set(COLUMNS) - set(names)):
        raise LabelError(f"{path} has Overflight's column {SIGN}, but has lost its column {min(absent)}.")
    for first in range(0, max(info["features"], bool(names)), _BATCH):
        _, _, wkb, columns = pyogrio.raw.read(scratch, where=f"fid > {first} AND fid <= {first + _BATCH}")
        yield crs, shapely.from_wkb(wkb, on_invalid="fix"), [columns[names.index(name)] for name in COLUMNS if names]
    scratch.unlink()


def _stream(path: Path, copy: Path) -> Any:
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if len(layers) != 1:
        raise LabelError(
            f"{path} must have one layer of shapes, but has {len(layers)}: {', '.join(layers)}. Export one."
        )
    columns = [*COLUMNS, SIGN] if SIGN in pyogrio.read_info(path, layer=layers[0])["fields"] else []
    with pyogrio.raw.open_arrow(path, layer=layers[0], columns=columns) as (about, stream):
        pyogrio.raw.write_arrow(
            stream,
            copy,
            driver="GPKG",
            geometry_name=about["geometry_name"] or "wkb_geometry",
            geometry_type="Unknown",
            layer_options={"SPATIAL_INDEX": "NO"},
        )
    return about["crs"]
