"""Tracing a missed, found or false roof to the step that caused it (Ali et al., section 5)."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import shapely

from overflight.roofs.edges import support_along
from overflight.roofs.grouping import Grouping
from overflight.roofs.parts import Junctions, Lines, Pairs, Parallelograms, Us
from overflight.roofs.plane import Indexes
from overflight.roofs.truth import lie_along, matches

_LEAST_SUPPORT = 0.2


class Step(StrEnum):
    FOUND = "found"
    NO_EDGES = "no edges"
    NO_LINES = "no lines"
    LINES_FILTERED = "lines filtered"
    NO_JUNCTION = "no junction"
    JUNCTIONS_FILTERED = "junctions filtered"
    NO_PAIR = "no pair"
    PAIRS_FILTERED = "pairs filtered"
    NO_U = "no U"
    US_FILTERED = "Us filtered"
    NO_PARALLELOGRAM = "no parallelogram"
    PARALLELOGRAM_FILTERED = "parallelogram filtered"
    OUTDONE = "outdone by rivals"


_LOSSES = (
    (Lines, Step.NO_LINES, Step.LINES_FILTERED),
    (Junctions, Step.NO_JUNCTION, Step.JUNCTIONS_FILTERED),
    (Pairs, Step.NO_PAIR, Step.PAIRS_FILTERED),
    (Us, Step.NO_U, Step.US_FILTERED),
)


@dataclass(frozen=True, eq=False)
class Trace:
    """For a found roof, the parts of its best candidate; for a missed one, the kept parts along its outline."""

    step: Step
    parts: dict[str, Indexes]  # by level, rows of the grouping's


def parts_of(grouping: Grouping, candidate: int) -> dict[str, Indexes]:
    """The rows, by level, that made one of the grouping's parallelograms."""
    us = grouping.parallelograms.us[candidate]
    pairs = _present(grouping.us.pair[us])
    junctions = _present(grouping.us.junctions[us], grouping.pairs.junction[pairs])
    lines = _present(grouping.pairs.lines[pairs], grouping.junctions.lines[junctions])
    return {
        Lines.LEVEL: lines,
        Junctions.LEVEL: junctions,
        Pairs.LEVEL: pairs,
        Us.LEVEL: us,
        Parallelograms.LEVEL: np.array([candidate]),
    }


def trace(grouping: Grouping, outline: shapely.Geometry) -> Trace:
    """What became of a roof with this outline, in pixels. For a false roof, give the candidate's own outline."""
    outlines, shape = np.array([outline]), grouping.edges.heading.shape
    found = matches(grouping.parallelograms.corners, outlines, shape)[0]
    if len(found):
        quads = shapely.polygons(grouping.parallelograms.corners[found])
        misfit = shapely.area(shapely.symmetric_difference(quads, outline))
        return Trace(Step.FOUND, parts_of(grouping, int(found[misfit.argmin()])))

    parts: dict[str, Indexes] = {}
    losses: list[Step] = []
    for level, absent, filtered in _LOSSES:
        sifting = grouping.siftings[level.LEVEL]
        along = lie_along(sifting.parts, outlines, grouping.edges.resolution_m)
        parts[level.LEVEL] = np.flatnonzero(along[sifting.passed])
        # A roof can do without a level, so the blame goes to the one above the highest that it reached.
        losses = [] if len(parts[level.LEVEL]) else [*losses, filtered if along.any() else absent]
    sifting = grouping.siftings[Parallelograms.LEVEL]
    made = matches(sifting.parts.points, outlines, shape)[0]
    if len(made):
        return Trace(Step.OUTDONE if sifting.passed[made].any() else Step.PARALLELOGRAM_FILTERED, parts)
    step = losses[0] if losses else Step.NO_PARALLELOGRAM
    if step == Step.NO_JUNCTION and Step.PAIRS_FILTERED in losses:
        return Trace(Step.PAIRS_FILTERED, parts)
    return Trace(Step.NO_EDGES if step == Step.NO_LINES and not _has_edges(grouping, outline) else step, parts)


def _has_edges(grouping: Grouping, outline: shapely.Geometry) -> bool:
    ring = shapely.get_coordinates(shapely.segmentize(shapely.get_exterior_ring(shapely.get_parts(outline)[0]), 4))
    return bool(support_along(grouping.edges, ring[:-1], ring[1:], 2).mean() > _LEAST_SUPPORT)


def _present(*indexes: Indexes) -> Indexes:
    return np.setdiff1d(np.concatenate([some.ravel() for some in indexes]), [-1])
