"""What people said of single lines, junctions and Us, and filters that heed it."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from overflight.files import Data
from overflight.roofs.filters import HANDCRAFTED_FILTERS, Filters
from overflight.roofs.parts import Junctions, Lines, Parts, Us
from overflight.roofs.plane import Features, Floats, Mask

LABELLED_LEVELS: dict[str, type[Parts]] = {level.LEVEL: level for level in (Lines, Junctions, Us)}

# The mean and the standard deviation of each feature, over all the parts that are made of rendered towns.
_TYPICAL = {
    Lines.LEVEL: ((1.62, 0.63, -0.34, 0.02, 0.25, -1.39, 1.91), (0.68, 0.14, 0.12, 0.71, 0.37, 0.93, 0.55)),
    Junctions.LEVEL: ((1.78, 3.16, 1.64, 0.12, 0.4, 0.26, -0.33), (1.07, 1.19, 1.06, 0.1, 0.49, 0.37, 0.65)),
    Us.LEVEL: ((0.38, 0.36, 0.62, 0.29, 1.14, 2.33, 1.34), (0.18, 0.19, 0.15, 0.2, 0.74, 0.68, 0.9)),
}
_MARGIN = 0.25  # by which a labelled part is to pass or fail
_SAY = 2.0  # of one label, against leaving the scores of all typical parts as they are


class PartLabel(Data):
    level: str
    features: tuple[Annotated[float, Field(ge=-1e4, le=1e4)], ...]
    is_roof: bool

    @model_validator(mode="after")
    def _fits_its_level(self) -> Self:
        if self.level not in LABELLED_LEVELS:
            raise ValueError(f"A part's level is one of {', '.join(LABELLED_LEVELS)}, not {self.level!r}.")
        if len(self.features) != (width := len(LABELLED_LEVELS[self.level].FEATURES)):
            raise ValueError(f"A part among the {self.level} has {width} features, not {len(self.features)}.")
        return self


def by_level(parts: Sequence[PartLabel]) -> dict[str, tuple[Features, Mask]]:
    """Features and answers. Of two labels of one part, the later counts."""
    said: dict[str, dict[tuple[float, ...], bool]] = {}
    for part in parts:
        said.setdefault(part.level, {})[part.features] = part.is_roof
    return {level: (np.array(list(own), np.float32), np.array(list(own.values()))) for level, own in said.items()}


def heeding(filters: Filters, parts: Sequence[PartLabel]) -> Filters:
    """The filters, changed as little as it takes to agree with the labels. Those that agree already change nothing."""
    changed = {
        level: _moved(filters.get(level, HANDCRAFTED_FILTERS[level]), features, is_roof, *np.array(_TYPICAL[level]))
        for level, (features, is_roof) in by_level(parts).items()
    }
    return {**filters, **changed}


def _moved(weights: Features, features: Features, is_roof: Mask, mean: Floats, spread: Floats) -> Features:
    """Least squares, of the change in a typical part's score and of what each label lacks of its margin."""
    from scipy.optimize import minimize  # detection never gets here, and is spared the import

    signs = np.where(is_roof, 1.0, -1.0)
    pulls = signs[:, None] * np.column_stack([(features - mean) / spread, np.ones(len(features))])
    lacks = _MARGIN - signs * (features @ weights[:-1] + weights[-1])

    def loss(change: Floats) -> tuple[float, Floats]:
        left = np.maximum(lacks - pulls @ change, 0)
        return float(change @ change + _SAY * left @ left), 2 * (change - _SAY * left @ pulls)

    change = minimize(loss, np.zeros(len(weights)), jac=True, method="L-BFGS-B").x
    slopes = change[:-1] / spread
    return np.asarray(weights + np.append(slopes, change[-1] - slopes @ mean), np.float32)
