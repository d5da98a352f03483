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

# The mean and the standard deviation of each feature, over the parts that lie along the roofs of rendered towns.
_TYPICAL = {
    Lines.LEVEL: ((1.72, 0.68, -0.33, 0.39, 0.01, -1.48, 1.96), (0.63, 0.12, 0.11, 0.45, 0.05, 0.87, 0.59)),
    Junctions.LEVEL: ((2.29, 3.49, 1.26, 0.1, 0.36, 0.0, -0.68), (0.99, 0.89, 0.94, 0.09, 0.48, 0.04, 0.59)),
    Us.LEVEL: ((0.55, 0.4, 0.65, 0.26, 1.67, 2.05, 1.82), (0.17, 0.21, 0.14, 0.2, 0.53, 0.43, 0.98)),
}
_MARGIN = 0.25  # by which a labelled part is to pass or fail
# Of one label, against leaving the scores of typical parts as they are. A lost part can cost a roof, while a wrong
# one only makes work for the next level.
_SAY_OF_ROOF, _SAY_OF_WRONG = 20.0, 2.0
_GUARD = 10.0  # of the clearance, against all the labels
_CLEARANCE = 2.0  # standard deviations by which the typical parts of roofs must still pass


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
    """Least squares, of the change in a typical part's score and of what each label lacks of its margin.

    A wrong part that looks just like a roof's goes on passing, since real roofs would fail with it.
    """
    from scipy.optimize import minimize  # detection never gets here, and is spared the import

    signs = np.where(is_roof, 1.0, -1.0)
    pulls = signs[:, None] * np.column_stack([(features - mean) / spread, np.ones(len(features))])
    lacks = _MARGIN - signs * (features @ weights[:-1] + weights[-1])

    standard = np.append(weights[:-1] * spread, weights[:-1] @ mean + weights[-1])
    says = np.where(is_roof, _SAY_OF_ROOF, _SAY_OF_WRONG)

    def deviation(slopes: Floats) -> float:
        return float(np.sqrt(slopes @ slopes + _MARGIN**2))  # which stays smooth where all slopes are 0

    clearance, guard = min(_CLEARANCE, standard[-1] / deviation(standard[:-1])), _GUARD * says.sum()

    def loss(change: Floats) -> tuple[float, Floats]:
        left, new = np.maximum(lacks - pulls @ change, 0), standard + change
        excess = max(clearance * deviation(new[:-1]) - new[-1], 0)
        rise = np.append(clearance * new[:-1] / deviation(new[:-1]), -1)
        total = change @ change + says @ left**2 + guard * excess**2
        return float(total), 2 * (change - (says * left) @ pulls + guard * excess * rise)

    change = minimize(loss, np.zeros(len(weights)), jac=True, method="L-BFGS-B").x
    slopes = change[:-1] / spread
    return np.asarray(weights + np.append(slopes, change[-1] - slopes @ mean), np.float32)
