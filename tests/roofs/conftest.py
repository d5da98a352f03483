from collections.abc import Callable

import numpy as np
import pytest
import shapely

from overflight.imagery.angles import Angles
from overflight.imagery.ground import moved
from overflight.roofs.fitting import Example
from overflight.roofs.grouping import Grouping, group
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.scenes import render_town

_SIDE_PX, _FINER = 128, 3


@pytest.fixture(scope="session")
def draw() -> Callable[..., np.ndarray]:
    """Paints (shape, grey) layers, in their order, on ground of grey 110."""

    def painted(*layers: tuple[shapely.Geometry, int]) -> np.ndarray:
        y, x = (np.mgrid[: _SIDE_PX * _FINER, : _SIDE_PX * _FINER] + 0.5) / _FINER
        fine = np.full(x.shape, 110.0)
        for shape, grey in layers:
            shapely.prepare(shape)
            fine[shapely.contains_xy(shape, x, y)] = grey
        pixels = fine.reshape(_SIDE_PX, _FINER, _SIDE_PX, _FINER).mean(axis=(1, 3)).round().astype(np.uint8)
        return np.repeat(pixels[..., None], 3, axis=2)

    return painted


@pytest.fixture(scope="session")
def grouped(draw) -> Callable[..., Grouping]:
    def grouping(*layers: tuple[shapely.Geometry, int], **options) -> Grouping:
        return group(draw(*layers), np.ones((_SIDE_PX, _SIDE_PX), bool), WORKING_RESOLUTION_M, **options)

    return grouping


def _town(seed: int) -> Example:
    scene = render_town(seed, 512, WORKING_RESOLUTION_M)
    everywhere = np.ones((512, 512), bool)
    angles = Angles(sun_azimuth_deg=scene.sun.azimuth_deg, sun_elevation_deg=scene.sun.elevation_deg, off_nadir_deg=0)
    return Example(scene.pixels, everywhere, everywhere, moved(scene.truth, ~scene.transform), angles)


@pytest.fixture(scope="session")
def roof_town() -> Example:
    return _town(1010)


@pytest.fixture(scope="session")
def other_roof_town() -> Example:
    return _town(1011)
