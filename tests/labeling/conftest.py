import numpy as np
import pytest
import shapely

from overflight.imagery.tiles import Tile, Window
from overflight.labeling import audit
from overflight.labeling.pool import Origin, Part, Place, write_pool
from overflight.labels.forms import Form
from overflight.labels.marks import Marks
from overflight.labels.sizes import Sizes
from overflight.learning.about import Subject
from overflight.objects.features import NAMES


@pytest.fixture
def pool_of(tmp_path_factory):
    """Makes a pool of the cold start's candidates in one image. Their features are a prior and a clue."""

    def make(outlines, clues=0, prior=0, target="roofs", side_px=512):
        folder, outlines = tmp_path_factory.mktemp("pool"), np.array(outlines, object)
        features = np.zeros((len(outlines), 2 + len(NAMES)), np.float32)
        features[:, 0], features[:, 1] = prior, clues
        Part(outlines, features, np.ones(len(outlines), bool)).save(folder / "part.npz")
        facts = {"bands": 3, "stretch": None, "resolution_m": 0.5, "whole_px": 128, "cell_px": 256}
        subject = Subject(target=target, form=Form.POLYGONS, sizes=Sizes(typical_m=10, large_m=30), **facts)
        place = Place(image=0, signature="", pixel_m=0.5, tile=Tile(*[Window(0, 0, side_px, side_px)] * 2))
        pool = write_pool(
            folder, Origin(subject=subject, size_m=10, places=[place], seed=0), lambda _: folder / "part.npz"
        )
        audit.draw(pool, (1 + np.tanh(features[:, 0] / 2)) / 2, np.ones(len(pool), bool))
        return pool

    return make


@pytest.fixture
def marks_of():
    def make(*pairs):
        shapes, meanings = zip(*pairs, strict=True)
        return {0: Marks(np.array(shapes, object), np.array(meanings), Form.POLYGONS)}

    return make


@pytest.fixture
def lattice():
    """900 squares that do not touch, and a clue that is above 0 for the right ones."""
    row, col = np.divmod(np.arange(900), 30)
    return shapely.box(col * 16, row * 16, col * 16 + 12, row * 16 + 12), np.random.default_rng(0).normal(size=900)
