"""The depth buffer: what is nearest to a viewer in every cell.

A cell is one integer that packs nearness, part and leaf, in that order, so that the greatest value is the nearest
thing. Part 0 is the ground, the facets follow, and then the clumps. Leaf 0 stands for a surface that has none.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from overflight.scenes.optics.view import View
from overflight.scenes.world.foliage import Clumps
from overflight.scenes.world.mesh import Facets

_LEAF_BITS = 12
_PART_BITS = 28
_STEP_M = 0.002
_FARTHEST_M = -4096
_LEAF_M = 0.22
_LEAF_LAYERS = 1.5
# Cells or leaves handled at once: few enough to stay in the processor's cache.
_BATCH = 1 << 15


def _leaf_offsets() -> NDArray[np.float32]:
    rng = np.random.default_rng(0)
    offsets = rng.standard_normal((1 << _LEAF_BITS, 3))
    offsets *= rng.uniform(0.55, 1, (len(offsets), 1)) / np.linalg.norm(offsets, axis=1, keepdims=True)
    offsets[0] = 0
    return offsets.astype(np.float32)


# Places in a unit ball. Each clump takes its own run of them, the same one in every view.
LEAF_OFFSETS = _leaf_offsets()


@dataclass(frozen=True)
class DepthBuffer:
    """(rows, cols) arrays. Where only the ground is seen, the nearness is far below any other."""

    nearness_m: NDArray[np.float32]
    parts: NDArray[np.int32]
    leaves: NDArray[np.int16]


def look(view: View, facets: Facets, clumps: Clumps) -> DepthBuffer:
    cells = _draw_leaves(view, clumps, first_part=1 + len(facets.corners))
    _draw_facets(view, facets, cells.reshape(-1))
    leaves = cells.astype(np.int16) & (1 << _LEAF_BITS) - 1
    cells >>= _LEAF_BITS
    parts = cells.astype(np.int32) & (1 << _PART_BITS) - 1
    cells >>= _PART_BITS
    return DepthBuffer(cells.astype(np.float32) * np.float32(_STEP_M) + np.float32(_FARTHEST_M), parts, leaves)


def _pack(nearness_m: NDArray[np.floating], parts: NDArray[np.int64]) -> NDArray[np.int64]:
    return (((nearness_m - _FARTHEST_M) / _STEP_M).astype(np.int64) << _PART_BITS | parts) << _LEAF_BITS


def _runs(counts: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Every pair (i, j) with j below `counts[i]`, in batches."""
    starts = np.cumsum(counts) - counts
    for batch in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(starts // _BATCH)) + 1):
        if len(batch):
            item = np.repeat(batch, counts[batch])
            yield item, np.arange(len(item)) + starts[batch[0]] - starts[item]


def _draw_leaves(view: View, clumps: Clumps, first_part: int) -> NDArray[np.int64]:
    rows, cols = view.shape
    leaf_px = max(2, round(_LEAF_M / view.cell_m))
    col, row, near = np.ascontiguousarray(view.project(clumps.centres).T, np.float32)
    d_col, d_row, d_near = np.ascontiguousarray(view.matrix @ LEAF_OFFSETS.T, np.float32)
    radii_px = clumps.radii_m / view.cell_m
    outside_px = np.maximum(abs(col - cols / 2) - cols / 2, abs(row - rows / 2) - rows / 2)
    in_view = outside_px < view.stretch * radii_px + leaf_px
    counts = np.ceil(_LEAF_LAYERS * view.stretch * np.pi * (radii_px / leaf_px) ** 2).astype(np.int64) * in_view

    # Each leaf marks one cell, and is spread into a square afterwards. The outermost cells catch what is out of view.
    cells = np.zeros((rows + leaf_px + 1, cols + leaf_px + 1), np.int64)
    for clump, number in _runs(counts):
        leaf = 1 + (clump * 613 + number) % (len(LEAF_OFFSETS) - 1)
        radii_m = clumps.radii_m[clump]
        at_col = (col[clump] + radii_m * d_col[leaf] + (leaf_px + 1) / 2).clip(0, cols + leaf_px).astype(np.int64)
        at_row = (row[clump] + radii_m * d_row[leaf] + (leaf_px + 1) / 2).clip(0, rows + leaf_px).astype(np.int64)
        packed = _pack(near[clump] + radii_m * d_near[leaf], clump + first_part) | leaf
        np.maximum.at(cells.reshape(-1), at_row * cells.shape[1] + at_col, packed)
    cells = cells[1:-1, 1:-1]
    for _ in range(leaf_px - 1):
        cells = np.maximum(cells[1:], cells[:-1])
        cells = np.maximum(cells[:, 1:], cells[:, :-1])
    return cells


def _draw_facets(view: View, facets: Facets, cells: NDArray[np.int64]) -> None:
    """Scan convert: a facet takes exactly the cells whose centres it covers."""
    rows, cols = view.shape
    facing = np.flatnonzero(facets.normals @ view.direction > 1e-4)
    corners = view.project(facets.corners[facing]) - (0.5, 0.5, 0)
    planes = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    per_col, per_row = -planes[:, 0] / planes[:, 2], -planes[:, 1] / planes[:, 2]
    at_origin = corners[:, 0, 2] - per_col * corners[:, 0, 0] - per_row * corners[:, 0, 1]
    first_row, end_row = (np.ceil(edge(corners[..., 1], axis=1)).clip(0, rows).astype(int) for edge in (np.min, np.max))

    for facet, line in _runs(end_row - first_row):
        row = first_row[facet] + line
        col0, row0 = corners[facet, :, 0].T, corners[facet, :, 1].T
        col1, row1 = np.roll(col0, 1, axis=0), np.roll(row0, 1, axis=0)
        crosses = (row0 <= row) != (row1 <= row)
        crossing = col0 + (row - row0) * (col1 - col0) / np.where(crosses, row1 - row0, 1)
        first_col = np.ceil(np.where(crosses, crossing, cols).min(axis=0)).clip(0, cols).astype(int)
        end_col = np.ceil(np.where(crosses, crossing, 0).max(axis=0)).clip(0, cols).astype(int)
        first_near = at_origin[facet] + per_row[facet] * row + per_col[facet] * first_col
        first_cell, slope, part = row * cols + first_col, per_col[facet], facing[facet] + 1
        for span, step in _runs(np.maximum(end_col - first_col, 0)):
            np.maximum.at(cells, first_cell[span] + step, _pack(first_near[span] + slope[span] * step, part[span]))
