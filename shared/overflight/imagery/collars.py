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
Boxes = NDArray[np.intp]  # (n, 4), each as a `Window`

CORNER_PX = 8
_BLACK_PX, _BLACK_AT_EDGE_PX = 128, 32  # nothing that is mapped is pure black, so little is lost by a wrong guess
_WHITE_M, _WHITE_PX = 200, 2048  # a roof in glare is pure white
_FRINGE_PX, _FRINGE_LEVELS = 16, 24  # JPEG's noise fills a block of 16 pixels
_LOSSY_LEVELS = 1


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
        coloured = self.coloured(raw)
        if not coloured.any():
            return None
        _, ids, stats, _ = cv2.connectedComponentsWithStats(coloured.view(np.uint8))
        corners = stats[:, 1::-1] + np.array(window[:2])
        boxes = np.hstack([corners, corners + stats[:, 3:1:-1]])
        is_padding, is_cut = self._is_padding(boxes), self._is_cut(boxes, window)
        is_padding[0] = is_cut[0] = False  # all that has another colour
        for number in np.flatnonzero(is_cut & ~is_padding).tolist():
            box = Window(*boxes[number].tolist())
            first = int(np.argmax(ids[box.within(window).slices][0] == number))
            is_padding[number] = self._turns_out_padding(box, (box.top, box.left + first))
        return self._with_fringe(is_padding[ids], raw) if is_padding.any() else None

    def _is_padding(self, boxes: Boxes) -> Flags:
        anywhere_px, at_edge_px = float(_BLACK_PX), float(_BLACK_AT_EDGE_PX)
        if self.colour == WHITE:
            anywhere_px, at_edge_px = min(_WHITE_M / self.resolution_m, _WHITE_PX), min(self.shape) / 4
        extent_px = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        at_edges = (boxes[:, :2] == 0) | (boxes[:, 2:] == self.shape)
        at_edge, in_corner = at_edges.any(axis=1), at_edges.all(axis=1)
        large = (extent_px >= anywhere_px) | (at_edge & (extent_px >= at_edge_px))
        return np.asarray(large | (in_corner & (extent_px >= CORNER_PX)))

    def _is_cut(self, boxes: Boxes, window: Window) -> Flags:
        """Whether a patch may go on outside the window."""
        return np.asarray(((boxes == window) & (np.array(window) != whole(self.shape))).any(axis=1))

    def _turns_out_padding(self, box: Window, seed: tuple[int, int]) -> bool:
        while True:
            around = box.grown(max(*box.shape, 16) // 2).clipped(whole(self.shape))
            plane, start = (
                self.coloured(self.read(around)).view(np.uint8),
                (seed[1] - around.left, seed[0] - around.top),
            )
            if not plane[start[::-1]]:  # resampling rounded it otherwise this time
                return False
            left, top, cols, rows = cv2.floodFill(plane, None, start, (2,), flags=8)[3]
            box = Window(top, left, top + rows, left + cols).moved(around.top, around.left)
            if (is_padding := self._is_padding(np.array([box]))[0]) or not self._is_cut(np.array([box]), around)[0]:
                return bool(is_padding)

    def _with_fringe(self, padding: Flags, raw: Raw) -> Flags:
        """With the pixels that compression or resampling mixed from padding and ground."""
        mixed_px = 0 if self.enlargement is None else math.ceil(2 * max(self.enlargement, 1))
        if self.is_lossy:
            noisy = _grown(padding, math.ceil(_FRINGE_PX * (self.enlargement or 1)))
            padding = ~_grown(~_grown(noisy & _near(raw.values, self.colour, _FRINGE_LEVELS), 2), 2)
            mixed_px = max(mixed_px, 1)
        return _grown(padding, mixed_px)


def _near(values: NDArray[Any], colour: int, levels: int) -> Flags:
    """In every band. Most windows have no such pixel, which their first band shows."""
    found = np.ones(values.shape[:2], bool)
    for band in np.moveaxis(values, 2, 0):
        found &= band == colour if not levels else band >= colour - levels if colour else band <= levels
        if not found.any():
            break
    return found


def _grown(flags: Flags, by_px: int) -> Flags:
    return np.asarray(cv2.dilate(flags.view(np.uint8), np.ones((2 * by_px + 1,) * 2, np.uint8))).view(bool)
