"""Tokens and verdicts as pictures."""

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.evaluation.overlay import COLOURS, Picture, in_colour
from overflight.operators.tokens import Colour, Grey, Hypothesis, Labeling, Mask, Parallelograms, Probability, Token

VERDICTS = "Hits are cyan, misses yellow and false alarms pink."
_VERDICT_COLOURS = np.array([(0, 0, 0), COLOURS["miss"], COLOURS["false alarm"], COLOURS["hit"]], np.uint8)


def _over(image: NDArray[np.uint8], colours: Picture, where: NDArray[np.bool_]) -> Picture:
    return np.where(where[..., None], in_colour(image) // 3 + colours // 3 * 2, in_colour(image)).astype(np.uint8)


def _found(hypothesis: Hypothesis) -> NDArray[np.bool_]:
    if isinstance(hypothesis, Parallelograms):
        return hypothesis.picked.ids > 0
    return (hypothesis.pixels if isinstance(hypothesis, Mask) else hypothesis.ids) > 0


def of_token(token: Token, image: Colour) -> Picture:
    if isinstance(token, Colour | Grey | Probability):
        return in_colour(token.inside if isinstance(token, Probability) else token.pixels)
    if isinstance(token, Parallelograms):
        sides = list(np.rint(token.offer.corners - 0.5).astype(np.int32))
        return np.asarray(cv2.polylines(in_colour(image.pixels), sides, True, COLOURS["hit"]), np.uint8)
    if isinstance(token, Labeling):
        palette = np.random.default_rng(0).integers(60, 256, (token.count + 1, 3), np.uint8)
        return _over(image.pixels, palette[token.ids], _found(token))
    return of_mask(_found(token), image)


def of_mask(mask: NDArray[np.bool_], image: Colour) -> Picture:
    return _over(image.pixels, np.full(3, 255, np.uint8), mask)


def of_verdicts(hypothesis: Hypothesis, yes: NDArray[np.bool_], image: Colour) -> Picture:
    found = _found(hypothesis)
    return _over(image.pixels, _VERDICT_COLOURS[2 * found + yes], found | yes)
