import numpy as np
import pytest
import shapely
from shapely import box
from shapely.affinity import translate

from overflight.imagery.angles import Angles
from overflight.roofs.appearance import APPEARANCE, appearance
from overflight.roofs.evidence import EVIDENCE, HANDCRAFTED, HANDCRAFTED_THRESHOLD, evidence
from overflight.roofs.shadows import NO_SUN

ROOF = box(40, 46, 88, 80)
CORNERS = shapely.get_coordinates(ROOF)[None, :4]
SUN = Angles(sun_azimuth_deg=135, sun_elevation_deg=45)
SHADOW = shapely.union(ROOF, translate(ROOF, -5, -5)).convex_hull
HOUSE = [(SHADOW, 40), (ROOF, 200)]
COUNTER_EXAMPLES = {
    "edge_support": [(box(40, 46, 128, 128), 200)],
    "corners": [(ROOF.buffer(-14).buffer(14), 200)],
    "parallelism": [(shapely.Polygon([(40, 43), (88, 49), (88, 77), (40, 83)]), 200)],
    "shadow": [(translate(SHADOW, 5, 5), 40), (ROOF, 200)],
    "crossing_lines": [*HOUSE, (box(60, 20, 66, 110), 10)],
    "l_junctions": [*HOUSE, (box(56, 66, 72, 80), 110)],
    "t_junctions": [*HOUSE, (box(64, 46, 88, 80), 255), (box(40, 46, 64, 80), 170)],
    "matching_gaps": [(box(40, 46, 54, 80), 200), (box(74, 46, 88, 80), 200)],
    "displacement": [(ROOF.buffer(2, join_style="mitre"), 200)],
}


@pytest.mark.parametrize("name", EVIDENCE)
def test_each_feature_speaks_against_its_counter_example(grouped, name):
    good, bad = (evidence(grouped(*layers, angles=SUN), CORNERS)[0] for layers in (HOUSE, COUNTER_EXAMPLES[name]))
    column = EVIDENCE.index(name)
    assert (good - bad)[column] * np.sign(HANDCRAFTED[column]) > 0.15


def test_the_handcrafted_classifier_takes_a_house_and_not_bare_ground(grouped):
    house, ground = evidence(grouped(*HOUSE, angles=SUN), np.concatenate([CORNERS, CORNERS - 40])) @ HANDCRAFTED
    assert ground < HANDCRAFTED_THRESHOLD < house


def test_without_a_sun_shadows_are_neutral(grouped):
    assert evidence(grouped(*HOUSE), CORNERS)[0, EVIDENCE.index("shadow")] == pytest.approx(NO_SUN)


@pytest.mark.parametrize("features", [evidence, appearance])
def test_corners_may_start_anywhere_and_run_either_way(grouped, features):
    corners = CORNERS + 0.13
    found = features(grouped(*HOUSE, angles=SUN), np.concatenate([corners, corners[:, ::-1], np.roll(corners, 1, 1)]))
    np.testing.assert_allclose(found[1:], found[[0, 0]], atol=0.03)


def test_appearance_tells_a_whole_roof_from_half_of_it(grouped):
    half = shapely.get_coordinates(box(40, 46, 64, 80))[None, :4]
    found = appearance(grouped(*HOUSE, angles=SUN), np.concatenate([CORNERS, half]))
    features = dict(zip(APPEARANCE, found.T, strict=True))
    assert np.exp(features["log_area"][0]) == pytest.approx(ROOF.area * 0.45**2, rel=0.02)
    assert features["lee_against_sunny"][0] < -1
    for name in "weakest_side", "weakest_contrast", "colour_fit", "votes_for":
        assert features[name][0] > features[name][1], name
    for name in "colour_spill", "openest_side", "votes_against":
        assert features[name][0] < features[name][1], name
