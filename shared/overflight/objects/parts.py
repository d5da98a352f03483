"""The fixed grid of cells by which large objects are outlined. One that is wider than a cell is cut along it."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, apply, moved
from overflight.imagery.tiles import Shape, Tiling, Window, whole
from overflight.labels.area import polygons_in
from overflight.learning.model import Model
from overflight.objects.layer import Objects
from overflight.objects.outlines import fit_for_a_map
from overflight.objects.tracing import trace, untraced

CELL_PX = 2048
MARGIN_PX = 32  # a part is redrawn with this much of its neighbours, so that their outlines meet at the cut


def cells_of(shape: Shape) -> Tiling:
    return Tiling(shape, CELL_PX, align_px=CELL_PX)


def is_vast(bounds: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each of these boxes holds an object that comes in parts."""
    return np.asarray((bounds[:, 2:] - bounds[:, :2]).max(axis=1) > CELL_PX)


def in_cell(pieces: Objects, groups: NDArray[np.int64], cell: Window, model: Model, shape: Shape) -> Objects:
    """The objects that these pieces make. Groups above 0 are regions, of which only the part in the cell is made."""
    reach, is_part = cell.grown(MARGIN_PX).clipped(whole(shape)), groups > 0
    parts = fit_for_a_map(_unions(replace(pieces, regions=groups)[is_part], groups[is_part], reach), model, reach)
    parts = replace(parts, outlines=_clipped(parts.outlines, cell))
    wholes = fit_for_a_map(_unions(pieces[~is_part], groups[~is_part], whole(shape)), model, whole(shape))
    return Objects.pooled([wholes, parts[~shapely.is_empty(parts.outlines)]])


def _clipped(shapes: Shapes, window: Window) -> Shapes:
    box, clipped = shapely.box(*window.bounds), shapes.copy()
    for index in np.flatnonzero(~shapely.covers(box, shapely.envelope(shapes))):
        clipped[index] = shapely.MultiPolygon(list(polygons_in(shapes[index] & box)))
    return clipped


def _unions(pieces: Objects, groups: NDArray[np.int64], frame: Window) -> Objects:
    """As far as the frame. Each takes its other columns from its largest piece.

    They are joined as pixels: a union of outlines with thousands of holes and crumbs takes over ten times as long.
    """
    order = np.lexsort((-shapely.area(pieces.outlines), groups))
    starts = np.unique(groups[order], return_index=True)[1]
    outlines = shapely.empty(len(starts))
    for index, members in enumerate(np.split(order, starts)[1:]):
        left, top, right, bottom = shapely.total_bounds(pieces.outlines[members]).astype(int).tolist()
        box = Window(top, left, bottom, right).clipped(frame)
        outlines[index] = trace(untraced(pieces.outlines[members], box), box.top, box.left)
    return replace(pieces[order[starts]], outlines=outlines)[~shapely.is_empty(outlines)]


def cut_alike(shapes: Shapes, to_grid: Affine, shape: Shape, window: Window) -> Shapes:
    """Labels as a detection would give them: of one wider than a cell, the parts in the cells that meet the window.

    `to_grid` leads from the pixels of the shapes and the window to the model's grid, which has this `shape`.
    """
    in_grid, cells = moved(shapes, to_grid), cells_of(shape)
    is_cut, near = is_vast(shapely.bounds(in_grid)), cells.between(apply(to_grid, np.reshape(window.bounds, (2, 2))))
    parts = np.concatenate([_clipped(in_grid[is_cut], cells[cell].core) for cell in near])
    return np.concatenate([shapes[~is_cut], moved(parts[~shapely.is_empty(parts)], ~to_grid)])
