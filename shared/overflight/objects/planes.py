"""The mask and the probabilities, a window of the image's own pixels at a time."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from overflight.imagery.pixels import read_valid
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Window
from overflight.labels.area import tiles_in
from overflight.labels.vectors import Layer
from overflight.objects.export import PROBABILITY
from overflight.writers.cog import UNKNOWN, Plane, windows_of, write_cog

_PERCENT = np.rint(np.arange(256) * 100 / 255).astype(np.uint8)


def windows_to_draw(raster: Raster, area: Layer | None, overhang_m: float) -> list[int]:
    """Among `windows_of`. Outlines reach at most `overhang_m` out of the area."""
    return tiles_in(area, raster.grid(), windows_of(raster), math.ceil(overhang_m / min(raster.pixel_m)))


def mask_in(window: Window, objects: Layer, raster: Raster, area: Layer | None) -> Plane:
    """1 within the outlines and 0 outside, where that is known."""
    grid = raster.grid()
    values = objects.covered(grid, window).view(np.uint8)
    values[~read_valid(grid, window)] = UNKNOWN
    if area:
        values[(values == 0) & ~area.covered(grid, window)] = UNKNOWN
    return values


def probability_in(
    window: Window, beliefs: Callable[[Window], Iterable[tuple[Window, Plane]]], grid: Grid, mask: Plane
) -> Plane:
    """In percent, and unknown where the `mask` is. `beliefs` gives the tiles' maps that meet a window of the grid."""
    rows, cols = (
        ((np.arange(span.start, span.stop) + 0.5) * ours / theirs).astype(int)
        for span, ours, theirs in zip(window.slices, grid.shape, grid.raster.shape, strict=True)
    )
    needed = Window(int(rows[0]), int(cols[0]), int(rows[-1]) + 1, int(cols[-1]) + 1)
    pasted = np.zeros(needed.shape, np.uint8)
    for core, belief in beliefs(needed):
        pasted[core.within(needed).slices] = belief[needed.within(core).slices]
    values = _PERCENT[pasted.take(rows - needed.top, axis=0).take(cols - needed.left, axis=1)]
    values[mask == UNKNOWN] = UNKNOWN
    return np.asarray(values)


def write_planes(name: str, planes: Iterable[tuple[Window, Plane]], raster: Raster, path: Path) -> None:
    write_cog(planes, raster, path, name, scale=0.01 if name == PROBABILITY else 1)
