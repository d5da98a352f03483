"""Rectangles of pixels, and the cutting of an image into tiles with halos."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int]

# Windows start on multiples of this, so that a strided operator meets the same pixels in every tiling.
ALIGN_PX = 16


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, ends excluded."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> Shape:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def slices(self) -> tuple[slice, slice]:
        rows, cols = self.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + cols)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """As shapely orders them: least x, least y, greatest x, greatest y."""
        return self.left, self.top, self.right, self.bottom

    def grown(self, by_px: int) -> "Window":
        return Window(self.top - by_px, self.left - by_px, self.bottom + by_px, self.right + by_px)

    def moved(self, down_px: int, across_px: int) -> "Window":
        return Window(self.top + down_px, self.left + across_px, self.bottom + down_px, self.right + across_px)

    def clipped(self, to: "Window") -> "Window":
        return Window(
            max(self.top, to.top), max(self.left, to.left), min(self.bottom, to.bottom), min(self.right, to.right)
        )

    def within(self, outer: "Window") -> "Window":
        """The part of this window that lies in `outer`, counted from the corner of `outer`."""
        top, left, bottom, right = self.clipped(outer)
        return Window(top - outer.top, left - outer.left, bottom - outer.top, right - outer.left)

    def holds(self, xy: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For points of shape (n, 2). A point on a seam belongs to exactly one side."""
        return np.asarray(((xy >= (self.left, self.top)) & (xy < (self.right, self.bottom))).all(axis=1))


def whole(shape: tuple[int, ...]) -> Window:
    return Window(0, 0, shape[0], shape[1])


class Tile(NamedTuple):
    core: Window  # the pixels that this tile answers for
    window: Window  # the core and its halo, as far as the image goes

    def __str__(self) -> str:
        return f"rows {self.core.top}-{self.core.bottom}, columns {self.core.left}-{self.core.right}"


@dataclass(frozen=True)
class Tiling:
    """Tiles of nearly equal size whose cores cover an image once, numbered row by row."""

    shape: Shape
    size_px: int
    halo_px: int = 0
    align_px: int = ALIGN_PX

    def _aligned(self, length_px: float) -> int:
        return math.ceil(length_px / self.align_px) * self.align_px

    @property
    def step(self) -> Shape:
        rows, cols = (self._aligned(length / math.ceil(length / self.size_px)) for length in self.shape)
        return rows, cols

    @property
    def across(self) -> int:
        return math.ceil(self.shape[1] / self.step[1])

    def __len__(self) -> int:
        return math.ceil(self.shape[0] / self.step[0]) * self.across

    def __getitem__(self, index: int) -> Tile:
        (row, col), (rows, cols), image = divmod(index, self.across), self.step, whole(self.shape)
        core = Window(row * rows, col * cols, (row + 1) * rows, (col + 1) * cols).clipped(image)
        return Tile(core, core.grown(self._aligned(self.halo_px)).clipped(image))

    def __iter__(self) -> Iterator[Tile]:
        return (self[index] for index in range(len(self)))

    def owners(self, xy: NDArray[np.float64]) -> NDArray[np.intp]:
        """The tile that holds each point, or the nearest one."""
        cols, rows = (np.clip(xy, 0, np.array(self.shape[::-1]) - 1) // self.step[::-1]).astype(np.intp).T
        return np.asarray(rows * self.across + cols)

    def between(self, corners: NDArray[np.float64]) -> list[int]:
        """The tiles from the one that holds the first corner to the one that holds the second."""
        (top, left), (bottom, right) = (divmod(index, self.across) for index in self.owners(corners).tolist())
        return [row * self.across + col for row in range(top, bottom + 1) for col in range(left, right + 1)]
