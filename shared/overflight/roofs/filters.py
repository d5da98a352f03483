"""Each level's filter: a weighted sum of its features, which keeps the parts that reach 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overflight.errors import ModelError
from overflight.roofs.parts import Junctions, Lines, Pairs, Parallelograms, Parts, Us
from overflight.roofs.plane import Features

# By level: one weight for each feature, then the constant. A level that is absent keeps its handcrafted filter.
Filters = Mapping[str, NDArray[Any]]


def _by_hand(level: type[Parts], constant: float, **weights: float) -> tuple[str, Features]:
    values = np.zeros(len(level.FEATURES) + 1, np.float32)
    values[[*map(level.FEATURES.index, weights), -1]] = [*weights.values(), constant]
    return level.LEVEL, values


HANDCRAFTED_FILTERS: Filters = dict(
    [
        _by_hand(Lines, -3.5, length=1.5, support=5, foliage=-2.5),
        _by_hand(Junctions, 1, weaker_line=0.5, stronger_line=0.5, gap=-0.3, skew=-3, foliage=-2),
        _by_hand(Pairs, -3, weaker_rail=2, stronger_rail=2, length=1, foliage=-3, mottle=-1, contrast=0.5),
        _by_hand(Us, -2, base=6, weaker_arm=2, stronger_arm=1, overrun=-1, junctions=0.5),
        _by_hand(
            Parallelograms,
            -3,
            support=8,
            weakest_side=2,
            overrun=-2,
            junctions=0.2,
            size=1,
            elongation=-1,
            foliage=-3,
            mottle=-1.8,
            clutter=-0.7,
            darkness=-0.5,
            contrast=1,
            weakest_contrast=0.5,
            unseen=2,
        ),
    ]
)


def scores(parts: Parts, filters: Filters | None) -> Features:
    weights = (filters or {}).get(parts.LEVEL, HANDCRAFTED_FILTERS[parts.LEVEL])
    if weights.shape != (len(parts.FEATURES) + 1,):
        raise ModelError(
            f"The filter of {parts.LEVEL} has shape {weights.shape}, but this version's has "
            f"{len(parts.FEATURES) + 1} weights. Train the model again."
        )
    # A matrix product would round each row according to its place in the array.
    total = np.full(len(parts), weights[-1], np.float32)
    for column, weight in zip(parts.features.T, weights, strict=False):
        total += column * weight
    return total
