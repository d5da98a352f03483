"""Labelled ground, cut into blocks: the working resolution, which blocks are used, and which are held out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from overflight.imagery.ground import apply
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Tiling, Window, whole
from overflight.labels.area import tiles_in
from overflight.labels.survey import Form, Survey
from overflight.labels.truth import Truth
from overflight.learning.lessons import Lesson
from overflight.objects.layer import packed, unpacked

MAX_GROUND_PX = 24_000_000  # the network's trainer holds all blocks in memory
_HALO_PX = 64
_HELD_OUT = 1 / 8


class Block(NamedTuple):
    image: int
    tile: Tile


def working_resolution_m(rasters: Sequence[Raster], size_m: float, by_pixels: bool) -> float:
    """The imagery's own, unless that makes a typical object too small or too large for the network to see well.

    Where every pixel of an edge counts, more detail is worth its time.
    """
    native_m = float(np.median([raster.resolution_m for raster in rasters]))
    wanted_m = float(np.clip(native_m, size_m / (64 if by_pixels else 36), size_m / 15))
    return float(f"{max(wanted_m, native_m / 2):.3g}" if abs(wanted_m / native_m - 1) > 0.2 else f"{native_m:.3g}")


def choose_blocks(found: Survey, grids: dict[int, Grid], seed: int) -> list[Block]:
    """All labelled ground or, past `MAX_GROUND_PX`, a sample in which blocks with objects make up three quarters."""
    ground_px = sum(
        shapely.area(found.area.read(grid, whole(grid.shape))).sum() if found.area else np.prod(grid.shape)
        for grid in grids.values()
    )
    size_px = int(np.clip(np.sqrt(ground_px / 32), 96, 512))
    blocks, is_marked = [], []
    for number, grid in grids.items():
        tiling = Tiling(grid.shape, size_px, _HALO_PX)
        marked = set(tiling.owners(apply(~grid.to_image, found.marks[number])).tolist())
        for index in tiles_in(found.area, grid, tiling):
            blocks.append(Block(number, tiling[index]))
            is_marked.append(index in marked)
    if ground_px <= MAX_GROUND_PX:
        return blocks
    order = np.random.default_rng(seed).permutation(len(blocks))
    with_objects = np.array(is_marked)[order]
    turn = np.where(with_objects, with_objects.cumsum() / 3, (~with_objects).cumsum())
    order = order[np.argsort(turn, kind="stable")]
    fits = np.cumsum([np.prod(blocks[index].tile.core.shape) for index in order]) <= MAX_GROUND_PX
    return [blocks[index] for index in sorted(order[fits])]


def hold_out(yes_px: Sequence[int], seed: int) -> list[int]:
    """An eighth of the blocks, spread evenly from the emptiest to the fullest. None if under four hold objects."""
    order, rng = np.argsort(yes_px, kind="stable"), np.random.default_rng(seed)
    empty, full = np.split(order, [list(yes_px).count(0)])
    if len(full) < 4:
        return []
    held: list[int] = []
    for group, count in ((full, max(1, round(len(full) * _HELD_OUT))), (empty, round(len(empty) * _HELD_OUT))):
        places = (np.arange(count) + rng.uniform(0.25, 0.75)) / max(count, 1)
        held += group[(places * len(group)).astype(int)].tolist()
    return sorted(held)


def without(lesson: Lesson, window: Window, hidden: Sequence[Window]) -> Lesson:
    """A block whose halo says nothing of the labels in these cores of the same image."""
    known = lesson.truth.known.copy()
    for core in hidden:
        known[core.within(window).slices] = False
    return replace(lesson, truth=replace(lesson.truth, known=known))


def save_lesson(lesson: Lesson, path: Path) -> None:
    patch, truth = lesson.patch, lesson.truth
    facts = {"core": np.array(lesson.core), "form": np.array(truth.form.value), "size_px": np.array(truth.size_px)}
    np.savez(path, ids=truth.ids, known=truth.known, **patch._asdict() | facts | packed(truth.shapes))


def load_lesson(path: Path) -> Lesson:
    with np.load(path) as stored:
        form, size_px = Form(stored["form"].item()), stored["size_px"].item()
        truth = Truth(form, unpacked(stored), stored["ids"], stored["known"], size_px)
        return Lesson(Patch(stored["pixels"], stored["valid"]), truth, Window(*stored["core"].tolist()))
