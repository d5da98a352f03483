"""A model at work on one tile: from its decision to the outlines that the tile owns."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.control.paths import Tokens, reach_px
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Tile, Tiling, Window
from overflight.labels.drawing import Ids
from overflight.learning.model import Model
from overflight.objects.decision import Decision, decide
from overflight.objects.layer import Objects
from overflight.objects.outlines import clear_of, fit_for_a_map
from overflight.objects.parts import is_vast
from overflight.objects.tracing import trace
from overflight.operators.contract import Context


class Found(NamedTuple):
    """What a tile answers for."""

    finished: Objects
    pieces: Objects  # of large objects that cross a seam, or will be cut into parts
    doubtful: Objects  # under the model's threshold. They give way to the rest, which are the same without them


def halo_px(model: Model) -> int:
    """Wide enough that any tile whose core an object touches sees all of it, unless it is large, and all its cell."""
    about = model.about
    return about.whole_px + about.cell_px * about.policy.chooses_by_cell + reach_px(model.recipes, about.resolution_m)


def overhang_m(model: Model) -> float:
    """How far out of the area an object can reach."""
    return model.about.whole_px * model.about.resolution_m


def find_down_to(floor: float, model: Model, patch: Patch, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> Found:
    """With the doubtful objects that score at least `floor`."""
    return outlined(decided(model.with_threshold(floor), patch, tile, frame), model, tile, frame, area)


def decided(model: Model, patch: Patch, tile: Tile, frame: Window) -> Decision:
    about, window = model.about, tile.window
    cells = Tiling(frame.shape, about.cell_px)
    corners = np.reshape(window.bounds, (2, 2)) - ((0, 0), (1, 1))
    tokens = Tokens(patch, Context.of(patch, about.resolution_m, model.fitted))
    return decide(model, tokens, [cells[n].core.within(window) for n in cells.between(corners)])


def outlined(decision: Decision, model: Model, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> Found:
    about, window, core = model.about, tile.window, tile.core.within(tile.window)
    ids, boxes, scores, is_large, _, origins = decision
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2

    # The area cuts cover at its edge, but takes or leaves a roof or crown whole.
    is_cut = is_large | (not model.target.is_countable)
    if not area.all():
        ids[np.concatenate([[False], is_cut])[ids] & ~area] = 0
    is_wanted = is_cut | area[middles[:, 1].astype(int), middles[:, 0].astype(int)]
    crosses = is_large & ((boxes[:, :2] < core.bounds[:2]) | (boxes[:, 2:] > core.bounds[2:])).any(axis=1)
    crosses |= is_large & is_vast(boxes)

    # Neighbours just outside the core are outlined too, so that both tiles part them from ours in the same way.
    near = np.flatnonzero(is_wanted & ~crosses & core.grown(about.whole_px // 2).holds(middles))
    traced = _outlines(ids, near, boxes, is_cut, window)
    near, traced = near[~shapely.is_empty(traced)], traced[~shapely.is_empty(traced)]
    objects, is_own = Objects(traced, scores[near], origins=origins[near]), core.holds(middles[near])
    is_sure = is_large[near] | (objects.scores >= about.judge.threshold)
    finished, doubtful = fit_for_a_map(objects[is_sure], model, frame), objects[~is_sure]
    if len(doubtful):
        doubtful = clear_of(finished.outlines, fit_for_a_map(doubtful, model, frame)[is_own[~is_sure]])
    return Found(finished[is_own[is_sure]], _pieces(decision, np.flatnonzero(crosses), tile), doubtful)


def _outlines(
    ids: Ids, which: NDArray[np.intp], boxes: NDArray[np.int64], is_cut: NDArray[np.bool_], window: Window
) -> Shapes:
    outlines = shapely.empty(len(which))
    for slot, (index, (left, top, right, bottom)) in enumerate(zip(which, boxes[which].tolist(), strict=True)):
        outline = trace(ids[top:bottom, left:right] == index + 1, window.top + top, window.left + left)
        if isinstance(outline, shapely.MultiPolygon) and not is_cut[index]:  # a neighbour cut off a crumb
            outline = max(outline.geoms, key=shapely.area)
        outlines[slot] = outline
    return np.asarray(outlines)


def _pieces(decision: Decision, which: NDArray[np.intp], tile: Tile) -> Objects:
    """Each reaches one pixel into the next tiles, so that pieces overlap if and only if they are one object."""
    window, core = tile.window, tile.core.within(tile.window)
    reach = core._replace(bottom=core.bottom + 1, right=core.right + 1)
    ids, boxes, _, _, inside, origins = decision
    outlines, scores, kept = [], [], []
    for index, (left, top, right, bottom) in zip(which, boxes[which].tolist(), strict=True):
        box = Window(top, left, bottom, right)
        own, piece = box.clipped(core), box.clipped(reach)
        values = inside[own.slices][ids[own.slices] == index + 1]
        if values.size:
            outlines.append(trace(ids[piece.slices] == index + 1, window.top + piece.top, window.left + piece.left))
            scores.append(values.mean() / 255)
            kept.append(index)
    return Objects(np.array(outlines, object), np.array(scores), origins=origins[kept])
