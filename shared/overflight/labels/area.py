"""`--area`: polygons that say which ground counts."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import File
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling, Window, whole
from overflight.labels.drawing import burn
from overflight.labels.sources import refuse_sharing_without_a_place
from overflight.labels.vectors import Layer, covers_none, index_file


def find_area(path: Path, rasters: list[Raster]) -> File:
    refuse_sharing_without_a_place(path, rasters)
    return File.at(path, LabelError)


def index_area(file: File | None, rasters: list[Raster], folder: Path) -> Layer | None:
    if file is None:
        return None
    area, dimensions = index_file(file.unchanged(), folder / "area.gpkg")
    if dimensions != {2}:
        raise LabelError(f"{file.path} is the --area, so it must hold polygons and nothing else.")
    if not any(touches(area, raster) for raster in rasters):
        raise covers_none(area, rasters)
    return area


def touches(area: Layer, raster: Raster) -> bool:
    return len(area.read(raster.grid(), whole(raster.shape))) > 0


def tiles_in(area: Layer | None, grid: Grid, tiling: Tiling) -> list[int]:
    if area is None:
        return list(range(len(tiling)))
    cores = shapely.box(*np.array([tile.core.bounds for tile in tiling]).T)
    _, touched = shapely.STRtree(cores).query(area.read(grid, whole(grid.shape)), "intersects")
    return [int(index) for index in np.unique(touched)]


def inside(area: Layer | None, grid: Grid, window: Window) -> NDArray[np.bool_]:
    return np.ones(window.shape, bool) if area is None else burn(area.read(grid, window), window) > 0
