"""The one door through which GDAL opens rasters."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import MaskFlags
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from overflight import s3
from overflight.errors import ImageError, InputError
from overflight.imagery.references import companions, crs_includes_a_file, crs_names_a_file

Dataset = Any  # rasterio has no type information

SELF_CONTAINED_ENDINGS = (".tif", ".tiff", ".jpg", ".jpeg", ".png", ".jp2")
RASTER_ENDINGS = (*SELF_CONTAINED_ENDINGS, ".vrt")
TILED = {"driver": "GTiff", "tiled": True, "blockxsize": 512, "blockysize": 512, "bigtiff": "if_safer"}

_SELF_CONTAINED_DRIVERS = ["GTiff", "JPEG", "PNG", "JP2OpenJPEG"]
_STRICT = {
    "GDAL_CACHEMAX": 64 * 2**20,  # rasterio passes this on as bytes
    # Without these two, GDAL fills the rest of a truncated JPEG or PNG with blank pixels and carries on.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
_HARMLESS = (NotGeoreferencedWarning, NodataShadowWarning)  # alpha is read as well, so nothing is shadowed
_LEADING_CRS = "has a CRS that names a file or an address, which is not allowed. Give it a standard CRS"
_SMALL_PX = 4096 * 4096
_COPIED_PX = 512, 4096  # whole tiles


@contextmanager
def gdal() -> Iterator[None]:
    with rasterio.Env(**_STRICT), warnings.catch_warnings():
        for category in _HARMLESS:
            warnings.simplefilter("ignore", category)
        yield


def _ignore_harmless_warnings() -> None:
    """For good, but only in this package: a server reads in many threads, where `catch_warnings` is not safe."""
    if {(action, category) for action, _, category, _, _ in warnings.filters[:2]} != {("ignore", c) for c in _HARMLESS}:
        for category in _HARMLESS:
            warnings.filterwarnings("ignore", category=category, module=r"overflight\.")


@contextmanager
def opened(path: Path, error: type[InputError] = ImageError) -> Iterator[Dataset]:
    """A raster, with GDAL's complaints about it raised as `error`.

    A file with a self-contained ending cannot make GDAL read an address, or any file but its own sidecars.
    """
    _ignore_harmless_warnings()
    with rasterio.Env(**_STRICT), s3.reading(path):
        try:
            if path.suffix.lower() in SELF_CONTAINED_ENDINGS:
                dataset = _open_alone(path, _SELF_CONTAINED_DRIVERS, error)
            else:
                dataset = DatasetReader(path.absolute())
        except (RasterioError, CPLE_BaseError) as cause:
            raise error(f"{path} is not an image, or is truncated or damaged: {_reason(cause, path)}") from cause
        try:
            with dataset:
                yield dataset
        except (RasterioError, CPLE_BaseError) as cause:
            raise error(f"{path} is truncated or damaged: {_reason(cause, path)}") from cause


def _open_alone(path: Path, drivers: list[str], error: type[InputError]) -> Dataset:
    refuse_leading_sidecars(path, error)
    dataset = DatasetReader(path.absolute(), driver=drivers)
    # GDAL follows these only later: when it first looks for overviews or a mask, and when points are reprojected.
    if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") is not None:
        fault = "names another file for its overviews, which is not allowed. Remove its OVERVIEW_FILE metadata"
    elif dataset.crs and crs_names_a_file(dataset.crs.to_wkt()):
        fault = _LEADING_CRS
    else:
        return dataset
    dataset.close()
    raise error(f"{path} {fault}.")


def refuse_leading_sidecars(path: Path, error: type[InputError] = ImageError) -> None:
    """GDAL opens the overviews and masks beside an image with any driver, so they must pass the same door first."""
    if crs_includes_a_file(path):
        raise error(f"{path} {_LEADING_CRS}.")
    for companion, driver in companions(path).items():
        try:
            _open_alone(companion, [driver], error).close()
        except (RasterioError, CPLE_BaseError) as cause:
            raise error(f"{companion} is damaged, or is no {driver} file. Delete it, or make it again.") from cause


def _reason(error: BaseException, path: Path) -> str:
    while error.__cause__:
        error = error.__cause__
    return " ".join(str(error).replace(f"'{path}' ", "").split())


def is_striped(dataset: Dataset) -> bool:
    return bool(dataset.block_shapes[0][1] >= dataset.width)


def is_slow_by_window(dataset: Dataset) -> bool:
    """Whether each window would decode much of the file again, as with a large JPEG, PNG or striped TIFF."""
    return is_striped(dataset) and dataset.width * dataset.height > _SMALL_PX


@contextmanager
def keeping_rows(dataset: Dataset, rows: int) -> Iterator[None]:
    """Make room in GDAL's cache, or every window along these rows decodes their strips again."""
    pixel_bytes = dataset.read(window=((0, 1), (0, 1))).nbytes + 1  # and its mask
    with rasterio.Env(GDAL_CACHEMAX=2 * dataset.width * rows * pixel_bytes + _STRICT["GDAL_CACHEMAX"]):
        yield


def copy_tiled(
    path: Path, copy: Path, error: type[InputError] = ImageError, report: Callable[[float], None] = lambda share: None
) -> None:
    """Decode a raster once, into a lossless copy that is quick to read by window."""
    rows, cols = _COPIED_PX
    with opened(path, error) as dataset, keeping_rows(dataset, rows), gdal():
        flags = set(dataset.mask_flag_enums[0])
        has_nodata = flags == {MaskFlags.nodata} and len(set(map(repr, dataset.nodatavals))) == 1
        has_mask = not has_nodata and flags.isdisjoint({MaskFlags.all_valid, MaskFlags.alpha})
        profile = dataset.meta | TILED | {"nodata": dataset.nodata if has_nodata else None, "photometric": "minisblack"}
        with rasterio.open(copy, "w", compress="zstd", zstd_level=1, **profile) as tiled:
            tiled.colorinterp = dataset.colorinterp
            for top in range(0, dataset.height, rows):
                for left in range(0, dataset.width, cols):
                    window = Window(left, top, cols, rows).crop(*dataset.shape)
                    tiled.write(dataset.read(window=window), window=window)
                    if has_mask:
                        tiled.write_mask(dataset.read_masks(window=window).any(axis=0), window=window)
                report(min((top + rows) / dataset.height, 1))
