"""The one door through which GDAL opens rasters."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, MaskFlags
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
SEQUENTIAL_DRIVERS = ("JPEG", "PNG")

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
_SHARED_PX = 8192  # few tiles share a strip of this width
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
    elif any(crs and crs_names_a_file(crs.to_wkt()) for crs in (dataset.crs, dataset.gcps[1])):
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


def is_saved_lossily(dataset: Dataset) -> bool:
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    reversibility = structure.get("COMPRESSION_REVERSIBILITY", "")
    says_so = any(word in structure.get("COMPRESSION", "") + reversibility for word in ("JPEG", "WEBP", "LOSSY"))
    return dataset.driver == "JPEG" or (says_so and not reversibility.startswith("LOSSLESS"))


def is_striped(dataset: Dataset) -> bool:
    return bool(dataset.block_shapes[0][1] >= dataset.width)


def is_slow_by_window(dataset: Dataset, is_member: bool = False) -> bool:
    """Whether windows would decode the same parts of the file again and again.

    A mosaic's members are copied one after another, which is not worth it for strips that few tiles share.
    """
    size_px = dataset.width * dataset.height
    if dataset.driver == "VRT":
        if not is_member and size_px > _SMALL_PX // 4:
            with suppress(ImageError), opened(Path(dataset.files[-1])) as member:  # reading says what is wrong
                return is_slow_by_window(member, is_member=True)
        return False
    if dataset.driver in (*SEQUENTIAL_DRIVERS, "JP2OpenJPEG") or min(dataset.block_shapes[0]) > 2048:
        return bool(size_px > _SMALL_PX // 4)
    return is_striped(dataset) and size_px > _SMALL_PX and (not is_member or dataset.width > _SHARED_PX)


def bytes_at_once(dataset: Dataset) -> int:
    """What must be held decoded to read any part of the file."""
    rows, cols = dataset.block_shapes[0]
    if is_striped(dataset):
        return _bytes_of_rows(dataset, min(max(rows, _COPIED_PX[0]), dataset.height))
    return int(_bytes_of_rows(dataset, rows) * cols // dataset.width)


def _bytes_of_rows(dataset: Dataset, rows: int) -> int:
    return int(dataset.width * rows * (dataset.count * np.dtype(dataset.dtypes[0]).itemsize + 1))  # with the mask


@contextmanager
def keeping_rows(dataset: Dataset, rows: int) -> Iterator[None]:
    """Make room in GDAL's cache, or every window along these rows decodes their strips again."""
    with rasterio.Env(GDAL_CACHEMAX=2 * _bytes_of_rows(dataset, rows) + _STRICT["GDAL_CACHEMAX"]):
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
            if dataset.colorinterp[0] == ColorInterp.palette:
                tiled.write_colormap(1, dataset.colormap(1))
            else:
                tiled.colorinterp = dataset.colorinterp
            if dataset.gcps[0]:
                tiled.gcps = dataset.gcps[0], dataset.gcps[1] or rasterio.CRS()
            for top in range(0, dataset.height, rows):
                for left in range(0, dataset.width, cols):
                    window = Window(left, top, cols, rows).crop(*dataset.shape)
                    tiled.write(dataset.read(window=window), window=window)
                    if has_mask:
                        tiled.write_mask(dataset.read_masks(window=window).any(axis=0), window=window)
                report(min((top + rows) / dataset.height, 1))
