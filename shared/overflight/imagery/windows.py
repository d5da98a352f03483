"""Windows of one file's values, upright and at any scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import rasterio
import rasterio.windows
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import Resampling

from overflight.imagery.bands import Storage, palette_of
from overflight.imagery.datasets import Dataset
from overflight.imagery.tiles import Shape, Tiling, Window, whole

_PIECE_PX = 2560  # of the file. GDAL resamples band by band, so a piece must stay in its cache
_KERNEL_PX = 2  # the reach of cubic resampling


class Raw(NamedTuple):
    values: NDArray[Any]  # rows, columns, bands. With no bands asked for, only the masks are read
    valid: NDArray[np.bool_]


@dataclass(frozen=True)
class FileWindows:
    dataset: Dataset
    storage: Storage

    @property
    def overviews(self) -> list[int]:
        """Those in which the values still mean what they do in the image."""
        storage = self.storage
        return [] if storage.has_palette or storage.nodata is not None else self.dataset.overviews(1)

    def read(self, bands: tuple[int, ...], shape: Shape, window: Window) -> Raw:
        """A window of the image, when that is divided into `shape` pixels."""
        storage, own = self.storage, self.dataset.shape
        shape, window = storage.turn.stored(shape, window)
        has_overview = shape != own and any(factor * shape[1] <= own[1] + factor for factor in self.overviews)
        is_misread = storage.has_other_mask or storage.has_palette or storage.nodata is not None
        if shape == own or has_overview:
            raw = self._by_gdal(bands, shape, window)
        elif is_misread:
            raw = resampled(partial(self._by_gdal, bands, own), own, shape, window)
        else:
            raw = _in_pieces(partial(self._by_gdal, bands, shape), own, shape, window)
        return Raw(*map(storage.turn.upright, raw))

    def _by_gdal(self, bands: tuple[int, ...], shape: Shape, window: Window) -> Raw:
        dataset, storage, part = self.dataset, self.storage, part_of(self.dataset.shape, shape, window)
        valid = np.ones(window.shape, bool)
        if storage.has_palette:
            entries = palette_of(dataset).take(dataset.read(1, window=part), axis=0, mode="clip")
            values, valid = entries.take([band - 1 for band in bands], axis=2), entries[..., 3] > 0
        else:
            values = _values(dataset, bands, part, window.shape)
        if storage.alpha:
            valid &= dataset.read(storage.alpha, out_shape=window.shape, window=part) > 0
        if masked := storage.masked:
            # A pixel is missing only where every band is: pure red holds two zeros, and is still a colour.
            valid &= dataset.read_masks(masked, out_shape=(len(masked), *window.shape), window=part).any(axis=0)
        if storage.nodata is not None and bands:
            with np.errstate(over="ignore"):
                valid &= (values != storage.nodata).any(axis=2)
        if values.dtype.kind == "f":
            valid &= np.isfinite(values).all(axis=2)
        return Raw(values, valid)


def part_of(own: Shape, shape: Shape, window: Window) -> Any:
    """A window of an image that is divided into `shape` pixels, in its `own` pixels, where it need not be whole."""
    down, across = own[0] / shape[0], own[1] / shape[1]
    top, left = window.top * down, window.left * across
    bottom, right = min(window.bottom * down, own[0]), min(window.right * across, own[1])
    return rasterio.windows.Window(left, top, right - left, bottom - top)


def _values(dataset: Dataset, bands: tuple[int, ...], part: Any, shape: Shape) -> NDArray[Any]:
    values = np.empty((*shape, len(bands)), dataset.dtypes[0])
    if bands:
        dataset.read(bands, out=values.transpose(2, 0, 1), window=part, resampling=Resampling.cubic)
    return values


def _in_pieces(read: Callable[[Window], Raw], own: Shape, shape: Shape, window: Window) -> Raw:
    """So that memory follows the window, however many of the image's own pixels lie under it."""
    finer = max(own[0] / shape[0], own[1] / shape[1])
    pieces = Tiling(window.shape, math.ceil(_PIECE_PX / finer), align_px=1)
    if len(pieces) == 1:
        return read(window)
    joined = None
    for core, _ in pieces:
        piece = read(core.moved(window.top, window.left))
        joined = joined or Raw(*(np.empty(window.shape + each.shape[2:], each.dtype) for each in piece))
        joined.values[core.slices], joined.valid[core.slices] = piece
    assert joined
    return joined


def resampled(read: Callable[[Window], Raw], own: Shape, shape: Shape, window: Window) -> Raw:
    """As GDAL resamples a file, for an image whose `own` pixels only `read` can give."""
    reach_px = math.ceil(_KERNEL_PX * max(own[0] / shape[0], own[1] / shape[1], 1)) + 1

    def piece(window: Window) -> Raw:
        part = part_of(own, shape, window)
        (top, bottom), (left, right) = part.toranges()
        under = Window(int(top), int(left), int(bottom), int(right)).grown(reach_px).clipped(whole(own))
        values, valid = read(under)
        (rows, cols, count), place = values.shape, Affine.scale(2)  # any but the identity, which rasterio warns of
        part = rasterio.windows.Window(left - under.left, top - under.top, part.width, part.height)
        with rasterio.open("", "w+", "MEM", cols, rows, max(count, 1), None, place, values.dtype) as memory:
            if count:
                memory.write(values.transpose(2, 0, 1))
            if not valid.all():
                memory.write_mask(valid)
            valid = memory.read_masks(1, out_shape=window.shape, window=part) > 0
            return Raw(_values(memory, tuple(range(1, count + 1)), part, window.shape), valid)

    return _in_pieces(piece, own, shape, window)
