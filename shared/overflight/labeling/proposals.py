"""The candidates of one place: the cold start's, and the network's along a few fixed paths."""

import numpy as np
import shapely
from affine import Affine

from overflight.control.paths import Tokens
from overflight.imagery.ground import centres, mended, moved
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import Grid
from overflight.imagery.tiles import Tile, Window, whole
from overflight.labeling.cold import guess
from overflight.labeling.parts import filters_from
from overflight.labeling.pool import MEASURED, Origin, Part
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates
from overflight.objects.decision import propose
from overflight.objects.features import NAMES, measure_others
from overflight.objects.outlines import without_pinholes
from overflight.objects.tracing import trace
from overflight.operators.contract import Context, Recipe, Step
from overflight.operators.submit import SUBMIT
from overflight.targets import TARGETS, Target

_LEVELS = ((0.55, 0.35), (0.8, 0.2), (0.35, 0.5), (0.65, 0.65))  # of the inside map and of the core map
_LEAST_PX2 = 12  # less cannot be judged by eye
_TOLERANCE_PX = 0.8  # takes the stairs out of an outline


def paths_for(target: Target, size_m: float) -> list[Recipe]:
    """A round has no time for an expansion, and no complete ground to reward one."""

    def step(operator: str, **settings: float) -> Step:
        return Step(operator, tuple((name, float(f"{value:.3g}")) for name, value in settings.items()))

    if not target.is_countable:
        return [(step("network"), step("threshold", level=0.5), SUBMIT)]
    cuts = [(inside, step("part_at_cores", level=core)) for inside, core in _LEVELS]
    if target.is_round:  # crowns stand closer than roofs, and their cores run together
        cuts[:2] = [(inside, step("part_at_peaks", spacing_m=0.15 * size_m)) for inside in (0.5, 0.75)]
    tidy = step("drop_small", least_m2=0.12 * size_m**2)
    return [(step("network"), step("threshold", level=inside), part, tidy, SUBMIT) for inside, part in cuts]


def to_image(grid: Grid, window: Window) -> Affine:
    """From a window's pixels."""
    return grid.to_image @ Affine.translation(window.left, window.top)


def cold_part(origin: Origin, grid: Grid, tile: Tile, patch: Patch) -> Part:
    target, core = TARGETS[origin.subject.target], tile.core.within(tile.window)
    outlines, features = guess(target, patch, origin.subject.resolution_m, origin.size_m, filters_from(origin.parts))
    is_own = core.holds(centres(outlines)) & (not patch.is_blank)
    outlines, frame = mended(outlines[is_own]), shapely.box(*whole(tile.window.shape).bounds)
    crosses = ~shapely.covers(frame, outlines)
    outlines[crosses] = shapely.buffer(shapely.intersection(outlines[crosses], frame), 0)
    padded = np.pad(features[is_own], ((0, 0), (0, len(NAMES)))).astype(np.float32)
    part = Part(mended(moved(outlines, to_image(grid, tile.window))), padded, np.ones(len(outlines), bool))
    return part[shapely.area(outlines) >= _LEAST_PX2]


def with_network(cold: Part, model: Model, grid: Grid, tile: Tile, patch: Patch) -> Part:
    """The cold start's candidates, measured on the network's maps, and then the network's own.

    A region of cover is too large to ask about, so there the superpixels remain the questions.
    """
    context, placed = Context.of(patch, model.about.resolution_m, model.fitted), to_image(grid, tile.window)
    tokens = Tokens(patch, context)
    hypotheses = [tokens.labeling(recipe) for recipe in model.recipes]
    parts, measured, _ = propose(hypotheses, context)
    drawn, rows = Candidates.of_outlines(moved(cold.outlines, ~placed), patch.valid)
    features = cold.features.copy()
    features[rows, MEASURED] = measure_others(drawn, hypotheses, parts, context)

    own = Candidates.pooled(parts)
    is_fit = (own.extents_px <= model.about.whole_px) & (own.areas_px >= _LEAST_PX2)
    is_wanted = model.target.is_countable and not patch.is_blank
    rows = np.flatnonzero(tile.core.within(tile.window).holds(own.centres) & is_fit & is_wanted)
    fresh = np.pad(measured[rows], ((0, 0), (features.shape[1] - len(NAMES), 0))).astype(np.float32)
    outlines = np.array([_outline(own, row, patch.valid.shape[1]) for row in rows.tolist()], np.object_)
    outlines = shapely.simplify(without_pinholes(outlines, _LEAST_PX2), _TOLERANCE_PX)
    return Part(
        np.concatenate([cold.outlines, mended(moved(outlines, placed))]),
        np.concatenate([features, fresh]),
        np.concatenate([cold.is_cold, np.zeros(len(rows), bool)]),
    )


def _outline(candidates: Candidates, row: int, cols: int) -> shapely.Geometry:
    left, top, right, bottom = candidates.boxes[row].tolist()
    down, across = np.divmod(candidates.pixels[candidates.starts[row] : candidates.starts[row + 1]], cols)
    mask = np.zeros((bottom - top, right - left), bool)
    mask[down - top, across - left] = True
    return trace(mask, top, left)
