from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely

from overflight.imagery.pixels import Patch, quantiles_of
from overflight.imagery.tiles import whole
from overflight.labels.forms import Form
from overflight.labels.truth import Truth, regions
from overflight.learning.lessons import Lesson
from overflight.operators import Context, Course
from overflight.operators.contract import Step
from overflight.operators.library import BUILT_IN


def _course(pixels, is_target, known=None, core=None, size_px=20, shapes=None):
    known = np.ones(is_target.shape, bool) if known is None else known
    outlines, ids = regions(is_target)
    truth = Truth(Form.POLYGONS, outlines if shapes is None else shapely.points(shapes), ids, known, size_px)
    lesson = Lesson(Patch(pixels, np.ones(known.shape, bool)), truth, core or whole(known.shape))
    return Course([lesson], True, 0, 0, Path(), print, 1)


def _run(name, token, course=None, valid=None, quantiles=None, **settings):
    """At a metre a pixel, so that lengths are in pixels."""
    operator, shape = BUILT_IN[name], getattr(token, "evidence", token).content[0].shape[:2]
    fitted = {name: operator.fit(course)} if course else {}
    context = Context(1, np.ones(shape, bool) if valid is None else valid, fitted, quantiles)
    return operator.run(token, context, Step(name, tuple(settings.items())))


def _orchard(bands=3, shape=(200, 232), seed=0):
    rng, is_target = np.random.default_rng(seed), np.zeros(shape, np.uint8)
    middles = [(col + rng.integers(-3, 4), row) for row in range(20, shape[0], 40) for col in range(20, shape[1], 40)]
    for middle in middles:
        cv2.circle(is_target, middle, 10, 1, -1)
    colours = np.where(is_target[..., None], np.resize([90, 170, 70, 210], bands), np.resize([100, 80, 60, 90], bands))
    pixels = (colours + rng.normal(0, 8, colours.shape)).clip(0, 255).astype(np.uint8)
    return SimpleNamespace(
        pixels=pixels,
        is_target=is_target.view(bool),
        middles=np.array(middles),
        course=_course(pixels, is_target.view(bool)),
        quantiles=quantiles_of(pixels.reshape(-1, bands)[::97]),
    )


@pytest.fixture(scope="session")
def course_of():
    return _course


@pytest.fixture(scope="session")
def run():
    return _run


@pytest.fixture(scope="session")
def orchard():
    """Makes green discs, 20 pixels wide, on brown ground."""
    return _orchard
