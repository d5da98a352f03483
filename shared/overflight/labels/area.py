"""`--area`: polygons that say which ground counts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import File
from overflight.imagery.ground import Shapes
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling, Window, whole
from overflight.labels.classes import Classes
from overflight.labels.formats import READERS, batches_of
from overflight.labels.forms import Form
from overflight.labels.indexing import Index, index_pixel_shapes
from overflight.labels.intake import Intake
from overflight.labels.reading import ALL, AS_THEY_ARE, LabelReading
from overflight.labels.vectors import Layer, covers_none


def find_area(path: Path, rasters: list[Raster]) -> File:
    unplaced = [raster for raster in rasters if raster.to_map.is_identity]
    if unplaced and len(rasters) > 1:
        raise LabelError(f"{path} cannot serve several images, since {unplaced[0].name} has no georeferencing.")
    file = File.at(path, LabelError)
    if path.suffix.lower() not in READERS:
        raise LabelError(f"{path} is the --area, so it must end in one of {', '.join(READERS)}.")
    return file


def index_area(
    file: File | None, rasters: list[Raster], folder: Path, reading: LabelReading = AS_THEY_ARE
) -> Layer | None:
    """An area that names no CRS has that of `--labels-crs`, if the user gave one."""
    if file is None:
        return None
    own = LabelReading(layers=reading.area_layer)
    intake = Intake(rasters, own, folder, Classes([ALL]), is_own=len(rasters) == 1, layer_flag="--area-layer")
    index = Index(folder / "area.gpkg", intake)
    for batch in batches_of(file, intake):
        index.add(replace(batch, crs=batch.crs or reading.crs))
    intake.refuse_absent_layers(file.path)
    area, complete = index.finished()
    if complete:
        area = complete
    elif not index.forms or Form.POINTS in index.forms:
        raise LabelError(f"{file.path} is the --area, so it must hold polygons and nothing else.")
    if not any(touches(area, raster) for raster in rasters):
        raise covers_none(area, rasters)
    return area


def touches(area: Layer, raster: Raster) -> bool:
    return len(area.read(raster.grid(), whole(raster.shape))) > 0


def ground_in(area: Layer | None, raster: Raster) -> shapely.Geometry:
    """The part of an image that counts, in its pixels."""
    frame = whole(raster.shape)
    return shapely.union_all(area.read(raster.grid(), frame)) if area else shapely.box(*frame.bounds)


def narrowed(area: Layer | None, complete: Layer, raster: Raster, copy: Path) -> Layer | None:
    """One image's area: the part of `area` that its marks call complete."""
    ground = ground_in(complete, raster)
    if ground.covers(ground_in(None, raster)):
        return area
    return index_pixel_shapes(polygons_in(ground & ground_in(area, raster)), complete.name, copy)


def polygons_in(shapes: Shapes | shapely.Geometry) -> Shapes:
    """Without the lines and points that are left where two shapes only touch."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return np.asarray(parts[shapely.area(parts) > 0])


def tiles_in(area: Layer | None, grid: Grid, tiling: Tiling, margin_px: int = 0) -> list[int]:
    """The tiles whose cores come within `margin_px` of the area."""
    if area is None:
        return list(range(len(tiling)))
    touched: set[int] = set()
    for polygon in area.read(grid, whole(grid.shape)):
        shapely.prepare(polygon)
        near = tiling.between(np.reshape(polygon.bounds, (2, 2)) + np.array([[-margin_px], [margin_px]]))
        cores = shapely.box(*np.array([tiling[index].core.grown(margin_px).bounds for index in near]).T)
        touched.update(np.compress(shapely.intersects(polygon, cores), near).tolist())
    return sorted(touched)


def inside(area: Layer | None, grid: Grid, window: Window) -> NDArray[np.bool_]:
    return np.ones(window.shape, bool) if area is None else area.covered(grid, window)
