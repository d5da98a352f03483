"""What a quadrilateral looks like, inside and against its surroundings, for a learned judge."""

import numpy as np

from overflight.roofs.edges import BRIGHTNESS, GREENNESS, STRENGTH, WARMTH, Edges, support_along
from overflight.roofs.grouping import Grouping
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.parts import Parallelograms
from overflight.roofs.patches import beside, colour_distance, inside, look_at, mottle
from overflight.roofs.plane import Features, Floats, clockwise, columns, length, sides, turned, unit
from overflight.roofs.shadows import leeward

APPEARANCE = (
    *("log_area", "log_width", "log_aspect", "weakest_side", "parallel_edges_around"),
    *("brightness", "greenness", "warmth", "chroma", "core_mottle", "core_shading", "core_clutter"),
    *("rim_greenness", "weakest_contrast", "lee_brightness", "lee_against_sunny"),
    *("clutter_around", "shading_around", "greenness_around", "warmth_around", "warmth_far"),
    *("colour_fit", "colour_spill", "hue_fit", "hue_spill", "smooth_fit", "smooth_spill", "openest_side"),
    *("votes_for", "votes_against"),
)
_BATCH = 512  # keeps the grids in the processor's cache
_CELLS, _BORDER = 10, 6  # a side of the quadrilateral, and the ground around it, in cells of a grid


def appearance(grouping: Grouping, corners: Floats) -> Features:
    """(n, len(APPEARANCE)) for (n, 4, 2) corners in pixels that run either way round."""
    corners, edges = clockwise(corners), grouping.edges
    batches = np.array_split(corners, len(corners) // _BATCH + 1)
    return columns(
        *_outline(edges, corners),
        *_colours(edges, corners, grouping.angles.shadow_direction or (0, 0)),
        *np.concatenate([_floods(edges, batch) for batch in batches], axis=1),
        *_votes(grouping, corners),
    )


def _outline(edges: Edges, corners: Floats) -> list[Floats]:
    start, run = corners.reshape(-1, 2), sides(corners).reshape(-1, 2)
    outwards = -turned(unit(run)) / edges.resolution_m
    on, *around = (
        support_along(edges, start + outwards * out_m, start + run + outwards * out_m, 10)
        .reshape(-1, 4, 10)
        .mean(axis=2)
        for out_m in (0, 1.4, 2.7, 4)
    )
    short, long = np.log(np.sort(length(run).reshape(-1, 2, 2).mean(axis=1)) * edges.resolution_m + 0.1).T
    return [short + long, short, long - short, on.min(axis=1), np.mean(around, axis=(0, 2))]


def _colours(edges: Edges, corners: Floats, shadow: tuple[float, float]) -> list[Features | Floats]:
    rings = [np.concatenate(ring) for ring in (beside([-1.2], 8), beside([5, 10, 15], 6, (-0.3, 1.3)))]
    looks = look_at(edges, corners, [inside(8), inside(4, 0.3), *rings, *beside([0.7], 8), *beside([1.8, 2.8], 6)])
    (roof, core, rim, far), eaves, near = looks.mean[:4], looks.mean[4:8], looks.mean[8:]
    # A side's flank differs from the roof both by its mean and by what varies along it.
    contrast = np.hypot(colour_distance(near, roof), colour_distance(looks.spread[8:], 0 * roof))
    lee, sunny = (
        (leeward(corners, (k * shadow[0], k * shadow[1])) * eaves[:, BRIGHTNESS]).sum(axis=0) for k in (1, -1)
    )
    around = near.mean(axis=0) - roof
    return [
        *roof[:STRENGTH],
        np.hypot(roof[GREENNESS], roof[WARMTH]),
        mottle(looks.spread[1]),
        looks.spread[1, BRIGHTNESS],
        core[STRENGTH],
        rim[GREENNESS] - core[GREENNESS],
        np.log(0.1 + contrast.min(axis=0)),
        lee,
        lee - sunny,
        around[STRENGTH],
        looks.spread[8:, BRIGHTNESS].mean(axis=0),
        around[GREENNESS],
        around[WARMTH],
        far[WARMTH] - roof[WARMTH],
    ]


def _floods(edges: Edges, corners: Floats) -> Features:
    """Spread the roof's look from its middle: does that fill the quadrilateral, and how much spills over?"""
    steps = (np.arange(-_BORDER, _CELLS + _BORDER) + 0.5) / _CELLS
    points = np.array([[(u, v, 0, 0)] for u in steps for v in steps])
    grid = look_at(edges, corners, list(points)).mean.reshape(len(steps), len(steps), 4, len(corners))
    own, middle = slice(_BORDER, -_BORDER), slice(_BORDER + 1, -_BORDER - 1)
    roof = np.median(np.concatenate(list(grid[middle, middle])), axis=0)
    lighter = grid[:, :, BRIGHTNESS] - roof[BRIGHTNESS]
    hue_step = (grid[:, :, GREENNESS] - roof[GREENNESS]) ** 2 + (grid[:, :, WARMTH] - roof[WARMTH]) ** 2
    same_hue = np.exp(-hue_step / 0.2**2) * ((lighter > -0.6) & (lighter < 0.8))
    found = []
    for alike in (
        np.exp(-((colour_distance(grid, roof) / 0.3) ** 2)),
        same_hue,
        np.exp(-hue_step / 0.3**2) * np.clip(-grid[:, :, STRENGTH] / 2, 0, 1),
    ):
        wet = np.zeros_like(alike)
        wet[middle, middle] = alike[middle, middle]
        for view, limit in 2 * [(wet, alike), (wet.swapaxes(0, 1), alike.swapaxes(0, 1))]:
            for k in range(_BORDER + 2, len(steps)):
                for here, before in ((k, k - 1), (-1 - k, -k)):
                    np.maximum(view[here], np.minimum(view[before], limit[here]), out=view[here])
        filled = wet[own, own].sum(axis=(0, 1)) / _CELLS**2
        spilled = wet.sum(axis=(0, 1)) / _CELLS**2 - filled
        found += [filled / (1 + spilled), spilled]
    bands = slice(2, _BORDER - 1), slice(1 - _BORDER, -2)
    flanks = [view[band, own].mean(axis=(0, 1)) for view in (same_hue, same_hue.swapaxes(0, 1)) for band in bands]
    return np.array([*found, np.max(flanks, axis=0)], np.float32)


def _votes(grouping: Grouping, corners: Floats) -> list[Floats]:
    """The weight of the good parallelograms centred here, before thinning, whose boxes agree and disagree with it."""
    sifting = grouping.siftings[Parallelograms.LEVEL]
    good = sifting.passed & (sifting.scores > 1.5)
    own, others = boxes(corners), boxes(sifting.parts.points[good])
    i, j = meeting(own, np.tile((others[:, :2] + others[:, 2:]) / 2, 2))
    common = (np.minimum(own[i, 2:], others[j, 2:]) - np.maximum(own[i, :2], others[j, :2])).prod(axis=1)
    own_area, other_area = ((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (own, others))
    iou = common / (own_area[i] + other_area[j] - common)
    weight = np.exp(np.minimum(sifting.scores[good], 20))[j]
    return [np.log1p(np.bincount(i, weight * side, len(corners))) for side in (iou > 0.6, iou < 0.45)]
