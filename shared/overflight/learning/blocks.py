"""Labelled ground, cut into blocks: the working resolution, which blocks are used, and which are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from overflight.imagery.angles import Angles
from overflight.imagery.ground import apply, is_on_earth, moved, reproject
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Tiling, Window, whole
from overflight.labels.area import tiles_in
from overflight.labels.forms import Form
from overflight.labels.survey import Survey
from overflight.labels.truth import Truth
from overflight.labels.vectors import Layer
from overflight.learning.lessons import Lesson
from overflight.objects.layer import packed, unpacked

MAX_GROUND_PX = 24_000_000  # the network's trainer holds all blocks in memory
LARGEST_PX = 64  # the most that a typical object spans, as far as the network and the operators are concerned
_HALO_PX = 64
_HELD_OUT = 1 / 8


class Block(NamedTuple):
    image: int
    tile: Tile


def labelled_m2(found: Survey, rasters: Sequence[Raster]) -> float:
    def of(raster: Raster, area: Layer | None) -> float:
        pixels = shapely.area(area.read(raster.grid(), whole(raster.shape))) if area else np.prod(raster.shape)
        return float(np.sum(pixels)) * raster.resolution_m**2

    return sum(of(rasters[number], labels.area) for number, labels in found.images.items())


def working_resolution_m(native_m: float, size_m: float, ground_m2: float, by_pixels: bool) -> float:
    """The imagery's own, unless that makes a typical object too small or too large for the network to see well.

    Where every pixel of an edge counts, more detail is worth its time. However large the objects, enough pixels
    must be left to learn from.
    """
    most_px, least_ground_px = (LARGEST_PX, 1024**2) if by_pixels else (36, 512**2)
    coarser_m = min(size_m / most_px, (ground_m2 / least_ground_px) ** 0.5)
    wanted_m = max(min(max(native_m, coarser_m), size_m / 15), native_m / 2)
    return float(f"{wanted_m if abs(wanted_m / native_m - 1) > 0.2 else native_m:.3g}")


def choose_blocks(found: Survey, grids: Mapping[int, Grid], ground_px: float, seed: int) -> list[Block]:
    """All labelled ground or, past `MAX_GROUND_PX`, a sample in which blocks with objects make up three quarters."""
    size_px = int(np.clip(np.sqrt(ground_px / 32), 96, 512))
    blocks, is_marked = [], []
    for number, grid in grids.items():
        tiling = Tiling(grid.shape, size_px, _HALO_PX)
        marked = set(tiling.owners(apply(~grid.to_image, found.marks[number])).tolist())
        for index in tiles_in(found.images[number].area, grid, tiling):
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


def spread_evenly(yes_px: Sequence[int], count: int) -> list[int]:
    """`count` blocks from the emptiest to the fullest. As far as can be, three quarters of them hold objects."""
    empty, full = np.split(np.argsort(yes_px, kind="stable"), [list(yes_px).count(0)])
    from_empty = max(min(count // 4, len(empty)), count - len(full))
    groups = (empty, from_empty), (full, count - from_empty)
    return sorted(int(group[int((n + 0.5) * len(group) / some)]) for group, some in groups for n in range(some))


def hidden_parts(blocks: Sequence[Block], grids: Mapping[int, Grid], hidden: Sequence[int]) -> list[list[Window]]:
    """For each block, the parts of its grid that show the ground of `hidden` blocks, in whichever image those lie."""
    parts = [[blocks[other].tile.core for other in hidden if blocks[other].image == block.image] for block in blocks]
    placed = [n for n, block in enumerate(blocks) if (crs := grids[block.image].raster.crs) and is_on_earth(crs)]
    on_earth = [number for number in hidden if number in placed]

    def in_degrees(grid: Grid, window: Window) -> shapely.Polygon:
        outline = moved(shapely.box(*window.bounds), grid.to_map).item()
        return shapely.transform(outline, partial(reproject, source=str(grid.raster.crs), destination="EPSG:4326"))

    cores = shapely.STRtree([in_degrees(grids[blocks[n].image], blocks[n].tile.core) for n in on_earth])
    for number in placed:
        image, grid = blocks[number].image, grids[blocks[number].image]
        for place in sorted(cores.query(in_degrees(grid, blocks[number].tile.window))):
            if blocks[on_earth[place]].image != image:
                corners = reproject(shapely.get_coordinates(cores.geometries[place]), "EPSG:4326", str(grid.raster.crs))
                x, y = np.rint(apply(~grid.to_map, corners)).astype(int).T.tolist()
                parts[number].append(Window(min(y), min(x), max(y), max(x)))
    return parts


def without(lesson: Lesson, window: Window, hidden: Sequence[Window]) -> Lesson:
    """A block in which these parts of its grid are unknown."""
    known = lesson.truth.known.copy()
    for core in hidden:
        known[core.within(window).slices] = False
    return replace(lesson, truth=replace(lesson.truth, known=known))


def save_lesson(lesson: Lesson, path: Path) -> None:
    patch, truth = lesson.patch, lesson.truth
    facts: dict[str, Any] = {
        "core": np.array(lesson.core),
        "form": np.array(truth.form.value),
        "size_px": np.array(truth.size_px),
        "angles": np.array(patch.angles.model_dump_json()),
    } | ({} if patch.quantiles is None else {"quantiles": patch.quantiles})
    np.savez(
        path, ids=truth.ids, known=truth.known, pixels=patch.pixels, valid=patch.valid, **facts, **packed(truth.shapes)
    )


def load_lesson(path: Path) -> Lesson:
    with np.load(path) as stored:
        form, size_px = Form(stored["form"].item()), stored["size_px"].item()
        truth = Truth(form, unpacked(stored), stored["ids"], stored["known"], size_px)
        angles = Angles.model_validate_json(stored["angles"].item())
        patch = Patch(stored["pixels"], stored["valid"], stored.get("quantiles"), angles)
        return Lesson(patch, truth, Window(*stored["core"].tolist()))
