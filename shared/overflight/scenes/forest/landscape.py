"""The lie of the land: where it is open, and where the track and the stream run."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.world.chance import noise
from overflight.scenes.world.frame import Frame
from overflight.scenes.world.grid import Grid

# Trees this far outside the image still lean into it, or throw their shadows into it.
_MARGIN_M = 20


@dataclass(frozen=True)
class Landscape:
    """`openness` is a coarse map on `grid`, which reaches past the image. It is positive in the glades."""

    grid: Grid
    openness: NDArray[np.float32]
    track: shapely.LineString
    stream: shapely.LineString

    def sample(self, field: NDArray[np.float32], xy: NDArray[np.float64]) -> NDArray[np.float32]:
        """Read a map on this grid at (n, 2) places."""
        col, row = np.rint(self.grid.to_pixels(xy)).clip(0, self.grid.size_px - 1).astype(int).T
        return np.asarray(field[row, col])

    def scatter(self, rng: np.random.Generator, per_m2: float, clearance_m: float) -> NDArray[np.float64]:
        """(n, 2) random places that keep clear of the track and the stream."""
        half_m = self.grid.half_m
        xy = rng.uniform(-half_m, half_m, (int(per_m2 * (2 * half_m) ** 2), 2))
        ways = self.track.buffer(clearance_m).union(self.stream.buffer(clearance_m))
        return np.asarray(xy[~shapely.contains_xy(ways, xy)])


def draw_landscape(rng: np.random.Generator, image: Grid, margin_m: int = _MARGIN_M) -> Landscape:
    grid = Grid(round(2 * (image.half_m + margin_m)), 1.0)
    openness = noise(rng, grid, 48, 6, 0.55)
    # The glades' share is set within the image, so that even a small one has trees.
    openness -= np.quantile(openness[margin_m:-margin_m, margin_m:-margin_m], rng.uniform(0.72, 0.85))
    return Landscape(grid, openness, _winding(rng, grid, (170, 75), 0.05), _winding(rng, grid, (140, 47, 21), 0.07))


def _winding(rng: np.random.Generator, grid: Grid, wavelengths_m: tuple[float, ...], sway: float) -> shapely.LineString:
    along_m = np.arange(-1.5 * grid.half_m, 1.5 * grid.half_m, 1.5)
    across_m = sum(sway * length * np.sin(2 * np.pi * along_m / length + rng.uniform(0, 7)) for length in wavelengths_m)
    frame = Frame(0j, np.exp(1j * rng.uniform(0, 2 * np.pi))).at(1j * rng.uniform(0.1, 0.6) * grid.half_m)
    return frame.place(shapely.linestrings(along_m, across_m))
