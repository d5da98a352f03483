"""A second opinion on hypotheses that are scored by pixels: the IoU that each can expect.

A few tiles give a regression of rewards only a few dozen examples, but they hold thousands of labelled pixels. From
those a logistic regression learns how likely a pixel is to be the target, given what every hypothesis says of it.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.control.observations import Observations, Observer
from overflight.control.rewards import Referee
from overflight.control.values import Values
from overflight.learning import judge
from overflight.operators.contract import Arrays, Recipe

TAUGHT_PIXELS = 50_000  # from all tiles together
_STRIDE_PX = 2


def _colours(observer: Observer) -> NDArray[np.float32]:
    """Brightness, two contrasts of colour and roughness, each at three scales."""
    first, second, last = (np.log(band + np.float32(16)) for band in observer.bands)
    grey = (first + second + last) / 3
    planes = cv2.merge([grey, second - first, second - last, abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5))])
    near = np.ascontiguousarray(_sampled(cv2.GaussianBlur(planes, (0, 0), 1)))
    return np.dstack([near, *(cv2.GaussianBlur(near, (0, 0), sigma_px / _STRIDE_PX) for sigma_px in (3, 8))])


def _pixels(observer: Observer, recipes: Sequence[Recipe]) -> tuple[Observations, NDArray[np.bool_]]:
    """A row for each sampled pixel: each hypothesis's verdict, then their consensus and the colours around it."""
    verdicts = np.dstack([_sampled(observer.part(recipe[:-1])) for recipe in recipes]).astype(np.float32)
    evidence = observer.tokens.hypothesis(recipes[0]).evidence.inside[observer.cell.slices]
    consensus = verdicts.mean(axis=2)
    around = [cv2.GaussianBlur(consensus, (0, 0), sigma_px / _STRIDE_PX) for sigma_px in (1.5, 4, 10)]
    valid = _sampled(observer.valid)
    return np.dstack([verdicts, *around, _sampled(evidence) / np.float32(255), _colours(observer)])[valid], valid


def _sampled(plane: NDArray[Any]) -> NDArray[Any]:
    return plane[::_STRIDE_PX, ::_STRIDE_PX]


def examples(observer: Observer, recipes: Sequence[Recipe], referee: Referee, count: int) -> Arrays:
    features, valid = _pixels(observer, recipes)
    known, yes = (_sampled(plane[observer.cell.slices])[valid] for plane in (referee.truth.known, referee.yes))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(known))[:count]
    return {"features": features[rows], "is_right": yes[rows]}


def expected_iou(learned: Arrays, observer: Observer, recipes: Sequence[Recipe]) -> Values:
    features, _ = _pixels(observer, recipes)
    belief, verdicts = judge.score(learned, features.astype(np.float64)), features[:, : len(recipes)]
    hits = (belief[:, None] * verdicts).sum(axis=0)
    return np.asarray(hits / (belief.sum() + verdicts.sum(axis=0) - hits + 1))
