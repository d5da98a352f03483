"""Random choices, colours and textures."""

import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.scenes.world.grid import Grid

T = TypeVar("T")
Colour = tuple[float, float, float]


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def scaled(colour: Colour, gain: float) -> Colour:
    return colour[0] * gain, colour[1] * gain, colour[2] * gain


def varied(rng: np.random.Generator, colour: Colour, spread: float = 0.06) -> Colour:
    """A colour like this one, `spread` being the deviation of its brightness; its warmth moves less."""
    gain, warmth = rng.normal(1, spread), rng.normal(0, spread / 4.5)
    return colour[0] * (gain + warmth), colour[1] * gain, colour[2] * (gain - warmth)


def noise(
    rng: np.random.Generator, grid: Grid, coarsest_m: float, finest_m: float, persistence: float = 0.7
) -> NDArray[np.float32]:
    """Fractal noise of mean 0 and deviation near 1, each octave `persistence` times as strong as the coarser one."""
    finest_m = min(max(finest_m, grid.resolution_m), coarsest_m)
    field = np.zeros((1, 1), np.float32)
    power = 0.0
    for octave, cell_m in enumerate(np.geomspace(coarsest_m, finest_m, 1 + round(math.log2(coarsest_m / finest_m)))):
        cells = math.ceil(2 * grid.half_m / cell_m) + 1
        field = _enlarged(field, cells) + persistence**octave * rng.standard_normal((cells, cells), np.float32)
        power += 0.8 * persistence ** (2 * octave)
    return _enlarged(field / math.sqrt(power), grid.size_px)


def ramp(field: NDArray[np.float32], start: float, end: float) -> NDArray[np.float32]:
    """0 up to `start`, 1 from `end` on, and linear between."""
    return np.asarray(np.clip((field - start) / (end - start), 0, 1), np.float32)


def _enlarged(field: NDArray[np.float32], size_px: int) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(field, (size_px, size_px), interpolation=cv2.INTER_CUBIC), np.float32)
