"""Roofs as buildings: 3D models and a wire-frame picture, each made from the finished GeoPackage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affine import Affine
from numpy.typing import NDArray

from overflight.evaluation import overlay
from overflight.imagery.ground import Shapes, moved
from overflight.imagery.pixels import read
from overflight.imagery.raster import Grid
from overflight.imagery.tiles import whole
from overflight.roofs.buildings import cityjson, gltf, wireframe
from overflight.roofs.buildings.prisms import Buildings, footprints_of
from overflight.writers import Table


def _roofs(table: Table, grid: Grid) -> Iterator[tuple[Shapes, dict[str, NDArray[Any]]]]:
    """Outlines in the grid's pixels, with their columns."""
    return ((moved(shapes, ~grid.to_map), columns) for shapes, columns in table.batches if len(shapes))


def _buildings(table: Table, grid: Grid) -> Iterator[Buildings]:
    for outlines, columns in _roofs(table, grid):
        footprints = footprints_of(outlines, columns["eaves_m"], grid.raster.angles, grid.resolution_m)
        yield Buildings(moved(footprints, grid.to_map), columns["height_m"], columns)


def _to_metres(grid: Grid) -> Affine:
    """From the map to metres east and north, for an image with no CRS, whose top is taken for north."""
    height_m, width_m = grid.raster.pixel_m
    to_metres: Affine = Affine.scale(width_m, -height_m) @ ~grid.raster.to_map
    return to_metres


def write_cityjson(table: Table, grid: Grid, path: Path) -> None:
    cityjson.write_cityjson(_buildings(table, grid), grid.raster.crs, path, _to_metres(grid))


def write_gltf(table: Table, grid: Grid, path: Path) -> None:
    gltf.write_glb(_buildings(table, grid), grid.raster.crs, path, _to_metres(grid))


def write_wireframe(table: Table, grid: Grid, path: Path) -> None:
    shown = overlay.picture_grid(grid.raster)
    picture, to_picture = overlay.in_colour(read(shown, whole(shown.shape)).pixels), ~shown.to_image @ grid.to_image
    for outlines, columns in _roofs(table, grid):
        heights_m = columns["height_m"], columns["eaves_m"]
        picture = wireframe.draw_wireframes(
            picture, outlines, *heights_m, grid.raster.angles, grid.resolution_m, to_picture
        )
    overlay.save_with_legend(picture, wireframe.LEGEND, path)
