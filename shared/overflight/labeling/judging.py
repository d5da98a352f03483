"""The judges of a pool: one for the cold start's candidates, and one for the network's, which goes into the model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.labeling.pool import MEASURED, Pool
from overflight.labeling.verdicts import Flags, Verdicts
from overflight.learning import judge
from overflight.objects.features import NAMES
from overflight.operators.contract import Arrays
from overflight.targets import Target

Scores = NDArray[np.float32]

_MOST_EXAMPLES = 10_000
_LEEWAY = 3  # the features that are known to matter may have slopes this much steeper at the same penalty
_TRUSTED = [NAMES.index(name) for name in ("inside_mean", "core_highest")]


class Judges(NamedTuple):
    cold: Arrays  # sees all features
    network: Arrays  # sees the `MEASURED`

    def scores(self, pool: Pool) -> Scores:
        scores = np.empty(len(pool), np.float32)
        cold, network = ({name: array.astype(np.float32) for name, array in own.items()} for own in self)
        for rows in pool.chunks():
            features, is_cold = pool.features[rows], pool.is_cold[rows]
            scores[rows][is_cold] = judge.score(cold, features[is_cold])
            scores[rows][~is_cold] = judge.score(network, features[~is_cold, MEASURED])
        return scores


def good_enough(target: Target) -> float:
    """The score from which a candidate is believed.

    Crowns have no sharp edge, so many a fair outline of one is called rough, and their scores run low.
    """
    return 0.2 if target.is_round else 0.4


def of_outlines(pool: Pool, said: Verdicts) -> Judges:
    """They give the chance that a candidate is right."""
    return _fitted(pool, said.is_right, said.is_wrong, said.weights)


def of_ground(pool: Pool, said: Verdicts) -> Judges:
    """They give the chance that a candidate holds some of the target, however badly it is outlined."""
    return _fitted(pool, said.is_occupied, said.is_empty, said.weights)


def _fitted(pool: Pool, is_yes: Flags, is_no: Flags, weights: NDArray[np.float32]) -> Judges:
    width = pool.features.shape[1]
    leeway = np.ones(width)
    leeway[0] = leeway[MEASURED][_TRUSTED] = _LEEWAY

    def fit(among: Flags, columns: slice, untaught: Arrays) -> Arrays:
        rows = np.flatnonzero(among & (is_yes | is_no))
        rows = np.sort(rows[np.argsort(-weights[rows], kind="stable")[:_MOST_EXAMPLES]])
        if min(weights[rows] @ is_yes[rows], weights[rows] @ is_no[rows]) < judge.FEWEST:
            return untaught
        return judge.fit(pool.features[rows, columns].astype(np.float64), is_yes[rows], weights[rows], leeway[columns])

    limit = np.full(width, 20.0)
    prior = {"slopes": np.eye(width)[0], "offset": np.zeros(1), "lowest": -limit, "highest": limit}
    return Judges(
        fit(pool.is_cold, slice(None), prior), fit(~pool.is_cold, MEASURED, judge.trusting_the_map(len(NAMES)))
    )
