"""Parallelograms: two Us that face each other on one pair."""

import numpy as np

from overflight.roofs.edges import BRIGHTNESS, STRENGTH, Edges
from overflight.roofs.parts import Parallelograms, Us
from overflight.roofs.patches import beside, colour_distance, foliage, inside, look_at, mottle
from overflight.roofs.plane import Indexes, columns, length
from overflight.roofs.settings import Settings

_LEAST_SUPPORT = 0.28
_HOUSE_SIDE_M = 8.0


def find_parallelograms(edges: Edges, us: Us, settings: Settings) -> Parallelograms:
    back, forth = _facing(us)
    back_px, forth_px = -us.depth_px[back], us.depth_px[forth]
    length_m = (back_px + forth_px) * edges.resolution_m
    rails = (us.arms[back].T * back_px + us.arms[forth].T * forth_px) / (back_px + forth_px)
    base, overrun, junctions = (us.features[:, Us.FEATURES.index(name)] for name in ("base", "overrun", "junctions"))
    supports = np.stack([rails[0], base[forth], rails[1], base[back]])
    fits = (length_m >= settings.least_side_m) & (length_m <= settings.greatest_side_m)
    rows = np.flatnonzero(fits & (supports.mean(axis=0) > _LEAST_SUPPORT))
    back, forth, supports, length_m = back[rows], forth[rows], supports[:, rows], length_m[rows]

    corners = np.stack([us.points[back, 1], us.points[forth, 1], us.points[forth, 2], us.points[back, 2]], axis=1)
    width_m = length(corners[:, 3] - corners[:, 0]) * edges.resolution_m
    looks = look_at(edges, corners, [inside(5), *beside([1.3], 5)])
    mean, spread = looks.mean[0], looks.spread[0]
    contrast = np.log(0.15 + colour_distance(mean, looks.mean[1:]))
    size = np.log(length_m * width_m / _HOUSE_SIDE_M**2) / 2
    features = columns(
        supports.mean(axis=0),
        supports.min(axis=0),
        (overrun[back] + overrun[forth]) / 2,
        junctions[back] + junctions[forth],
        size,
        np.maximum(-size, 0),
        np.log(length_m / width_m) ** 2,
        foliage(mean),
        mottle(spread),
        spread[BRIGHTNESS],
        mean[STRENGTH],
        np.maximum(looks.mean[1:, BRIGHTNESS].mean(axis=0) - mean[BRIGHTNESS], 0),
        contrast.mean(axis=0),
        contrast.min(axis=0),
        1 - looks.seen[1:].mean(axis=0),
    )
    return Parallelograms(corners, features, np.stack([back, forth], axis=1))


def _facing(us: Us) -> tuple[Indexes, Indexes]:
    """Us are ordered by pair, and those that lie backwards come first."""
    backs, forths = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for gap in range(1, np.bincount(us.pair).max(initial=0)):
        back = np.flatnonzero((us.pair[:-gap] == us.pair[gap:]) & (us.depth_px[:-gap] < 0) & (us.depth_px[gap:] > 0))
        backs.append(back)
        forths.append(back + gap)
    return np.concatenate(backs), np.concatenate(forths)
