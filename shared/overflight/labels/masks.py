"""Masks: rasters of an image's size. Whatever their values, each is copied into one of yes, no and unknown."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from overflight.errors import LabelError
from overflight.files import Data, File, reached
from overflight.imagery.datasets import TILED, Dataset, gdal, is_saved_lossily, keeping_rows, opened
from overflight.imagery.ground import Points, apply
from overflight.imagery.pixels import source_window
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Shape, Tiling, Window
from overflight.imagery.turns import BY_EXIF, Turn
from overflight.labels.intake import refuse_without_pixels
from overflight.labels.legend import (
    COLOUR,
    TRANSPARENT,
    UNKNOWN,
    YES,
    Census,
    Keys,
    Legend,
    counted,
    in_patches,
    keys_of,
    refuse_photo,
)
from overflight.labels.vectors import Layer

MASK_ENDINGS = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
_MARK_PX = 32
_PIECE_PX = 512, 4096  # whole tiles, and few enough rows to keep while a PNG is decoded
_FEW_VALUES = 10  # with more, some may be blends


class Mask(Data):
    path: Path

    def read(self, grid: Grid, window: Window) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which pixels are yes, and which are known."""
        with opened(reached(self.path, by_window=True), LabelError) as dataset:
            values = dataset.read(1, window=source_window(grid, window), out_shape=window.shape)
        return values == YES, values != UNKNOWN


class MaskFacts(NamedTuple):
    marks: Points  # a sparse sample of the yes pixels, in the image's pixels
    area_px: int
    perimeter_px: int


def take_census(file: File, raster: Raster) -> Census:
    """Check a mask against its image, and count its values."""
    with opened(file.unchanged(), LabelError) as dataset:
        _refuse_misplaced(dataset, file.path, raster)
        palette = _palette(dataset)
        is_lossy, may_blend = is_saved_lossily(dataset), dataset.dtypes[0] == "uint8" and not palette
        pixels: Counter[float] = Counter()
        nodata = None
        for _, keys, known in () if is_lossy else _pieces(dataset, file.path):
            pixels.update(counted(keys[known]))
            refuse_photo(file.path, len(pixels))
            nodata = nodata if known.all() else dataset.nodata or np.nan
        if not may_blend or (not is_lossy and len(pixels) <= _FEW_VALUES):
            return Census(file.path, pixels, False, palette, nodata)
        patches: Counter[float] = Counter()
        for _, keys, known in _pieces(dataset, file.path):
            patches.update(counted(keys[known & in_patches(keys, is_lossy)]))
            refuse_photo(file.path, len(patches))
            nodata = nodata if known.all() else dataset.nodata
    if is_lossy and not patches:
        refuse_photo(file.path)
    is_soft = is_lossy or 1 < len(patches) < len(pixels) / 2
    return Census(file.path, patches if is_soft else pixels, is_soft, nodata=nodata)


def decide_mask(file: File, raster: Raster, census: Census, legend: Legend, copy: Path) -> Mask:
    with opened(file.unchanged(), LabelError) as dataset:
        turn = _turn(dataset, raster)

        def decided() -> Iterator[tuple[Window, NDArray[np.uint8]]]:
            for core, keys, known in _pieces(dataset, file.path):
                values = np.where(known, legend.decided(keys, census), np.uint8(legend.missing))
                yield _upright(turn, dataset.shape, core), turn.upright(values)

        return _written(decided(), raster, copy)


def draw_mask(layer: Layer, raster: Raster, path: Path) -> Mask:
    """The mask whose regions these shapes are."""
    cores = (core for core, _ in Tiling(raster.shape, 2048, align_px=512))
    return _written(((core, layer.covered(raster.grid(), core).view(np.uint8)) for core in cores), raster, path)


def measure(mask: Mask, raster: Raster) -> MaskFacts:
    marks, area_px, perimeter_px = [], 0, 0
    for core, _ in Tiling(raster.shape, 2048):
        yes, _ = mask.read(raster.grid(), core)
        area_px += int(yes.sum())
        perimeter_px += int((yes[1:] != yes[:-1]).sum() + (yes[:, 1:] != yes[:, :-1]).sum())
        marks.append(np.argwhere(yes[::_MARK_PX, ::_MARK_PX])[:, ::-1] * _MARK_PX + (core.left, core.top))
    return MaskFacts(np.concatenate(marks).astype(np.float64), area_px, perimeter_px)


def _written(pieces: Iterable[tuple[Window, NDArray[np.uint8]]], raster: Raster, path: Path) -> Mask:
    rows, cols = raster.shape
    options = {"dtype": "uint8", "compress": "zstd", "zstd_level": 1, "sparse_ok": True, **TILED}
    with gdal(), rasterio.open(path, "w", width=cols, height=rows, count=1, **options) as mask:
        for core, values in pieces:
            if values.any():
                mask.write(values, 1, window=source_window(raster.grid(), core))
    return Mask(path=path)


def _pieces(dataset: Dataset, path: Path) -> Iterator[tuple[Window, Keys, NDArray[np.bool_]]]:
    """Each window, the keys of its pixels, and which of them hold data."""
    tags, palette = dict(zip(dataset.indexes, dataset.colorinterp, strict=True)), _palette(dataset)
    bands = [band for band, tag in tags.items() if tag != ColorInterp.alpha] or [1]
    rows, cols = _PIECE_PX
    with keeping_rows(dataset, rows):
        for top in range(0, dataset.height, rows):
            for left in range(0, dataset.width, cols):
                core = Window(top, left, min(top + rows, dataset.height), min(left + cols, dataset.width))
                window = (core.top, core.bottom), (core.left, core.right)
                values = dataset.read(bands, window=window)
                known = np.isfinite(values).all(axis=0)
                # A no-data value of 0, or one in a PNG's palette, only makes the background transparent.
                if dataset.nodata and not (palette and dataset.driver == "PNG"):
                    known &= (values != dataset.nodata).any(axis=0)
                keys = np.array(palette, np.int32).take(values[0], mode="clip") if palette else _merged(values, path)
                for alpha in set(tags) - set(bands):
                    keys = np.where(dataset.read(alpha, window=window) == 0, np.int32(TRANSPARENT), keys)
                yield core, keys, known


def _merged(values: Keys, path: Path) -> Keys:
    if len(values) == 3 and values.dtype == np.uint8:
        return keys_of(values)
    if not all(np.array_equal(band, values[0], equal_nan=True) for band in values[1:]):
        raise LabelError(f"{path} has {len(values)} bands that differ. A mask has one, or 8-bit red, green and blue.")
    return np.asarray(values[0])


def _palette(dataset: Dataset) -> tuple[int, ...]:
    """Keys by index. Colours count, since programs that shrink a PNG order each file's palette anew."""
    if dataset.colorinterp[0] != ColorInterp.palette:
        return ()
    entries = np.array(list(dataset.colormap(1).values()), np.uint8)
    keys, is_clear = keys_of(entries.T[:3]).astype(np.int32), entries[:, 3] == 0
    if is_clear[0]:  # then black is a colour like any other
        return tuple(np.where(is_clear, 0, np.where(keys == 0, COLOUR, keys)).tolist())
    return tuple(np.where(is_clear, TRANSPARENT, keys).tolist())


def _turn(dataset: Dataset, raster: Raster) -> Turn:
    return BY_EXIF.get(dataset.tags().get("EXIF_Orientation", "")) or raster.mask_turn(dataset)


def _upright(turn: Turn, stored: Shape, window: Window) -> Window:
    corners = apply(~turn.to_stored(stored), np.reshape(window.bounds, (2, 2))).round().astype(int)
    (left, top), (right, bottom) = np.sort(corners, axis=0).tolist()
    return Window(top, left, bottom, right)


def _refuse_misplaced(dataset: Dataset, path: Path, raster: Raster) -> None:
    if not dataset.crs:
        refuse_without_pixels(raster, path)
    if _turn(dataset, raster).shape(dataset.shape) != raster.shape:
        raise LabelError(
            f"{path} has {dataset.width} x {dataset.height} pixels, "
            f"but {raster.name} has {raster.file_shape[1]} x {raster.file_shape[0]}."
        )
    if dataset.crs and raster.crs and not lies_on(dataset, raster):
        raise LabelError(f"{path} is georeferenced to other ground than {raster.name}.")


def lies_on(dataset: Dataset, raster: Raster) -> bool:
    """Whether georeferencing puts a mask on this image, pixel for pixel."""
    turn, (rows, cols) = _turn(dataset, raster), raster.shape
    corners = np.array([(0, 0), (cols, 0), (0, rows)], np.float64)
    off_px = np.abs(apply(~raster.to_map @ dataset.transform @ turn.to_stored(dataset.shape), corners) - corners).max()
    return bool(dataset.crs and raster.crs and turn.shape(dataset.shape) == raster.shape and off_px <= 1)
