"""The levels of the hierarchy, as columns. Indexes point at the kept parts of lower levels, and -1 at none."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from overflight.roofs.plane import Features, Floats, Indexes, Mask


@dataclass(frozen=True, eq=False)
class Parts:
    LEVEL: ClassVar[str]
    FEATURES: ClassVar[tuple[str, ...]]
    STROKES: ClassVar[tuple[tuple[int, int], ...]]  # which points are joined when the part is drawn

    points: Floats  # (n, k, 2)
    features: Features  # (n, len(FEATURES))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Indexes | Mask) -> Self:
        return replace(self, **{column.name: getattr(self, column.name)[rows] for column in fields(self)})

    @property
    def strokes(self) -> Floats:
        """(n, strokes, 2, 2)"""
        return self.points[:, np.array(self.STROKES)]


@dataclass(frozen=True, eq=False)
class Lines(Parts):
    LEVEL = "lines"
    FEATURES = ("length", "support", "straightness", "contrast", "foliage", "clutter", "brightness")
    STROKES = ((0, 1),)

    @property
    def run(self) -> Floats:
        return self.points[:, 1] - self.points[:, 0]


@dataclass(frozen=True, eq=False)
class Junctions(Parts):
    """The points are the far end of the first line, the vertex, and the far end of the second. A T's stem is second."""

    LEVEL = "junctions"
    FEATURES = ("weaker_line", "stronger_line", "gap", "skew", "is_t", "foliage", "mottle")
    STROKES = ((1, 0), (1, 2))

    lines: Indexes  # (n, 2)
    is_t: Mask

    @property
    def vertex(self) -> Floats:
        return self.points[:, 1]


@dataclass(frozen=True, eq=False)
class Pairs(Parts):
    """Two parallel rails, from point 0 to 1 and from 3 to 2. One may be inferred, and have no line."""

    LEVEL = "pairs"
    FEATURES = ("weaker_rail", "stronger_rail", "length", "width", "is_inferred", "foliage", "mottle", "contrast")
    STROKES = ((0, 1), (3, 2))

    lines: Indexes  # (n, 2)
    junction: Indexes


@dataclass(frozen=True, eq=False)
class Us(Parts):
    """A pair's rails from their middles (points 0 and 3) to a base across them (points 1 and 2)."""

    LEVEL = "us"
    FEATURES = ("base", "weaker_arm", "stronger_arm", "overrun", "junctions", "width", "pair")
    STROKES = ((0, 1), (1, 2), (2, 3))

    pair: Indexes
    junctions: Indexes  # (n, 2), at the base's ends
    depth_px: Floats  # from the rails' middles to the base, negative if that lies backwards
    arms: Floats  # (n, 2): each arm's support


@dataclass(frozen=True, eq=False)
class Parallelograms(Parts):
    """Corners run clockwise on the screen. Those of a roof that the image's edge cuts may lie outside the image."""

    LEVEL = "parallelograms"
    FEATURES = (
        "support",
        "weakest_side",
        "overrun",
        "junctions",
        "size",
        "smallness",
        "elongation",
        "foliage",
        "mottle",
        "shading",
        "clutter",
        "darkness",
        "contrast",
        "weakest_contrast",
        "unseen",
    )
    STROKES = ((0, 1), (1, 2), (2, 3), (3, 0))

    us: Indexes  # (n, 2)

    @property
    def corners(self) -> Floats:
        return self.points


LEVELS: tuple[type[Parts], ...] = (Lines, Junctions, Pairs, Us, Parallelograms)
