"""One band of bytes on an image's own pixels, as a cloud-optimised GeoTIFF."""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray

from overflight.imagery.datasets import TILED, gdal
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Shape, Tiling, Window

UNKNOWN = 255
_WINDOW_PX = 2048
_BLOCK_PX = 512
_CACHE_BYTES = 16 * 2**20  # each block is read once, so more would only be filled

Plane = NDArray[np.uint8]


def windows_of(raster: Raster) -> Tiling:
    """Those that `write_cog` takes. Each starts on a whole pixel of every overview."""
    return Tiling(raster.shape, _WINDOW_PX, align_px=_WINDOW_PX)


def write_cog(planes: Iterable[tuple[Window, Plane]], raster: Raster, path: Path, name: str, scale: float = 1) -> None:
    """What no window covers is `UNKNOWN`, and takes no room.

    GDAL makes this layout only as a copy. The draft has its overviews already, which halves the time of that.
    """
    halvings = min(max(math.ceil(math.log2(max(raster.shape) / _BLOCK_PX)), 0), int(math.log2(_WINDOW_PX)))
    place = {} if raster.to_map.is_identity else {"crs": raster.crs, "transform": raster.to_map}
    with (
        gdal(),
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
        TemporaryDirectory(prefix=".overflight-", dir=path.parent) as folder,
    ):
        draft, (rows, cols) = Path(folder, "draft.tif"), raster.shape
        with ExitStack() as files:
            levels = [
                files.enter_context(_created(f"{draft}{'.ovr' * n}", (-(-rows >> n), -(-cols >> n)), **place))
                for n in range(halvings + 1)
            ]
            levels[0].descriptions, levels[0].scales = (name,), (scale,)
            for window, plane in planes:
                for n, level in enumerate(levels):
                    shown, top, left = plane[None, :: 2**n, :: 2**n], window.top >> n, window.left >> n
                    level.write(shown, window=((top, top + shown.shape[1]), (left, left + shown.shape[2])))
        options = {"compress": "deflate", "level": 1, "sparse_ok": True, "bigtiff": "if_safer"}
        rasterio.shutil.copy(draft, path, "COG", overviews="force_use_existing", blocksize=_BLOCK_PX, **options)


def save_plane(plane: Plane, path: Path) -> None:
    """For another unit. NumPy's own compression takes five times as long."""
    with gdal(), _created(str(path), (plane.shape[0], plane.shape[1])) as file:
        file.write(plane[None])


def load_plane(path: Path) -> Plane:
    with gdal(), rasterio.open(path) as file:
        return np.asarray(file.read(1))


def _created(path: str, shape: Shape, **place: Any) -> Any:
    profile = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "uint8", "nodata": UNKNOWN, **TILED}
    return rasterio.open(path, "w", compress="zstd", zstd_level=1, sparse_ok=True, **profile, **place)
