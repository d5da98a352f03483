"""Learning each level's filter from labelled roofs, and from parts that people labelled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from sklearn.linear_model import LogisticRegression

from overflight.imagery.ground import Shapes, centres, mended
from overflight.roofs.angles import Angles
from overflight.roofs.edges import Bytes
from overflight.roofs.filters import HANDCRAFTED_FILTERS
from overflight.roofs.grouping import group
from overflight.roofs.parts import LEVELS, Parallelograms, Parts
from overflight.roofs.plane import Features, Indexes, Mask
from overflight.roofs.settings import Settings
from overflight.roofs.truth import lie_along, matches

_WINDOW_PX = 256
_WINDOWS = 40
_LOOSER = 1.0  # the filters learn from more than the handcrafted ones let through
_NEGATIVES = 1000  # of a level in a window
_LEAST_OF_A_KIND = 20
_MISSED_PARTS = 0.02
_MISSED_ROOFS = 0.03


class Example(NamedTuple):
    pixels: Bytes
    valid: Mask
    known: Mask  # where every roof is labelled
    outlines: Shapes  # polygons, in pixels
    angles: Angles


class PartLabels(NamedTuple):
    """Rows of one level's `features`, and whether each belongs to a roof."""

    features: Features
    is_roof: Mask


class _Cases(NamedTuple):
    features: Features
    is_roof: Mask
    groups: Indexes  # of positives; a threshold is to keep at least one of each group


def fit_filters(
    examples: Sequence[tuple[Bytes, Mask, Mask, Shapes, Angles]],
    resolution_m: float,
    settings: Settings | None = None,
    labels: Mapping[str, PartLabels] | None = None,
) -> dict[str, Features]:
    """A filter for each level, by its name. A level with too few cases of either kind gets the handcrafted one."""
    settings = settings or Settings()
    loose = settings.model_copy(update={"looseness": settings.looseness + _LOOSER})
    cases: dict[str, list[_Cases]] = {level.LEVEL: [] for level in LEVELS}
    for name, (features, is_roof) in (labels or {}).items():
        cases[name].append(_Cases(features, np.asarray(is_roof, np.bool_), np.arange(np.count_nonzero(is_roof))))
    for window in _windows([Example(*example) for example in examples]):
        for name, sifting in group(window.pixels, window.valid, resolution_m, window.angles, loose).siftings.items():
            cases[name].append(_labelled(sifting.parts, window, resolution_m))
    return {name: _fitted(name, found) for name, found in cases.items()}


def _windows(examples: list[Example]) -> Iterator[Example]:
    """A sample of the windows that have known ground: those with roofs, and a quarter without."""
    with_roofs: list[tuple[int, int, int]] = []
    without: list[tuple[int, int, int]] = []
    for number, example in enumerate(examples):
        drawn = example.outlines[shapely.area(example.outlines) > 0]
        built = {(int(y), int(x)) for x, y in centres(drawn) // _WINDOW_PX * _WINDOW_PX}
        for top in range(0, example.known.shape[0], _WINDOW_PX):
            for left in range(0, example.known.shape[1], _WINDOW_PX):
                if example.known[top : top + _WINDOW_PX, left : left + _WINDOW_PX].any():
                    (with_roofs if (top, left) in built else without).append((number, top, left))
    rng = np.random.default_rng(0)
    for places, count in ((with_roofs, _WINDOWS * 3 // 4), (without, _WINDOWS // 4)):
        for number, top, left in rng.permutation(places)[:count]:
            yield _cut(examples[number], top, left)


def _cut(example: Example, top: int, left: int) -> Example:
    pixels, valid, known = (plane[top : top + _WINDOW_PX, left : left + _WINDOW_PX] for plane in example[:3])
    frame = shapely.box(left, top, left + known.shape[1], top + known.shape[0])
    inside = shapely.intersection(mended(example.outlines[shapely.STRtree(example.outlines).query(frame)]), frame)
    outlines = shapely.transform(inside[shapely.area(inside) > 0], lambda xy: xy - (left, top))
    return Example(pixels, valid, known, outlines, example.angles)


def _labelled(parts: Parts, window: Example, resolution_m: float) -> _Cases:
    if isinstance(parts, Parallelograms):
        positives, groups = matches(parts.corners, window.outlines, window.known.shape)
    else:
        positives = groups = np.flatnonzero(lie_along(parts, window.outlines, resolution_m))
    probes = np.concatenate([parts.points, parts.points.mean(axis=1, keepdims=True)], axis=1)
    col, row = np.clip(probes, 0, np.array(window.known.shape[::-1]) - 1).astype(np.int64).T
    negatives = np.setdiff1d(np.flatnonzero(window.known[row, col].all(axis=0)), positives)
    rows = np.concatenate([positives, np.random.default_rng(0).permutation(negatives)[:_NEGATIVES]])
    return _Cases(parts.features[rows], np.arange(len(rows)) < len(positives), groups)


def _fitted(level: str, cases: list[_Cases]) -> Features:
    kinds = sum(len(np.unique(some.groups)) for some in cases), sum(np.count_nonzero(~some.is_roof) for some in cases)
    if min(kinds) < _LEAST_OF_A_KIND:
        return HANDCRAFTED_FILTERS[level].copy()
    features = np.concatenate([some.features for some in cases], dtype=np.float64)
    scale = np.maximum(features.std(axis=0), 0.02)
    logistic = LogisticRegression(C=0.1, class_weight="balanced", solver="newton-cholesky")
    logistic.fit((features - features.mean(axis=0)) / scale, np.concatenate([some.is_roof for some in cases]))
    weights = logistic.coef_[0] / scale

    best = []
    for some in cases:
        names, member = np.unique(some.groups, return_inverse=True)
        best.append(np.full(len(names), -np.inf))
        np.maximum.at(best[-1], member, some.features[some.is_roof] @ weights)
    missed = _MISSED_ROOFS if level == Parallelograms.LEVEL else _MISSED_PARTS
    # The slack is for new ground, and is larger the fewer the positives.
    threshold = np.quantile(np.concatenate(best), missed) - 5 / np.sqrt(kinds[0])
    return np.append(weights, -threshold).astype(np.float32)
