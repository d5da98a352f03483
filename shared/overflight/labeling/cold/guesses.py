"""What a cold start hands on, and the planes from which it describes colour and texture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch

Planes = NDArray[np.float32]  # rows, columns, planes

LIGHT, GREEN, WARM, ROUGH, INFRARED = range(5)


class Guesses(NamedTuple):
    outlines: Shapes  # in the window's pixels
    features: NDArray[np.float64]  # the first is the log odds of being right, before any answer


def looks(patch: Patch) -> Planes:
    """`LIGHT` to `INFRARED`, each of which varies by about 1 in a scene. Absent bands give planes of zeros."""
    pixels = patch.pixels.astype(np.float32)
    if patch.valid.any():
        pixels[~patch.valid] = pixels[patch.valid].mean(axis=0)
    red, green, blue = (pixels[..., band if pixels.shape[2] >= 3 else 0] for band in range(3))
    infrared = pixels[..., 3] if pixels.shape[2] > 3 else red
    light = (red + green + blue) / 3
    rough = cv2.GaussianBlur(np.abs(light - cv2.GaussianBlur(light, (0, 0), 1.5)), (0, 0), 1.5)
    planes = light / 50, (2 * green - red - blue) / 20, (red - blue) / 25, 2 * np.log(rough + 1)
    return np.dstack([*planes, 5 * (infrared - red) / (infrared + red + 1)]).astype(np.float32)
