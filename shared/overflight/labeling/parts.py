"""A look into the grouping at one roof: the step that lost or made it, and the parts there for people to label."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from affine import Affine

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import apply, mended, moved
from overflight.imagery.pixels import read
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Window, whole
from overflight.labels.area import polygons_in
from overflight.learning.model import Model
from overflight.roofs.blame import Step, Trace, trace
from overflight.roofs.filters import HANDCRAFTED_FILTERS, Filters
from overflight.roofs.grouping import Grouping, group
from overflight.roofs.offer import coarsened
from overflight.roofs.part_labels import LABELLED_LEVELS, PartLabel, heeding
from overflight.roofs.parts import Junctions, Lines, Us
from overflight.roofs.settings import WORKING_RESOLUTION_M, Settings

__all__ = ["Inspection", "Part", "PartLabel", "filters_from", "filters_of", "inspect_roof"]

_LONGEST_M = 200.0
_MOST_PARTS = 30  # of a level
_NEAR_M = 6.0  # the mean distance from a part to the outline
_ALIGN_PX = 32  # see `group`; the pixels may yet be halved
_SHARES = np.linspace(0, 1, 5)[:, None]

_LOST = {
    Step.NO_EDGES: "The image shows hardly any edge along this outline, so the grouping had nothing to start from.",
    Step.NO_LINES: "There are edges along this outline, but they are too broken or bent to make a line.",
    Step.LINES_FILTERED: "Lines were found along this outline, but the filter of lines dropped them all.",
    Step.NO_JUNCTION: "Lines along this outline were kept, but no two of them meet in a corner.",
    Step.JUNCTIONS_FILTERED: "Lines meet at this roof's corners, but the filter of junctions dropped those corners.",
    Step.NO_PAIR: "A corner of this roof was kept, but no two opposite sides were paired.",
    Step.PAIRS_FILTERED: "Opposite sides of this roof were paired, but the filter of pairs dropped them.",
    Step.NO_U: "Opposite sides of this roof were paired, but no third side closed them into a U.",
    Step.US_FILTERED: "Three sides of this roof made a U, but the filter of Us dropped it.",
    Step.NO_PARALLELOGRAM: "A U along this outline was kept, but it closed into no parallelogram that matches.",
    Step.PARALLELOGRAM_FILTERED: "A parallelogram matches this outline, but the filter of parallelograms dropped it.",
    Step.OUTDONE: "A parallelogram matches this outline and passed every filter, but overlapping ones scored higher.",
}
_NOUNS = {Lines.LEVEL: "line", Junctions.LEVEL: "junction", Us.LEVEL: "U"}

Point = tuple[float, float]


class Part(Data):
    level: str
    strokes: list[tuple[Point, Point]]  # x and y, in the image's pixels
    features: list[float]
    is_kept: bool  # by its level's filter
    made_it: bool  # the candidate that matches the outline


class Inspection(Data):
    step: Step
    explanation: str
    parts: list[Part]  # level by level, and in each the nearest to the outline first


def filters_of(model: Model) -> Filters | None:
    """None unless one of its paths groups with learned filters."""
    steps = (step for recipe in model.recipes for step in recipe if step.operator == "group_roofs")
    return model.fitted["group_roofs"] if any(dict(step.settings)["learned"] for step in steps) else None


def filters_from(parts: Sequence[PartLabel]) -> Filters | None:
    return heeding(HANDCRAFTED_FILTERS, parts) if parts else None


def inspect_roof(
    raster: Raster,
    outline: shapely.Geometry,
    filters: Filters | None = None,
    resolution_m: float = WORKING_RESOLUTION_M,
) -> Inspection:
    """For a missed roof give its true outline, and for a false one the candidate's. The image is `prepared`.

    With a model's or a pool's `resolution_m`, the grouping sees the very pixels that it saw there.
    """
    raster.refuse_if_coarser_than(resolution_m, "the grouping")
    grid = raster.grid(resolution_m)
    outline = moved(_on_image(outline, raster), ~grid.to_image).item()
    left, top, right, bottom = np.rint(outline.bounds).astype(int).tolist()
    window = Window(top, left, bottom, right).grown(math.ceil(Settings().reach_m / grid.resolution_m))
    window = window._replace(top=window.top // _ALIGN_PX * _ALIGN_PX, left=window.left // _ALIGN_PX * _ALIGN_PX)
    window = window.clipped(whole(grid.shape))
    patch, corner = read(grid, window), Affine.translation(window.left, window.top)
    pixels, valid, scale = coarsened(patch.pixels, patch.valid, grid.resolution_m)
    grouping = group(pixels, valid, grid.resolution_m * scale, patch.angles, filters=filters)
    corner = corner @ Affine.scale(scale)
    outline = moved(outline, ~corner).item()
    traced = trace(grouping, outline)
    parts = list(_parts(grouping, traced, outline, grid.to_image @ corner))
    return Inspection(step=traced.step, explanation=_explained(traced), parts=parts)


def _on_image(outline: shapely.Geometry, raster: Raster) -> shapely.Geometry:
    if outline.is_empty or not np.isfinite(shapely.get_coordinates(outline)).all():
        raise InputError("The outline to inspect has no place: its corners are missing, or are not numbers.")
    sides_m = np.ptp(np.reshape(outline.bounds, (2, 2)), axis=0) * raster.pixel_m[::-1]
    if sides_m.max() > _LONGEST_M:
        raise InputError(f"This outline is {sides_m.max():,.0f} m across. Outline one roof, of up to {_LONGEST_M:g} m.")
    pieces = polygons_in(shapely.intersection(mended(np.array([outline])), shapely.box(*whole(raster.shape).bounds)))
    if not len(pieces):
        raise InputError(f"The outline to inspect encloses none of {raster.name}.")
    return shapely.union_all(pieces)


def _explained(traced: Trace) -> str:
    if traced.step is not Step.FOUND:
        return _LOST[traced.step]
    counts = ((len(traced.parts[level]), noun) for level, noun in _NOUNS.items())
    lines, junctions, us = (f"{count} {noun}{'' if count == 1 else 's'}" for count, noun in counts)
    return (
        f"The grouping made a candidate of this outline, from {lines}, {junctions} and {us}. "
        "Whether it is on the map is then up to the model."
    )


def _parts(grouping: Grouping, traced: Trace, outline: shapely.Geometry, to_image: Affine) -> Iterator[Part]:
    near_px = _NEAR_M / grouping.edges.resolution_m
    around = np.reshape(outline.bounds, (2, 2)) + np.array([[-near_px], [near_px]])
    for level in LABELLED_LEVELS:
        sifting = grouping.siftings[level]
        made_it, middles = np.zeros(len(sifting.parts), bool), sifting.parts.points.mean(axis=1)
        if traced.step is Step.FOUND:
            made_it[np.flatnonzero(sifting.passed)[traced.parts[level]]] = True
        rows = np.flatnonzero(made_it | ((middles >= around[0]) & (middles <= around[1])).all(axis=1))
        strokes = sifting.parts[rows].strokes
        probes = strokes[:, :, :1] * (1 - _SHARES) + strokes[:, :, 1:] * _SHARES
        away_px = shapely.distance(shapely.points(probes), outline.boundary).mean(axis=(1, 2))
        chosen = np.lexsort([away_px, ~made_it[rows]])[:_MOST_PARTS]
        for place in sorted(chosen, key=away_px.__getitem__):
            if made_it[row := rows[place]] or away_px[place] <= near_px:
                yield Part(
                    level=level,
                    strokes=apply(to_image, strokes[place].reshape(-1, 2))
                    .astype(float)
                    .round(2)
                    .reshape(-1, 2, 2)
                    .tolist(),
                    features=sifting.parts.features[row].tolist(),
                    is_kept=bool(sifting.passed[row]),
                    made_it=bool(made_it[row]),
                )
