"""Learning each level's filter from labelled roofs, and from parts that people labelled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from sklearn.linear_model import LogisticRegression

from overflight.errors import LabelError
from overflight.imagery.angles import Angles
from overflight.imagery.ground import Shapes, centres, mended
from overflight.roofs.blame import parts_of
from overflight.roofs.edges import Bytes
from overflight.roofs.filters import HANDCRAFTED_FILTERS
from overflight.roofs.grouping import Grouping, group
from overflight.roofs.neighbours import best_of_each
from overflight.roofs.parts import LEVELS, Parallelograms, Parts
from overflight.roofs.plane import Features, Floats, Indexes, Mask
from overflight.roofs.settings import Settings
from overflight.roofs.truth import lie_along, matches

_WINDOW_PX = 256
_WINDOWS = 40
_LOOSER = 1.0  # the filters learn from more than the handcrafted ones let through
_NEGATIVES = 1000  # of a level in a window
_LEAST_OF_A_KIND = 20
_UNNEEDED_SAY = 0.2  # of a part that lies along a roof but did not make its best candidate
_MISSED = 0.03
_SLACK = 1.5  # of the last filter, since thinning then asks for a margin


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
    needs: Indexes  # of each positive, or -1: a threshold is to keep one positive for nearly every need


def fit_filters(
    examples: Sequence[tuple[Bytes, Mask, Mask, Shapes, Angles]],
    resolution_m: float,
    settings: Settings | None = None,
    labels: Mapping[str, PartLabels] | None = None,
) -> dict[str, Features]:
    """A filter for each level, by its name. A level with too few cases of either kind gets the handcrafted one."""
    settings = settings or Settings()
    loose = settings.model_copy(update={"looseness": settings.looseness + _LOOSER})
    widths = {level.LEVEL: len(level.FEATURES) for level in LEVELS}
    cases: dict[str, list[_Cases]] = {name: [] for name in widths}
    for name, (features, is_roof) in (labels or {}).items():
        if (len(is_roof), widths.get(name)) != features.shape:
            raise LabelError(
                f"{len(is_roof)} labels of {name!r} came with features of shape {features.shape}. "
                f"The levels and their numbers of features are {widths}."
            )
        cases[name].append(_Cases(features, np.asarray(is_roof, np.bool_), np.arange(np.count_nonzero(is_roof))))
    for window in _windows([Example(*example) for example in examples]):
        for name, found in _cases(group(window.pixels, window.valid, resolution_m, window.angles, loose), window):
            cases[name].append(found)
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
    window = np.s_[top : top + _WINDOW_PX, left : left + _WINDOW_PX]
    pixels, valid, known = example.pixels[window], example.valid[window], example.known[window]
    frame = shapely.box(left, top, left + known.shape[1], top + known.shape[0])
    inside = shapely.intersection(mended(example.outlines[shapely.STRtree(example.outlines).query(frame)]), frame)
    outlines = shapely.transform(inside[shapely.area(inside) > 0], lambda xy: xy - (left, top))
    return Example(pixels, valid, known, outlines, example.angles)


def _cases(grouping: Grouping, window: Example) -> Iterator[tuple[str, _Cases]]:
    """A threshold is to keep the parts of each roof's best candidate, and at the top any one of the roof's matches."""
    candidate, roof = matches(grouping.parallelograms.corners, window.outlines, window.known.shape)
    best = candidate[best_of_each(roof, grouping.scores[candidate], 1)]
    ancestry = [parts_of(grouping, number) for number in best]
    for level, sifting in grouping.siftings.items():
        if isinstance(sifting.parts, Parallelograms):
            positives, needs = matches(sifting.parts.corners, window.outlines, window.known.shape)
        else:
            needed = np.flatnonzero(sifting.passed)[[row for parts in ancestry for row in parts[level]]]
            along = np.flatnonzero(lie_along(sifting.parts, window.outlines, grouping.edges.resolution_m))
            positives = np.union1d(along, needed)
            needs = np.where(np.isin(positives, needed), positives, -1)
        rows = np.concatenate([positives, _negatives(sifting.parts, positives, window.known)])
        yield level, _Cases(sifting.parts.features[rows], np.arange(len(rows)) < len(positives), needs)


def _negatives(parts: Parts, positives: Indexes, known: Mask) -> Indexes:
    probes = np.concatenate([parts.points, parts.points.mean(axis=1, keepdims=True)], axis=1)
    col, row = np.clip(probes, 0, np.array(known.shape[::-1]) - 1).astype(np.int64).T
    others = np.setdiff1d(np.flatnonzero(known[row, col].all(axis=0)), positives)
    return np.random.default_rng(0).permutation(others)[:_NEGATIVES]


def _fitted(level: str, cases: list[_Cases]) -> Features:
    needs = sum(len(np.unique(some.needs[some.needs >= 0])) for some in cases)
    if min(needs, sum(np.count_nonzero(~some.is_roof) for some in cases)) < _LEAST_OF_A_KIND:
        return HANDCRAFTED_FILTERS[level].copy()
    features = np.concatenate([some.features for some in cases], dtype=np.float64)
    is_roof = np.concatenate([some.is_roof for some in cases])
    # Each need counts once, or large roofs, which have many matches, would teach the filter to pass only large ones.
    shares = np.concatenate(
        [np.where(some.needs < 0, _UNNEEDED_SAY, 1 / np.bincount(some.needs + 1)[some.needs + 1]) for some in cases]
    )
    say = np.full(len(features), shares.sum() / np.count_nonzero(~is_roof))
    say[is_roof] = shares
    scale = np.maximum(features.std(axis=0), 0.02)
    logistic = LogisticRegression(solver="newton-cholesky")
    weights = logistic.fit((features - features.mean(axis=0)) / scale, is_roof, say).coef_[0] / scale

    best = np.concatenate([_best_for_each_need(some, some.features[some.is_roof] @ weights) for some in cases])
    # The fewer the cases, the less they say about new ground.
    threshold = np.quantile(best, _MISSED) - _SLACK * (level == Parallelograms.LEVEL) - 2 / np.sqrt(needs)
    return np.append(weights, -threshold).astype(np.float32)


def _best_for_each_need(cases: _Cases, scores: Floats) -> Floats:
    best = np.full(cases.needs.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, cases.needs[cases.needs >= 0], scores[cases.needs >= 0])
    return np.asarray(best[np.isfinite(best)])
