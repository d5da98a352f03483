"""f(s): what a policy sees of a token, in one cell of ground.

Every token parts the cell in two: a hypothesis into its objects and the rest, a single plane into its bright and
dark halves. Each part is described by the texture and the colours of the image there.
"""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.control.paths import Tokens
from overflight.control.scoring import ones_in_both
from overflight.imagery.tiles import Window
from overflight.operators.contract import Recipe
from overflight.operators.patterns import PATTERNS, local_binary_patterns
from overflight.operators.tokens import Bits, Colour, Grey, Mask, Plane, Probability, packed

Observations = NDArray[np.float32]

TEXTURE = slice(0, 2 * PATTERNS)  # the columns that the paper used
_PLANES = 5  # whose means and spreads are taken: three bands, the token's own plane, and the image's edges


class Observer:
    def __init__(self, tokens: Tokens, cell: Window) -> None:
        self.tokens, self.cell = tokens, cell
        self.valid = np.ascontiguousarray(tokens.context.valid[cell.slices])
        self._seen: dict[Recipe, tuple[Observations, Bits]] = {}

    def state(self, after: Recipe) -> Observations:
        return self._look(after)[0]

    def agreement(self, states: Sequence[Recipe]) -> Observations:
        """For each state, the IoU of its part with that of the first, and its mean IoU with all."""
        parts = [self._look(after)[1] for after in states]
        common = np.array([[ones_in_both(one, other) for other in parts] for one in parts]) + 1
        iou = common / (common.diagonal() + common.diagonal()[:, None] - common)
        return np.column_stack([iou[0], iou.mean(axis=1)]).astype(np.float32)

    def part(self, after: Recipe) -> NDArray[np.bool_]:
        token, (rows, cols) = self.tokens.after(after), self.cell.slices
        if isinstance(token, Colour | Grey | Probability):
            return self._plane(after) > 127
        return Mask(token.bits[rows], token.evidence).pixels[:, cols] > 0  # only the cell's rows are unpacked

    @cached_property
    def bands(self) -> list[Plane]:
        """The image's first, second and last."""
        pixels = self.tokens.image.pixels[self.cell.slices]
        return [np.ascontiguousarray(pixels[..., band % pixels.shape[2]]) for band in (0, 1, -1)]

    @cached_property
    def _patterns_and_edges(self) -> tuple[Plane, Plane]:
        grey = self._plane(())
        edges = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return local_binary_patterns(grey), np.asarray(edges, np.uint8)

    def _plane(self, after: Recipe) -> Plane:
        token, cell = self.tokens.after(after), self.cell.slices
        if isinstance(token, Colour | Grey):
            return _grey(token.pixels[cell])
        return (token if isinstance(token, Probability) else token.evidence).inside[cell]

    def _look(self, after: Recipe) -> tuple[Observations, Bits]:
        if after not in self._seen:
            part, (patterns, edges) = self.part(after), self._patterns_and_edges
            planes = np.asarray(cv2.merge([*self.bands, self._plane(after), edges]), np.uint8)
            self._seen[after] = _describe(part, self.valid, patterns, planes), packed(part & self.valid).ravel()
        return self._seen[after]


def _grey(pixels: NDArray[np.uint8]) -> Plane:
    bands = np.atleast_3d(pixels).shape[2]
    return np.asarray(cv2.transform(pixels, np.full((1, bands), 1 / bands)), np.uint8).reshape(pixels.shape[:2])


@numba.njit(cache=True, nogil=True)
def _describe(
    part: NDArray[np.bool_], valid: NDArray[np.bool_], patterns: Plane, planes: NDArray[np.uint8]
) -> Observations:
    """For each side its patterns' shares, then each plane's mean and spread; the part's share, rim and rim's edges."""
    textures, sums, squares = (
        np.zeros((2, PATTERNS)),
        np.zeros((2, _PLANES), np.int64),
        np.zeros((2, _PLANES), np.int64),
    )
    rim, on_rim = 0, 0
    for row in range(part.shape[0]):
        for col in range(part.shape[1]):
            if valid[row, col]:
                side = 1 if part[row, col] else 0
                textures[side, patterns[row, col]] += 1
                for plane in range(_PLANES):
                    value = np.int64(planes[row, col, plane])
                    sums[side, plane] += value
                    squares[side, plane] += value * value
                if part[row, col] != part[max(row - 1, 0), col] or part[row, col] != part[row, max(col - 1, 0)]:
                    rim += 1
                    on_rim += int(planes[row, col, _PLANES - 1])
    features, counts = np.zeros(2 * PATTERNS + 4 * _PLANES + 3, np.float32), textures.sum(axis=1)
    for half in range(2):
        count = max(counts[half], 1.0)
        for code in range(PATTERNS):
            features[half * PATTERNS + code] = textures[half, code] / count
        for k in range(_PLANES):
            mean, at = sums[half, k] / count, 2 * (PATTERNS + half * _PLANES + k)
            features[at], features[at + 1] = mean / 255, np.sqrt(max(squares[half, k] / count - mean * mean, 0.0)) / 255
    total = max(counts[0] + counts[1], 1.0)
    features[-3], features[-2], features[-1] = counts[1] / total, rim / total, on_rim / max(rim, 1) / 255
    return features
