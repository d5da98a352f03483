"""Objects as the rows of a spreadsheet."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import shapely

from overflight.imagery.ground import apply, is_on_earth, reproject
from overflight.imagery.raster import Grid
from overflight.objects.export import Columns
from overflight.objects.layer import Objects
from overflight.spreadsheets import write_csv


def write_rows(batches: Iterable[Objects], grid: Grid, columns: Columns, path: Path) -> None:
    """An object's place is a point within it: x and y in the image's CRS, and degrees if that is on Earth."""
    crs = grid.raster.crs

    def table(objects: Objects) -> dict[str, np.ndarray]:
        xy = apply(grid.to_map, shapely.get_coordinates(shapely.point_on_surface(objects.outlines)))
        place = {"x": xy[:, 0].round(8), "y": xy[:, 1].round(8)}
        if crs and is_on_earth(crs):
            place["longitude"], place["latitude"] = reproject(xy, crs, "EPSG:4326").round(8).T
        return place | columns.of(objects, grid.areas_m2(objects.outlines))

    def rows() -> Iterator[tuple[object, ...]]:
        for objects in batches:
            values = (column.tolist() for column in table(objects).values())
            yield from zip([grid.raster.name] * len(objects), *values, strict=True)

    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel garbles names
        write_csv(file, ["image", *table(Objects.pooled([]))], rows())
