"""Telling the black or white that pads an image from a shadow or a roof of the same colour.

A patch of the colour is padding if it is large, or lies along the image's edge, or fills a corner.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.bands import WHITE
from overflight.imagery.tiles import Shape, Window, whole
from overflight.imagery.windows import Raw

Flags = NDArray[np.bool_]

CORNER_PX = 8
_BLACK_PX, _BLACK_AT_EDGE_PX = 128, 32  # nothing that is mapped is pure black, so little is lost by a wrong guess
_WHITE_M, _WHITE_PX = 200, 2048  # a roof in glare is pure white
_FRINGE_PX, _FRINGE_LEVELS = 16, 24  # JPEG's noise fills a block of 16 pixels
_LOSSY_LEVELS = 1
_PADDING = 2


@dataclass(frozen=True)
class Collar:
    """Of one colour, in an image that is divided into `shape` pixels, which `read` gives."""

    colour: int
    is_lossy: bool
    read: Callable[[Window], Raw]
    shape: Shape
    resolution_m: float
    enlargement: float | None  # of the image's own pixels, if it is resampled

    def coloured(self, raw: Raw) -> Flags:
        return _near(raw.values, self.colour, _LOSSY_LEVELS * self.is_lossy) & raw.valid

    def within(self, window: Window, raw: Raw) -> Flags | None:
        """None if the window holds none of it. A patch is judged whole, so every window gives the same answer."""
        if not (seeds := self._seeds(raw)):
            return None
        plane = self.coloured(raw).view(np.uint8)
        filled = np.zeros(np.add(plane.shape, 2), np.uint8)  # as OpenCV wants it: with a rim
        for row, col in seeds:
            if not filled[row + 1, col + 1]:
                box = _flooded(plane, filled, row, col).moved(window.top, window.left)
                if self._is_padding(box, window, (row + window.top, col + window.left)):
                    cv2.floodFill(plane, None, (col, row), (_PADDING,), flags=8)
        padding = plane == _PADDING
        return self._with_fringe(padding, raw) if padding.any() else None

    @property
    def _least_px(self) -> tuple[float, float]:
        """The extent from which a patch is padding: anywhere, and at the image's edge."""
        if self.colour == WHITE:
            return min(_WHITE_M / self.resolution_m, _WHITE_PX), min(self.shape) / 4
        return _BLACK_PX, _BLACK_AT_EDGE_PX

    def _seeds(self, raw: Raw) -> list[tuple[int, int]]:
        """Padding must reach the window's rim or cross one of a few lines, so clean ground is hardly looked at."""
        step = max(int(self._least_px[0]), 1)
        rows, cols = (np.append(np.arange(0, side, step), side - 1) for side in raw.valid.shape)
        on_rows = np.nonzero(self.coloured(Raw(raw.values[rows], raw.valid[rows])))
        on_cols = np.nonzero(self.coloured(Raw(raw.values[:, cols], raw.valid[:, cols])))
        down, across = np.append(rows[on_rows[0]], on_cols[0]), np.append(on_rows[1], cols[on_cols[1]])
        return list(zip(down.tolist(), across.tolist(), strict=True))

    def _is_padding(self, box: Window, seen: Window, seed: tuple[int, int]) -> bool:
        """For a patch that fills `box` of what was `seen`. It is followed outside until the answer is sure."""
        (anywhere_px, at_edge_px), image = self._least_px, whole(self.shape)
        while True:
            edges = (box.top == 0 or box.bottom == image.bottom) + (box.left == 0 or box.right == image.right)
            if max(box.shape) >= min((anywhere_px, at_edge_px, CORNER_PX)[: edges + 1]):
                return True
            if not any(side == limit != edge for side, limit, edge in zip(box, seen, image, strict=True)):
                return False
            seen = box.grown(max(*box.shape, 16) // 2).clipped(image)
            plane, row, col = self.coloured(self.read(seen)).view(np.uint8), seed[0] - seen.top, seed[1] - seen.left
            if not plane[row, col]:  # resampling rounded it otherwise this time
                return False
            box = _flooded(plane, None, row, col).moved(seen.top, seen.left)

    def _with_fringe(self, padding: Flags, raw: Raw) -> Flags:
        """With the pixels that compression or resampling mixed from padding and ground."""
        mixed_px = 0 if self.enlargement is None else math.ceil(2 * max(self.enlargement, 1))
        if self.is_lossy:
            noisy = _grown(padding, math.ceil(_FRINGE_PX * (self.enlargement or 1)))
            padding = ~_grown(~_grown(noisy & _near(raw.values, self.colour, _FRINGE_LEVELS), 2), 2)
            mixed_px = max(mixed_px, 1)
        return _grown(padding, mixed_px)


def _flooded(plane: NDArray[np.uint8], filled: NDArray[np.uint8] | None, row: int, col: int) -> Window:
    """The box of the patch that holds a pixel, which is noted in `filled`."""
    left, top, cols, rows = cv2.floodFill(plane, filled, (col, row), (1,), flags=8 | cv2.FLOODFILL_MASK_ONLY)[3]
    return Window(top, left, top + rows, left + cols)


def _near(values: NDArray[Any], colour: int, levels: int) -> Flags:
    """In every band."""
    if values.dtype == np.uint8 and (bands := values.shape[2]) <= 4:
        return np.asarray(cv2.inRange(values, (colour - levels,) * bands, (colour + levels,) * bands) > 0)
    return np.asarray(((values >= colour - levels) & (values <= colour + levels)).all(axis=2))


def _grown(flags: Flags, by_px: int) -> Flags:
    return np.asarray(cv2.dilate(flags.view(np.uint8), np.ones((2 * by_px + 1,) * 2, np.uint8))).view(bool)
