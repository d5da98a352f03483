"""What the record keeps of an image that is ready, so that no list need open it."""

import numpy as np
import shapely
from pyproj import CRS

from overflight.files import Data
from overflight.imagery.raster import Raster
from overflight.viewing.levels import Levels


class Facts(Data):
    columns: int
    rows: int
    bands: int
    resolution_m: float
    area_m2: float
    crs: str | None  # its name
    size: int  # of the file, in bytes
    map_rows: int  # the height in map pixels, which are as wide as a column and square on the ground
    map_pixel_m: float
    top_level: int  # of the tiles

    @classmethod
    def of(cls, raster: Raster) -> "Facts":
        levels, grid = Levels(raster), raster.grid()
        return cls(
            columns=raster.shape[1],
            rows=raster.shape[0],
            bands=len(raster.bands),
            resolution_m=raster.resolution_m,
            area_m2=float(grid.areas_m2(np.array([shapely.box(*grid.frame)]))[0]),
            crs=raster.crs and CRS(raster.crs).name,
            size=raster.file.size,
            map_rows=levels.grid.shape[0],
            map_pixel_m=raster.pixel_m[1],
            top_level=levels.top,
        )
