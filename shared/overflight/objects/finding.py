"""A model at work on one window: operators propose, the judge chooses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.control import graph
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Tile, Window
from overflight.labels.drawing import Ids
from overflight.learning import judge
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates
from overflight.objects.features import NAMES, Features, measure
from overflight.objects.layer import Objects
from overflight.objects.outlines import fit_for_a_map
from overflight.objects.selection import select
from overflight.objects.tracing import trace
from overflight.operators.operator import Context, Recipe
from overflight.operators.tokens import Colour, Plane


@dataclass(frozen=True)
class Proposal:
    hypotheses: list[Candidates]  # by path
    features: Features  # of all of them, in that order
    inside: Plane  # the best path's map


def propose(recipes: Sequence[Recipe], patch: Patch, context: Context) -> Proposal:
    made = dict(graph.run(recipes, Colour(patch.pixels), context))
    labelings = [made[path] for path in range(len(recipes))]
    hypotheses = [Candidates.of(labeling.ids, labeling.count, path) for path, labeling in enumerate(labelings)]
    return Proposal(hypotheses, measure(labelings, hypotheses, context), labelings[0].evidence.inside)


def halo_px(model: Model) -> int:
    """Wide enough that any tile whose core an object touches sees all of it, unless it is large."""
    return model.about.whole_px + graph.reach_px(model.recipes, model.about.resolution_m)


def find(model: Model, patch: Patch, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> tuple[Objects, Objects]:
    """The finished objects that a tile owns, and its pieces of large objects that cross a seam.

    No tile sees all of a large object, so the judge cannot score it. The best path alone decides on those, and
    their score is the mean of its map.
    """
    about, window, core = model.about, tile.window, tile.core.within(tile.window)
    proposal = propose(model.recipes, patch, Context(about.resolution_m, patch.valid, model.fitted))
    candidates = Candidates.pooled(proposal.hypotheses)
    is_large = candidates.extents_px > about.whole_px
    judged = judge.score(model.fitted["judge"], proposal.features[:, list(map(NAMES.index, about.judge.features))])
    priority = np.where(is_large, np.where(candidates.path == 0, np.inf, -np.inf), judged)
    chosen, ids = select(candidates, priority, about.judge.threshold, window.shape)
    scores = np.where(is_large, proposal.features[:, NAMES.index("inside_mean")], judged)[chosen]
    boxes, middles, is_large = candidates.boxes[chosen], candidates.centres[chosen], is_large[chosen]

    # The area cuts cover at its edge, but takes or leaves a roof or crown whole.
    is_cut = is_large | (not model.target.is_countable)
    if not area.all():
        ids[np.concatenate([[False], is_cut])[ids] & ~area] = 0
    is_wanted = is_cut | area[middles[:, 1].astype(int), middles[:, 0].astype(int)]
    crosses = is_large & ((boxes[:, :2] < core.bounds[:2]) | (boxes[:, 2:] > core.bounds[2:])).any(axis=1)

    # Neighbours just outside the core are outlined too, so that both tiles part them from ours in the same way.
    near = np.flatnonzero(is_wanted & ~crosses & core.grown(about.whole_px // 2).holds(middles))
    traced = _outlines(ids, near, boxes, is_cut, window)
    near, traced = near[~shapely.is_empty(traced)], traced[~shapely.is_empty(traced)]
    finished = fit_for_a_map(Objects(traced, scores[near]), model, frame)
    return finished[core.holds(middles[near])], _pieces(ids, np.flatnonzero(crosses), boxes, proposal.inside, tile)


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


def _pieces(ids: Ids, which: NDArray[np.intp], boxes: NDArray[np.int64], inside: Plane, tile: Tile) -> Objects:
    """Each reaches one pixel into the next tiles, so that pieces overlap if and only if they are one object."""
    window, core = tile.window, tile.core.within(tile.window)
    reach = core._replace(bottom=core.bottom + 1, right=core.right + 1)
    outlines, scores = [], []
    for index, (left, top, right, bottom) in zip(which, boxes[which].tolist(), strict=True):
        box = Window(top, left, bottom, right)
        own, piece = box.clipped(core), box.clipped(reach)
        values = inside[own.slices][ids[own.slices] == index + 1]
        if values.size:
            outlines.append(trace(ids[piece.slices] == index + 1, window.top + piece.top, window.left + piece.left))
            scores.append(values.mean() / 255)
    return Objects(np.array(outlines, object), np.array(scores))
