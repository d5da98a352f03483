"""The pyramid of map tiles over one image. The map keeps the image's own axes, so it needs no CRS."""

import math
from dataclasses import dataclass

from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Window, whole

TILE_PX = 256


@dataclass(frozen=True)
class Levels:
    """At level 0 a map pixel is one column of the image wide, and square on the ground. Each level up doubles it."""

    raster: Raster

    @property
    def grid(self) -> Grid:
        """The pixels of level 0."""
        (rows, cols), (height_m, width_m) = self.raster.shape, self.raster.pixel_m
        is_square = math.isclose(height_m, width_m, rel_tol=0.02)
        return Grid(raster=self.raster, shape=(rows if is_square else max(round(rows * height_m / width_m), 1), cols))

    @property
    def top(self) -> int:
        """The level at which one tile holds the whole image."""
        return ((max(self.grid.shape) - 1) // TILE_PX).bit_length()

    def window(self, level: int, x: int, y: int) -> Window | None:
        """What a tile shows of `grid`. Tiles count from the top left corner. None if there is no such tile."""
        if not 0 <= level <= self.top:
            return None
        side = TILE_PX << level
        window = Window(y * side, x * side, (y + 1) * side, (x + 1) * side).clipped(whole(self.grid.shape))
        return window if all(window.shape) else None
