"""Thinned stands, and the forest around them."""

import math
from datetime import UTC, datetime

import numpy as np
import pytest
import shapely

import overflight.scenes.forest
from overflight.errors import InputError
from overflight.scenes import render_forest


@pytest.mark.parametrize(("seed", "cover"), [(0, 0.4), (2, 0.4), (3, 0.4), (4, 0.15)])
def test_a_thinned_stand_has_the_cover_asked_for_and_stays_mixed(seed, cover):
    scene = render_forest(seed, 256, 0.25, cover=cover)
    assert shapely.area(scene.truth).sum() / 64**2 == pytest.approx(cover, abs=0.03)
    assert scene.species.shape == scene.truth.shape
    assert len(set(scene.species) & {"oak", "beech", "birch", "pine", "spruce", "larch"}) >= 3


def test_a_stand_can_be_thinned_to_nothing():
    scene = render_forest(0, 64, 0.25, offset_m=80, cover=1e-6)
    assert len(scene.truth) == len(scene.species) == 0


@pytest.mark.parametrize(
    ("cover", "message"), [(0, "it is 0"), (40, "it is 40"), (math.nan, "it is nan"), (0.95, r"crowns cover 0\.\d\d")]
)
def test_an_impossible_cover_is_refused(cover, message):
    with pytest.raises(InputError, match=message):
        render_forest(0, 128, 0.25, cover=cover)


def test_the_surroundings_only_add_shadows(monkeypatch):
    def evening():
        return render_forest(1, 128, 0.25, datetime(2024, 8, 20, 17, tzinfo=UTC), offset_m=200, cover=0.3)

    surrounded = evening()
    monkeypatch.setattr(overflight.scenes.forest, "plant_surroundings", lambda *_: [])
    alone = evening()
    assert list(surrounded.truth) == list(alone.truth)
    darkening = alone.pixels.astype(int) - surrounded.pixels
    assert darkening.min() >= 0
    assert np.mean(darkening > 10) > 0.02
