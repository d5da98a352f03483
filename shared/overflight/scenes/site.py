"""Where on the map a scene lies."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.crs import CRS

from overflight.errors import InputError
from overflight.imagery.sun import Sun, sun_at
from overflight.scenes.world.grid import Grid

# Sites fill a strip along the middle of UTM zone 31, through France. There UTC is nearly solar time, and the grid's
# north is within a degree of true north, so the two are taken as one.
_EPSG = 32631
_SITE_M = 2048
_SITES_A_ROW = 64
_WEST_M = 500_000 - _SITE_M * _SITES_A_ROW // 2
_SOUTH_M = 4_830_000
# A prime, so that seeds a round number apart never share a site.
_SEEDS = 12_479


@dataclass(frozen=True)
class Site:
    """A grid of pixels with its centre at a place on the map."""

    grid: Grid
    east_m: float
    north_m: float

    @property
    def crs(self) -> CRS:
        return CRS.from_epsg(_EPSG)

    @property
    def transform(self) -> Affine:
        half_m, step_m = self.grid.half_m, self.grid.resolution_m
        return Affine(step_m, 0, self.east_m - half_m, 0, -step_m, self.north_m + half_m)

    def sun(self, when: datetime) -> Sun:
        to_degrees = Transformer.from_crs(_EPSG, 4326)
        return sun_at(when, *to_degrees.transform(self.east_m, self.north_m))

    def to_map(self, outlines: NDArray[np.object_]) -> NDArray[np.object_]:
        """Move geometries from the world's coordinates to the map's."""
        return np.asarray(shapely.transform(outlines, lambda xy: np.add(xy, (self.east_m, self.north_m))))


def choose_site(kind: Literal["town", "forest"], seed: int, size_px: int, resolution_m: float) -> Site:
    """Give each kind and seed ground of its own. Sites repeat only after 12,479 seeds."""
    if seed < 0:
        raise InputError(f"A scene's seed cannot be negative, but it is {seed}.")
    if size_px < 64 or not 16 <= size_px * resolution_m <= _SITE_M:
        raise InputError(
            f"A scene of {size_px} px at {resolution_m} m a pixel cannot be rendered. "
            f"Ask for at least 64 px that cover 16 m to {_SITE_M} m."
        )
    row, col = divmod(2 * (seed % _SEEDS) + (kind == "forest"), _SITES_A_ROW)
    return Site(Grid(size_px, resolution_m), _WEST_M + (col + 0.5) * _SITE_M, _SOUTH_M + (row + 0.5) * _SITE_M)
