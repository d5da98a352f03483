"""The typed data that operators pass along. Every array covers the same window of the working grid.

Tokens are shared among the paths that follow them, so an operator never writes into the one that it is given.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.roofs.offer import Offer

Plane = NDArray[np.uint8]  # rows, columns
Bits = NDArray[np.uint64]  # rows, words: column c is bit c % 64 of word c // 64, and the bits past the last are 0


def packed(flags: NDArray[np.bool_] | Plane) -> Bits:
    rows, cols = flags.shape
    if not cols % 64:
        return np.packbits(flags.ravel(), bitorder="little").view("<u8").reshape(rows, cols // 64)
    words = np.zeros((rows, -(-cols // 64) * 8), np.uint8)
    words[:, : -(-cols // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return words.view("<u8")


class _Content(ABC):
    @property
    @abstractmethod
    def content(self) -> tuple[NDArray[Any], ...]:
        """The token's own arrays, without its evidence."""

    @cached_property
    def digest(self) -> bytes:
        digest = xxhash.xxh3_128(type(self).__name__.encode())
        for array in self.content:
            digest.update(np.ascontiguousarray(array).data)
        return digest.digest()


@dataclass(frozen=True, eq=False)
class Colour(_Content):
    """The image's own bands, perhaps corrected or smoothed."""

    pixels: NDArray[np.uint8]  # rows, columns, bands

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return (self.pixels,)


@dataclass(frozen=True, eq=False)
class Grey(_Content):
    """One measure of each pixel, which may be high or low on the target."""

    pixels: Plane

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return (self.pixels,)


@dataclass(frozen=True, eq=False)
class Probability(_Content):
    """Belief, from 0 to 255, that each pixel is inside the target. The network draws two more maps."""

    inside: Plane
    drawn_outline: Plane | None = None
    drawn_core: Plane | None = None

    def above(self, value: int) -> Bits:
        """Kept, since several operators cut one map at the same levels."""
        if value not in self._cuts:
            self._cuts[value] = packed(self.inside > value)
        return self._cuts[value]

    @cached_property
    def _cuts(self) -> dict[int, Bits]:
        return {}

    @cached_property
    def outline(self) -> Plane:
        if self.drawn_outline is not None:
            return self.drawn_outline
        return np.asarray(cv2.morphologyEx(self.inside, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), np.uint8)

    @property
    def core(self) -> Plane:
        """Rises from an object's rim to its middle, whatever its size."""
        return self.inside if self.drawn_core is None else self.drawn_core

    @cached_property
    def stacked(self) -> NDArray[np.uint8]:
        """Rows, columns, maps."""
        return np.asarray(cv2.merge([self.inside, self.outline, self.core]), np.uint8)

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return tuple(plane for plane in (self.inside, self.drawn_outline, self.drawn_core) if plane is not None)


@dataclass(frozen=True, eq=False)
class Mask(_Content):
    """Pixels that are in or out, not yet told apart as objects. They are held 64 to a word."""

    bits: Bits
    evidence: Probability  # what it was cut from; later operators and the judge look at it again

    @classmethod
    def of(cls, pixels: NDArray[np.bool_] | Plane, evidence: Probability) -> Self:
        return cls(packed(pixels), evidence)

    @property
    def pixels(self) -> Plane:
        """0 or 1. Unpacked anew each time."""
        return np.unpackbits(self.bits.view(np.uint8), axis=1, count=self.evidence.inside.shape[1], bitorder="little")

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return (self.bits,)


@dataclass(frozen=True, eq=False)
class Labeling(_Content):
    """Numbered objects."""

    ids: NDArray[np.int32]  # 0 is background
    count: int  # the highest number; some below it may be unused
    evidence: Probability

    @cached_property
    def bits(self) -> Bits:
        return packed(self.ids > 0)

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return (self.ids,)


@dataclass(frozen=True, eq=False)
class Parallelograms(_Content):
    """Roof candidates that overlap. A judge may choose among them all; as one hypothesis they are `picked` by rule."""

    offer: Offer

    @cached_property
    def picked(self) -> Labeling:
        (outlines, scores), valid = self.offer.picked(), self.offer.window_valid
        ids = burn(outlines, whole(valid.shape)) * valid
        return Labeling(ids, len(outlines), Probability(np.rint(255 * np.append(0, scores)).astype(np.uint8)[ids]))

    @property
    def evidence(self) -> Probability:
        return self.picked.evidence

    @property
    def bits(self) -> Bits:
        return self.picked.bits

    @property
    def content(self) -> tuple[NDArray[Any], ...]:
        return self.offer.corners, self.offer.grouping.scores


Hypothesis = Mask | Labeling | Parallelograms  # what can be submitted
Token = Colour | Grey | Probability | Hypothesis
