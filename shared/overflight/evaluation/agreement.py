"""How far two sets of yes-or-no labels of the same candidates agree (Ali et al., section 4.1)."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_Z = 1.96


class Confusion(NamedTuple):
    """Candidates by who called them roofs, in the order of the paper's tables."""

    both: int
    first_only: int
    second_only: int
    neither: int

    @classmethod
    def of(cls, first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Self:
        return cls(*np.bincount(2 * ~first + ~second, minlength=4).tolist())

    @property
    def kappa(self) -> float | None:
        """Cohen's: the share of the agreement beyond chance that was reached. None if chance alone agrees on all."""
        return self._kappa_and_margin()[0]

    @property
    def margin(self) -> float | None:
        """Half of kappa's 95% interval in large samples (Fleiss, Cohen and Everitt, 1969)."""
        return self._kappa_and_margin()[1]

    def _kappa_and_margin(self) -> tuple[float, float] | tuple[None, None]:
        total = sum(self)
        if total in (self.both, self.neither):
            return None, None
        shares = np.reshape(self, (2, 2)) / total
        first, second = shares.sum(axis=1), shares.sum(axis=0)
        chance = first @ second
        kappa = (shares.trace() - chance) / (1 - chance)
        influence = np.eye(2) - (1 - kappa) * (second[:, None] + first)
        variance = (shares * (influence - (shares * influence).sum()) ** 2).sum() / total / (1 - chance) ** 2
        return float(kappa), float(_Z * np.sqrt(variance))
