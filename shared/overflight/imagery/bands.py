"""Which of a file's bands are colours, and what marks the ground that it lacks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags

from overflight.errors import ImageError
from overflight.files import Data
from overflight.imagery.datasets import SEQUENTIAL_DRIVERS, Dataset, is_saved_lossily
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Window, whole
from overflight.imagery.turns import UNTURNED, Turn

BLACK, WHITE = 0, 255

_RGB = ["red", "green", "blue"]
_PROBE_PX = 128
_ENOUGH_PX = 4096  # of a probe, to judge a band by


class Storage(Data):
    """How a file's values become upright pixels and their validity."""

    dtype: str = "uint8"  # of the colours
    alpha: int | None = None
    masked: tuple[int, ...] = ()  # the bands whose masks count, as GDAL gives them
    nodata: float | None = None  # a value that the file does not declare
    fills: tuple[int, ...] = (BLACK,)  # colours that real ground can have too, so only a collar of them is missing
    is_lossy: bool = False  # so a collar has a noisy fringe
    has_palette: bool = False  # then the bands count a palette entry's red, green and blue
    has_other_mask: bool = False  # GDAL would weigh pixels by a mask that is not the true one, as it resamples
    turn: Turn = UNTURNED
    warped_to: str | None = None  # the CRS of control points that bend the image


class Bands(NamedTuple):
    numbers: tuple[int, ...]
    has_rgb: bool  # the first three are red, green and blue
    storage: Storage


def bands_of(dataset: Dataset, path: Path, reading: ImageReading) -> Bands:
    tags = dict(zip(dataset.indexes, (tag.name for tag in dataset.colorinterp), strict=True))
    alpha = next((band for band in reversed(tags) if tags[band] == "alpha" and len(tags) > 1), None)
    if alpha and (alpha in (reading.bands or ()) or _is_measured(dataset, alpha)):
        alpha = None
    elif not alpha and 4 not in (reading.bands or ()) and _has_untagged_alpha(dataset):
        alpha = 4
    colours = [band for band in tags if band != alpha]
    storage, count = _storage(dataset, reading, colours, alpha), dataset.count
    if storage.has_palette:
        entries = palette_of(dataset)
        colours, has_rgb, count = ([1], False, 3) if (entries[:, :3] == entries[:, :1]).all() else ([1, 2, 3], True, 3)
    else:
        colours, has_rgb = _colours_first(dataset, colours, tags)
    if reading.bands is None:
        return Bands(tuple(colours), has_rgb, storage)
    if max(reading.bands) > count:
        raise ImageError(f"--bands names band {max(reading.bands)}, but {path} has {count}.")
    return Bands(reading.bands, len(reading.bands) >= 3, storage)


def palette_of(dataset: Dataset) -> NDArray[np.uint8]:
    """Red, green, blue and opacity."""
    return np.array([*dataset.colormap(1).values()]).clip(0, 255).astype(np.uint8)


def _colours_first(dataset: Dataset, bands: list[int], tags: dict[int, str]) -> tuple[list[int], bool]:
    """Descriptions come before tags, since GDAL tags any three bands of bytes as red, green and blue."""
    described = {band: (text or "").strip().lower() for band, text in enumerate(dataset.descriptions, 1)}
    for names in (described, tags):
        if set(_RGB) <= {names[band] for band in bands}:
            rgb = [next(band for band in bands if names[band] == colour) for colour in _RGB]
            return rgb + [band for band in bands if band not in rgb], True
    # Aerial surveys put near-infrared after red, green and blue. Satellites, with deeper values, often begin with blue.
    return bands, len(bands) == 4 and dataset.dtypes[0] == "uint8"


def _probes(dataset: Dataset, band: int) -> Iterator[NDArray[Any]]:
    """A band's values in a few places, but for 0 and for padding, which is alike in all bands. Some may be empty."""
    rows, cols = dataset.shape
    if dataset.driver in SEQUENTIAL_DRIVERS:  # which decode all that lies above a window
        rows = min(rows, 2**22 // cols + 1)
    for down, across in ((row, col) for row in (0.5, 0.2, 0.8) for col in (0.5, 0.2, 0.8)):
        top, left = int(down * rows), int(across * cols)
        probe = Window(top, left, top, left).grown(_PROBE_PX // 2).clipped(whole(dataset.shape))
        values = dataset.read(window=((probe.top, probe.bottom), (probe.left, probe.right)))
        own = values[band - 1]
        yield own[(own != 0) & (values != own).any(axis=0)]


def _has_untagged_alpha(dataset: Dataset) -> bool:
    """Merging and stacking lose the tag. No ground is that bright in near-infrared all over."""
    if dataset.dtypes != ("uint8",) * 4 or dataset.colorinterp[3] != ColorInterp.undefined:
        return False
    return next((bool((each == WHITE).all()) for each in _probes(dataset, 4) if each.size >= _ENOUGH_PX), False)


def _is_measured(dataset: Dataset, band: int) -> bool:
    """Whether a band tagged as alpha holds light, as near-infrared does. True alpha is mostly 0 or one other value."""
    seen = []
    for values in _probes(dataset, band):
        if values.size >= _ENOUGH_PX and values.min() == values.max():
            return False
        seen.append(values)
    counts = np.unique(np.concatenate(seen), return_counts=True)[1]
    return len(counts) > 8 and bool(counts.max() < counts.sum() / 2)


def _storage(dataset: Dataset, reading: ImageReading, colours: list[int], alpha: int | None) -> Storage:
    flags = set(dataset.mask_flag_enums[colours[0] - 1])
    has_palette = dataset.colorinterp[0] == ColorInterp.palette
    has_mask = flags.isdisjoint({MaskFlags.all_valid, MaskFlags.alpha, MaskFlags.nodata})
    is_bytes = dataset.dtypes[0] == "uint8" and not has_palette
    is_lossy = is_bytes and not (has_mask or alpha) and is_saved_lossily(dataset)
    own_values = {dataset.nodatavals[band - 1] for band in colours}  # a PNG's transparent colour has one for each
    value = reading.nodata if reading.nodata is not None else own_values.pop() if len(own_values) == 1 else None
    # Glare is pure white, and in a JPEG so is much of a shadow pure black.
    is_whole = "int" in dataset.dtypes[0] and not has_palette  # 8-bit values keep their tag in a wider type
    is_colour = (value == WHITE and is_whole) or (value == BLACK and is_lossy)
    by_value = MaskFlags.nodata in flags and reading.nodata is None and not is_colour
    nodata = None if is_colour or reading.nodata == "none" else reading.nodata
    gdal_has_alpha = MaskFlags.alpha in flags
    return Storage(
        dtype="uint8" if has_palette else dataset.dtypes[0],
        alpha=alpha,
        masked=tuple(colours[:4] if by_value else colours[:1] if has_mask else ()),
        nodata=nodata,
        fills=() if reading.nodata == "none" else (BLACK, WHITE) if is_colour and value == WHITE else (BLACK,),
        is_lossy=is_lossy,
        has_palette=has_palette,
        has_other_mask=gdal_has_alpha != bool(alpha) or (MaskFlags.nodata in flags and not by_value),
    )
