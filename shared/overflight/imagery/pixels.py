"""Reading windows of pixels, at any resolution, as 8-bit values with a validity mask."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import rasterio.windows
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling

from overflight.files import reached
from overflight.imagery.angles import UNKNOWN, Angles
from overflight.imagery.datasets import Dataset, copy_tiled, opened
from overflight.imagery.raster import Grid, Raster, Stretch
from overflight.imagery.tiles import Tiling, Window

_SAMPLED_WINDOWS = 256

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
        copy_tiled(raster.file.unchanged(by_window=True), folder / "tiled.tif", report=report)
        raster = raster.model_copy(update={"copy_path": folder / "tiled.tif"})
    if raster.needs_stretch or raster.needs_quantiles:
        tiling = Tiling(raster.shape, 256)
        chosen = np.random.default_rng(0).permutation(len(tiling))[:_SAMPLED_WINDOWS]
        with opened_pixels(raster) as dataset:
            samples = (_read_raw(dataset, raster.grid(), tiling[index].core) for index in sorted(chosen))
            values = np.concatenate([pixels[valid][::7] for pixels, valid in samples]).astype(np.float64)
        if raster.needs_stretch:
            raster = raster.model_copy(update={"stretch": _stretch_of(values.ravel())})
        if raster.needs_quantiles:
            raster = raster.model_copy(update={"quantiles": tuple(map(tuple, quantiles_of(values).tolist()))})
    return raster


def quantiles_of(values: NDArray[Any]) -> Quantiles:
    """From (pixels, bands). An image with no data at all counts as black."""
    return np.quantile(values if len(values) else np.zeros((1, values.shape[1])), QUANTILE_SHARES, axis=0).T


def _stretch_of(values: NDArray[Any]) -> Stretch:
    """One stretch for all bands, so that colours keep their balance. 8-bit values in a wider type stay as they are."""
    for white in (1.0, 255.0):
        levels = values * (255 / white)
        if np.allclose(levels, np.rint(levels).clip(0, 255), atol=1e-3):
            return 0, white
    low, high = np.percentile(values, [0.1, 99.9]).tolist()
    return low, high if high > low else low + 1


def _stretched(pixels: NDArray[Any], stretch: Stretch) -> NDArray[np.uint8]:
    low, high = stretch
    scaled = np.nan_to_num(pixels.clip(low, high).astype(np.float32), copy=False, nan=low)
    return np.asarray(np.rint((scaled - low) * (255 / (high - low))), np.uint8)


def read(grid: Grid, window: Window) -> Patch:
    """A window of a `prepared` image. A pixel has the same value whichever window it is read in."""
    with opened_pixels(grid.raster) as dataset:
        return read_from(dataset, grid, window)


def opened_pixels(raster: Raster) -> AbstractContextManager[Dataset]:
    original = raster.file.unchanged(by_window=True)
    return opened(reached(raster.copy_path, by_window=True) if raster.copy_path else original)


def read_from(dataset: Dataset, grid: Grid, window: Window) -> Patch:
    """As `read`, for many windows of the image that `opened_pixels` gave."""
    raster = grid.raster
    pixels, valid = _read_raw(dataset, grid, window)
    quantiles = np.array(raster.quantiles) if raster.quantiles else None
    if raster.stretch:
        pixels = _stretched(pixels, raster.stretch)
        quantiles = None if quantiles is None else _stretched(quantiles, raster.stretch).astype(np.float64)
    return Patch(pixels, valid, quantiles, raster.angles)


def read_valid(grid: Grid, window: Window) -> NDArray[np.bool_]:
    """The validity of `read`, without decoding pixels where that can be spared."""
    with opened_pixels(grid.raster) as dataset:
        may_hold_nan = np.dtype(dataset.dtypes[0]).kind == "f"
        return _read_raw(dataset, grid, window)[1] if may_hold_nan else _unmasked(dataset, grid, window)


def source_window(grid: Grid, window: Window) -> Any:
    """A window of the grid in the image's own pixels, where it need not be whole."""
    left, top = grid.to_image @ (window.left, window.top)
    right, bottom = grid.to_image @ (window.right, window.bottom)
    rows, cols = grid.raster.shape
    return rasterio.windows.Window(left, top, min(right, cols) - left, min(bottom, rows) - top)


def _read_raw(dataset: Dataset, grid: Grid, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    bands = grid.raster.bands
    pixels = np.empty((*window.shape, len(bands)), dataset.dtypes[0])
    dataset.read(bands, out=pixels.transpose(2, 0, 1), window=source_window(grid, window), resampling=Resampling.cubic)
    valid = _unmasked(dataset, grid, window)
    if pixels.dtype.kind == "f":
        valid &= np.isfinite(pixels).all(axis=2)
    return pixels, valid


def _unmasked(dataset: Dataset, grid: Grid, window: Window) -> NDArray[np.bool_]:
    bands, source, valid = grid.raster.bands, source_window(grid, window), np.ones(window.shape, bool)
    if ColorInterp.alpha in dataset.colorinterp:
        alpha = dataset.colorinterp.index(ColorInterp.alpha) + 1
        valid &= dataset.read(alpha, out_shape=window.shape, window=source) > 0
    if {MaskFlags.all_valid, MaskFlags.alpha}.isdisjoint(dataset.mask_flag_enums[bands[0] - 1]):
        # A pixel is missing only where every band is: pure red holds two zeros, and is still a colour.
        valid &= dataset.read_masks(bands, out_shape=(len(bands), *window.shape), window=source).any(axis=0)
    return valid
