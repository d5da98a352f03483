from types import SimpleNamespace

import numpy as np
import pytest

from material import fitted_to, paint, scatter
from overflight.control.graph import Graph
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.truth import Truth
from overflight.learning.lessons import Lesson
from overflight.operators import Context

_OPERATORS = ("median_colour", "match_colours", "smooth_belief", "threshold", "opening", "fill_holes", "drop_small")


@pytest.fixture(scope="session")
def block():
    """A noisy block with a halo, unknown ground and missing pixels, and a small graph that is fitted to it."""
    shape, shapes = (112, 170), np.array(scatter((112, 170), 4))
    noise = np.random.default_rng(0).normal(0, 45, (*shape, 3))
    valid, known = np.ones((2, *shape), bool)
    valid[:, 100:104] = known[:, 100:104] = known[90:, :40] = False
    patch = Patch((paint(shapes, shape) + noise).clip(0, 255).astype(np.uint8), valid)
    lesson = Lesson(patch, Truth(Form.POLYGONS, shapes, burn(shapes, whole(shape)), known, 22), Window(0, 0, 112, 150))
    graph = Graph((*_OPERATORS, "components", "part_at_cores"), 4, 11)
    return SimpleNamespace(lesson=lesson, graph=graph, context=Context.of(patch, 0.5, fitted_to(lesson, graph)))
