"""The one door through which GDAL opens rasters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError

from overflight.errors import ImageError, InputError

Dataset = Any  # rasterio has no type information

RASTER_ENDINGS = (".tif", ".tiff", ".jpg", ".jpeg", ".png", ".jp2", ".vrt")
TILED = {"driver": "GTiff", "tiled": True, "blockxsize": 512, "blockysize": 512, "bigtiff": "if_safer"}

_STRICT = {
    "GDAL_CACHEMAX": 64 * 2**20,  # rasterio passes this on as bytes
    # Without these two, GDAL fills the rest of a truncated JPEG or PNG with blank pixels and carries on.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
_SMALL_PX = 4096 * 4096


@contextmanager
def gdal() -> Iterator[None]:
    with rasterio.Env(**_STRICT), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        warnings.simplefilter("ignore", NodataShadowWarning)  # alpha is read as well, so nothing is shadowed
        yield


@contextmanager
def opened(path: Path, error: type[InputError] = ImageError) -> Iterator[Dataset]:
    """A raster, with GDAL's complaints about it raised as `error`."""
    with gdal():
        try:
            dataset = rasterio.open(path)
        except (RasterioError, CPLE_BaseError) as cause:
            raise error(f"{path} is not an image, or is truncated or damaged: {_reason(cause, path)}") from cause
        try:
            with dataset:
                yield dataset
        except (RasterioError, CPLE_BaseError) as cause:
            raise error(f"{path} is truncated or damaged: {_reason(cause, path)}") from cause


def _reason(error: BaseException, path: Path) -> str:
    while error.__cause__:
        error = error.__cause__
    return " ".join(str(error).replace(f"'{path}' ", "").split())


def is_slow_by_window(dataset: Dataset) -> bool:
    """Whether each window would decode much of the file again, as with a large JPEG, PNG or striped TIFF."""
    return bool(dataset.block_shapes[0][1] >= dataset.width and dataset.width * dataset.height > _SMALL_PX)


def copy_tiled(path: Path, copy: Path, error: type[InputError] = ImageError) -> None:
    """Decode a raster once, into a lossless copy that is quick to read by window."""
    with opened(path, error) as dataset:
        # One row of tiles must fit in the cache, or every tile of that row decodes its strips again.
        row_bytes = dataset.width * 512 * dataset.read(window=((0, 1), (0, 1))).nbytes
        with rasterio.Env(GDAL_CACHEMAX=3 * row_bytes + _STRICT["GDAL_CACHEMAX"]):
            rasterio.shutil.copy(dataset, copy, compress="zstd", zstd_level=1, **TILED)
