"""Masks: rasters of an image's size that hold 0 for no and one other value for yes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.datasets import TILED, Dataset, copy_tiled, gdal, is_slow_by_window, opened
from overflight.imagery.ground import Points, apply
from overflight.imagery.pixels import source_window
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling, Window
from overflight.labels.vectors import Layer

MASK_ENDINGS = (".png", ".tif", ".tiff")
_MARK_PX = 32


class Mask(Data):
    file: File

    def read(self, grid: Grid, window: Window) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which pixels are yes, and which are known."""
        with opened(self.file.unchanged(by_window=True), LabelError) as dataset:
            values, known = _values(dataset, grid, window)
        return known & (values != 0), known


class MaskFacts(NamedTuple):
    marks: Points  # a sparse sample of the yes pixels, in the image's pixels
    area_px: int
    perimeter_px: int


def index_mask(file: File, raster: Raster, copy: Path) -> tuple[Mask, MaskFacts]:
    """Check a mask against its image, and measure it, one window at a time."""
    with opened(file.unchanged(), LabelError) as dataset:
        _refuse_misplaced(dataset, file.path, raster)
        is_slow = is_slow_by_window(dataset)
    if is_slow:
        copy_tiled(file.unchanged(), copy, LabelError)
    mask = Mask(file=File.at(copy) if is_slow else file)
    seen: set[float] = set()
    marks, area_px, perimeter_px = [], 0, 0
    with opened(mask.file.unchanged(), LabelError) as dataset:
        for core, _ in Tiling(raster.shape, 2048):
            values, known = _values(dataset, raster.grid(), core)
            yes = known & (values != 0)
            seen.update(np.unique(values[yes]).tolist())
            if len(seen) > 1:
                listed = ", ".join(f"{value:g}" for value in sorted(seen)[:5])
                advice = "It looks like a photo, or a mask with soft edges." if len(seen) > 32 else "Keep one class."
                raise LabelError(f"{file.path} must hold 0 and one other value, but holds {listed}. {advice}")
            area_px += int(yes.sum())
            perimeter_px += int((yes[1:] != yes[:-1]).sum() + (yes[:, 1:] != yes[:, :-1]).sum())
            marks.append(np.argwhere(yes[::_MARK_PX, ::_MARK_PX])[:, ::-1] * _MARK_PX + (core.left, core.top))
    return mask, MaskFacts(np.concatenate(marks).astype(np.float64), area_px, perimeter_px)


def draw_mask(layer: Layer, raster: Raster, path: Path) -> File:
    """The mask whose regions these shapes are."""
    rows, cols = raster.shape
    options = {"dtype": "uint8", "compress": "zstd", "sparse_ok": True, **TILED}
    with gdal(), rasterio.open(path, "w", width=cols, height=rows, count=1, **options) as mask:
        for core, _ in Tiling(raster.shape, 2048, align_px=512):
            if (yes := layer.covered(raster.grid(), core)).any():
                mask.write(yes.view(np.uint8), 1, window=source_window(raster.grid(), core))
    return File.at(path)


def _values(dataset: Dataset, grid: Grid, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    bands = [band for band, tag in enumerate(dataset.colorinterp, 1) if tag != ColorInterp.alpha] or [1]
    values = dataset.read(bands, window=source_window(grid, window), out_shape=(len(bands), *window.shape)).max(axis=0)
    known = np.isfinite(values)
    if dataset.nodata:  # a no-data value of 0 only makes the background transparent
        known &= values != dataset.nodata
    return values, known


def _refuse_misplaced(dataset: Dataset, path: Path, raster: Raster) -> None:
    if dataset.shape != raster.shape:
        raise LabelError(
            f"{path} has {dataset.width} x {dataset.height} pixels, "
            f"but {raster.name} has {raster.shape[1]} x {raster.shape[0]}."
        )
    if dataset.crs and raster.crs and not lies_on(dataset, raster):
        raise LabelError(f"{path} is georeferenced to other ground than {raster.name}.")


def lies_on(dataset: Dataset, raster: Raster) -> bool:
    """Whether georeferencing puts a mask on this image, pixel for pixel."""
    corners = np.array([(0, 0), (dataset.width, 0), (0, dataset.height)], np.float64)
    off_px = np.abs(apply(~raster.to_map @ dataset.transform, corners) - corners).max()
    return bool(dataset.crs and raster.crs and dataset.shape == raster.shape and off_px <= 1)
