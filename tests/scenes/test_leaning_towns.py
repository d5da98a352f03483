"""Towns seen at a slant."""

import math

import numpy as np
import pytest
import shapely

from overflight.errors import InputError
from overflight.scenes import Viewpoint, render_town
from overflight.scenes.town.outlines import visible_roofs
from overflight.scenes.town.works import Building


def block(west_m, east_m, height_m):
    footprint = shapely.box(west_m, 0, east_m, 10)
    return Building(footprint, [np.insert(shapely.get_coordinates(footprint), 2, height_m, axis=1)])


def test_a_tall_building_hides_the_roof_behind_it_and_not_the_one_in_front():
    roofs = visible_roofs([block(-10, 0, 4), block(0, 10, 12), block(10, 20, 4)], 0.5 + 0j)
    assert shapely.bounds(roofs)[:, ::2] == pytest.approx(np.array([[-8, 2], [6, 16], [16, 22]]), abs=1e-4)


def test_the_same_roofs_move_away_from_the_camera(town):
    aslant = render_town(3, size_px=384, viewpoint=Viewpoint(25, 270))
    assert aslant.viewpoint == Viewpoint(25, 270)
    heights_m, first, second = np.intersect1d(town.heights_m, aslant.heights_m, return_indices=True)
    assert len(heights_m) > 0.8 * len(town.truth)
    before, after = (shapely.get_coordinates(shapely.centroid(x)) for x in (town.truth[first], aslant.truth[second]))
    east, north = np.median((after - before) / heights_m[:, None], axis=0) / math.tan(math.radians(25))
    assert 0.5 < east < 1.01  # a pitched roof's outline is mostly its eaves
    assert north == pytest.approx(0, abs=0.02)
    assert shapely.is_valid(aslant.truth).all()
    assert shapely.union_all(aslant.truth).area == pytest.approx(shapely.area(aslant.truth).sum(), abs=1e-2)


@pytest.mark.parametrize("off_nadir_deg", [-5, 60, math.nan])
def test_an_impossible_slant_is_refused(off_nadir_deg):
    with pytest.raises(InputError, match=f"{off_nadir_deg}° off nadir.*0° to 45°"):
        render_town(0, 128, viewpoint=Viewpoint(off_nadir_deg, 0))
