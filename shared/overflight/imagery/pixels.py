"""Reading windows of pixels, at any resolution, as 8-bit values with a validity mask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.files import File, reached
from overflight.imagery.angles import UNKNOWN, Angles
from overflight.imagery.bands import WHITE, Storage
from overflight.imagery.collars import CORNER_PX, Collar
from overflight.imagery.datasets import copy_tiled, opened
from overflight.imagery.members import MosaicWindows, copy_of_member
from overflight.imagery.places import warped
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.stretches import Stretch, ends_of, evident_stretch, marker_in, stretch_between, stretched
from overflight.imagery.tiles import Tiling, Window
from overflight.imagery.windows import FileWindows, Raw, part_of

_SAMPLED_WINDOWS, _SAMPLED_IMAGES = 256, 9

Windows = FileWindows | MosaicWindows

QUANTILE_SHARES = (np.arange(32) + 0.5) / 32
Quantiles = NDArray[np.float64]  # bands, QUANTILE_SHARES; from 0 to 255, as the pixels are


class Patch(NamedTuple):
    pixels: NDArray[np.uint8]  # rows, columns, bands
    valid: NDArray[np.bool_]  # rows, columns
    quantiles: Quantiles | None = None  # of the whole scene, if they were asked for
    angles: Angles = UNKNOWN

    @property
    def is_blank(self) -> bool:
        """All one colour, or missing. That is padding, whatever a network would make of it."""
        mask = self.valid.view(np.uint8)
        ranges = (cv2.minMaxLoc(cv2.extractChannel(self.pixels, band), mask) for band in range(self.pixels.shape[2]))
        return all(lowest == highest for lowest, highest, _, _ in ranges)


def prepared(raster: Raster, folder: Path, report: Callable[[float], None] = lambda share: None) -> Raster:
    """Do what is done once for a scene, never for a tile: copy it into tiles, and measure its values."""
    if raster.needs_copy:
        raster = raster.model_copy(update={"copy_path": _copied(raster, folder, report)})
    if raster.needs_stretch or raster.needs_quantiles:
        values = _sample(raster)
        if raster.needs_stretch:
            if raster.storage.fills and raster.storage.nodata is None and (marker := marker_in(values)) is not None:
                raster, values = raster.with_nodata(marker), values[(values != marker).any(axis=1)]
            evident = evident_stretch(values.ravel())
            ends = None if evident else ends_of(values)
            raster = raster.model_copy(update={"stretch": stretch_between(ends) if ends else evident, "ends": ends})
        if raster.needs_quantiles:
            raster = raster.model_copy(update={"quantiles": tuple(map(tuple, quantiles_of(values).tolist()))})
    return raster


def _copied(raster: Raster, folder: Path, report: Callable[[float], None]) -> Path:
    if raster.mosaic is None:
        copy_tiled(raster.file.unchanged(by_window=True), folder / "tiled.tif", report=report)
        return folder / "tiled.tif"
    for number, file in raster.mosaic.to_copy():
        copy_tiled(file.unchanged(by_window=True), copy_of_member(folder, number))
        report(number / len(raster.mosaic.members))
    return folder


def _sample(raster: Raster, count: int = _SAMPLED_WINDOWS) -> NDArray[np.float64]:
    """Valid pixels from all over the scene, as (pixels, bands). The search goes on where most ground is missing."""
    tiling, grid, step = Tiling(raster.shape, 256), raster.grid(), 7 * max(len(raster.bands) // 4, 1)
    order = np.random.default_rng(0).choice(len(tiling), min(len(tiling), 16 * count), replace=False)
    found: list[NDArray[Any]] = []
    with opened_pixels(raster) as windows:
        for first in range(0, len(order), count):
            for index in sorted(order[first : first + count].tolist()):
                values, valid = _read_raw(windows, grid, tiling[index].core)
                found.append(values[valid][::step].copy())
            if sum(len(each) > 0 for each in found) >= count // 8:
                break
    return np.concatenate(found).astype(np.float64)


def levels_of(rasters: Sequence[Raster]) -> Stretch | None:
    """The usual ends of the 8-bit ones among these `prepared` images, which a model gives to deeper images later."""
    own = [raster for raster in rasters if raster.stretch is None]
    samples = (_sample(raster, _SAMPLED_WINDOWS // 16) for raster in own[:: len(own) // _SAMPLED_IMAGES + 1])
    if not (ends := [ends_of(values) for values in samples if values.size]):
        return None
    dark, bright = np.median(ends, axis=0).tolist()
    return dark, bright


def quantiles_of(values: NDArray[Any]) -> Quantiles:
    """From (pixels, bands). An image with no data at all counts as black."""
    return np.quantile(values if len(values) else np.zeros((1, values.shape[1])), QUANTILE_SHARES, axis=0).T


def read(grid: Grid, window: Window) -> Patch:
    """A window of a `prepared` image. A pixel has the same value whichever window it is read in."""
    with opened_pixels(grid.raster) as windows:
        return read_from(windows, grid, window)


def opened_pixels(raster: Raster) -> AbstractContextManager[Windows]:
    if raster.mosaic:
        return nullcontext(MosaicWindows(raster.mosaic, raster.storage, raster.shape, opened_file, raster.copy_path))
    return opened_file(raster.file, raster.copy_path, raster.storage)


@contextmanager
def opened_file(file: File, copy: Path | None, storage: Storage) -> Iterator[FileWindows]:
    original = file.unchanged(by_window=True)
    with (
        opened(reached(copy, by_window=True) if copy else original) as dataset,
        warped(dataset, storage.warped_to) as view,
    ):
        yield FileWindows(view, storage)


def read_from(windows: Windows, grid: Grid, window: Window) -> Patch:
    """As `read`, for many windows of the image that `opened_pixels` gave."""
    raster = grid.raster
    pixels, valid = _read_raw(windows, grid, window)
    quantiles = np.array(raster.quantiles) if raster.quantiles else None
    if raster.stretch:
        pixels = stretched(pixels, raster.stretch)
        quantiles = None if quantiles is None else stretched(quantiles, raster.stretch).astype(np.float64)
    return Patch(pixels, valid, quantiles, raster.angles)


def read_valid(grid: Grid, window: Window) -> NDArray[np.bool_]:
    """The validity of `read`, without decoding pixels where that can be spared.

    So it misses an undeclared black hole in an image that has no black on its rim.
    """
    is_told_by_values = _is_told_by_values(grid.raster)
    with opened_pixels(grid.raster) as windows:
        return (_read_raw(windows, grid, window) if is_told_by_values else windows.read((), grid.shape, window)).valid


@lru_cache(maxsize=4)
def _is_told_by_values(raster: Raster) -> bool:
    storage, (rows, cols) = raster.storage, raster.shape
    if storage.dtype.startswith("float") or storage.nodata is not None or WHITE in storage.fills:
        return True
    sides = Window(0, 0, rows, 1), Window(0, cols - 1, rows, cols), Window(0, 0, 1, cols)
    with opened_pixels(raster) as windows:
        for collar in _collars(windows, raster.grid()):
            for raw in map(collar.read, (*sides, Window(rows - 1, 0, rows, cols))):
                if collar.coloured(raw).sum() >= CORNER_PX // 2 or (raster.mosaic and not raw.valid.all()):
                    return True
    return False


def source_window(grid: Grid, window: Window) -> Any:
    """A window of the grid in the image's own pixels, where it need not be whole."""
    return part_of(grid.raster.shape, grid.shape, window)


def _read_raw(windows: Windows, grid: Grid, window: Window) -> Raw:
    raw = windows.read(grid.raster.bands, grid.shape, window)
    for collar in _collars(windows, grid):
        if (padding := collar.within(window, raw)) is not None:
            raw.valid[padding] = False
    return raw


def _collars(windows: Windows, grid: Grid) -> list[Collar]:
    raster, read = grid.raster, partial(windows.read, grid.raster.bands, grid.shape)
    enlargement = None if grid.shape == raster.shape else max(np.divide(grid.shape, raster.shape).tolist())
    return [
        Collar(colour, raster.storage.is_lossy, read, grid.shape, grid.resolution_m, enlargement)
        for colour in raster.storage.fills
    ]
