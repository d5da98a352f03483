"""The flat ground, as a painted picture."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.world.chance import Colour, noise, ramp
from overflight.scenes.world.grid import Grid

_STRAW = (168, 151, 112)
_SUBPIXEL_BITS = 4


class Ground:
    """Colours, each laid with a `wildness`: 0 for paving, which only stains, to 1 for rough grass with dry patches."""

    def __init__(self, grid: Grid, colour: Colour, wildness: float = 0) -> None:
        self.grid = grid
        self._paint = np.full((grid.size_px, grid.size_px, 4), _ink(colour, wildness), np.uint8)

    def fill(self, area: shapely.Geometry, colour: Colour, wildness: float = 0) -> None:
        rings = self._paths(shapely.get_rings(shapely.get_parts(area)))
        if rings:
            cv2.fillPoly(self._paint, rings, _ink(colour, wildness), cv2.LINE_AA, _SUBPIXEL_BITS)

    def trace(self, lines: shapely.Geometry, colour: Colour) -> None:
        """Draw the thinnest lines that the image can show."""
        paths = self._paths(shapely.get_parts(lines))
        cv2.polylines(self._paint, paths, False, _ink(colour, 0), 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def wash(self, opacity: NDArray[np.float32], colour: Colour, wildness: float = 0) -> None:
        """Lay a colour over everything, as thickly as the (rows, cols) `opacity` says."""
        coat = np.tile(np.array(_ink(colour, wildness), np.uint8), (*opacity.shape, 1))
        self._paint[:] = cv2.blendLinear(coat, self._paint, opacity, 1 - opacity)

    def distance_m(self, lines: shapely.Geometry) -> NDArray[np.float32]:
        """How far each pixel is from the part of the lines that is in the image."""
        clear = np.ones(self._paint.shape[:2], np.uint8)
        cv2.polylines(clear, self._paths(shapely.get_parts(lines)), False, 0, 1, cv2.LINE_8, _SUBPIXEL_BITS)
        distance_px = np.minimum(cv2.distanceTransform(clear, cv2.DIST_L2, cv2.DIST_MASK_5), 1e4)
        return np.asarray(distance_px * self.grid.resolution_m, np.float32)

    def weathered(self, rng: np.random.Generator) -> NDArray[np.float32]:
        """(rows, cols, 3) colours, with stains, tufts and dry patches."""
        wildness = self._paint[..., 3] / np.float32(255)
        dryness = ramp(noise(rng, self.grid, 14, 0.4, 0.8), -0.4, 2.4) * wildness * 0.8
        stains, tufts = noise(rng, self.grid, 20, 0.3, 0.85), noise(rng, self.grid, 1.6, 0.15, 1)
        gain = 1 + stains * (0.034 + 0.02 * wildness) + tufts * (0.012 + 0.085 * np.sqrt(wildness))
        bands = [(self._paint[..., band] * (1 - dryness) + straw * dryness) * gain for band, straw in enumerate(_STRAW)]
        return np.stack(bands, axis=-1, dtype=np.float32)

    def _paths(self, lines: NDArray[np.object_]) -> list[NDArray[np.int32]]:
        paths = (self.grid.to_pixels(shapely.get_coordinates(line)) for line in lines)
        return [np.rint(path * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths if len(path)]


def _ink(colour: Colour, wildness: float) -> tuple[float, ...]:
    return (*(min(band, 255) for band in colour), 255 * wildness)
