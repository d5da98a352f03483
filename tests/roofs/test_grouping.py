import numpy as np
import pytest
import shapely
from shapely.affinity import rotate, skew

from overflight.errors import ImageError
from overflight.imagery.angles import Angles
from overflight.roofs.appearance import APPEARANCE, appearance
from overflight.roofs.evidence import evidence
from overflight.roofs.grouping import group
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.settings import WORKING_RESOLUTION_M, Settings
from overflight.roofs.truth import matches

ROOF = shapely.box(44, 50, 84, 76)


def best_iou(grouping, outline):
    found = shapely.polygons(grouping.parallelograms.corners)
    return (shapely.area(shapely.intersection(found, outline)) / shapely.area(shapely.union(found, outline))).max()


@pytest.mark.parametrize("turn_deg", [0, 17, 45, 80])
def test_a_rectangle_gives_four_lines_four_corners_and_itself(grouped, turn_deg):
    roof = rotate(ROOF, turn_deg)
    grouping = grouped((roof, 200))
    assert len(grouping.lines) == 4
    assert grouping.junctions.is_t.tolist() == [False] * 4
    assert len(grouping.parallelograms) == 1
    assert best_iou(grouping, roof) > 0.93


def test_a_party_wall_makes_two_t_junctions_and_two_roofs(grouped):
    left, right = shapely.box(30, 50, 64, 76), shapely.box(64, 50, 98, 76)
    grouping = grouped((left, 230), (right, 170))
    assert grouping.junctions.is_t.sum() == 2
    assert min(best_iou(grouping, left), best_iou(grouping, right)) > 0.9


def test_an_oblique_view_lets_corners_be_skewed(grouped):
    roof = skew(ROOF, 25)
    assert best_iou(grouped((roof, 200), angles=Angles(off_nadir_deg=40)), roof) > 0.92
    assert not len(grouped((roof, 200)).junctions)


def test_a_roof_that_the_image_cuts_is_closed_outside_it(grouped):
    roof = rotate(shapely.box(40, -20, 80, 10), 10)
    corners = grouped((roof, 200)).parallelograms.corners
    assert len(matches(corners, np.array([shapely.clip_by_rect(roof, 0, 0, 128, 128)]), (128, 128))[0])


def test_sides_keep_to_the_settings(grouped):
    assert not len(grouped((ROOF, 200), settings=Settings(greatest_side_m=15)).parallelograms)
    assert not len(grouped((ROOF, 200), settings=Settings(least_side_m=14)).parallelograms)


def test_no_data_has_no_outline(draw):
    pixels = draw((ROOF, 0))
    assert not len(group(pixels, pixels[..., 0] > 0, 0.45).siftings["lines"].parts)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 40, 1), (40, 3, 2), (64, 64, 5)])
@pytest.mark.parametrize("is_valid", [True, False])
def test_blank_and_tiny_windows_have_no_candidates_and_finite_features(shape, is_valid):
    grouping = group(np.full(shape, 90, np.uint8), np.full(shape[:2], is_valid), 0.45, Angles(sun_azimuth_deg=100))
    assert grouping.parallelograms.corners.shape == (0, 4, 2)
    odd = np.array([[(0, 0), (30, 0), (30, 20), (0, 20)], [(5, 5)] * 4, [(-90, 0), (-50, 0), (-50, 0), (-90, 0)]])
    for corners in (odd, odd[:0]):
        found = np.hstack([evidence(grouping, corners), appearance(grouping, corners)])
        assert found.shape == (len(corners), 9 + len(APPEARANCE))
        assert np.isfinite(found).all()


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(ImageError, match=r"\(8, 8, 3\) and \(8, 9\)"):
        group(np.zeros((8, 8, 3), np.uint8), np.ones((8, 9), bool), 0.45)


@pytest.mark.parametrize(("bands", "recall"), [(3, 0.92), (1, 0.8)])
def test_most_roofs_of_a_town_have_a_candidate(roof_town, bands, recall):
    corners = group(roof_town.pixels[..., :bands], roof_town.valid, WORKING_RESOLUTION_M).parallelograms.corners
    assert len(set(matches(corners, roof_town.outlines, (512, 512))[1])) >= recall * len(roof_town.outlines)
    assert bands == 1 or len(corners) <= 30 * len(roof_town.outlines)


def test_candidates_and_features_do_not_depend_on_the_window(roof_town):
    margin_px, found = Settings().reach_m / WORKING_RESOLUTION_M, []
    for left, top in (0, 0), (48, 112):
        window = np.s_[top:, left:]
        grouping = group(roof_town.pixels[window], roof_town.valid[window], WORKING_RESOLUTION_M, roof_town.angles)
        corners = grouping.parallelograms.corners
        corners = corners[(np.add(corners, (left - 48, top - 112)) > margin_px).all(axis=(1, 2))]
        found.append((np.add(corners, (left, top)), evidence(grouping, corners), appearance(grouping, corners)))
    assert len(found[0][0]) > 100
    np.testing.assert_array_equal(found[0][0], found[1][0])
    np.testing.assert_allclose(np.hstack(found[0][1:]), np.hstack(found[1][1:]), atol=1e-4)


def test_work_grows_with_the_area(roof_town):
    def counts(copies):
        pixels = np.tile(roof_town.pixels[:256, :256], (copies, copies, 1))
        grouping = group(pixels, np.ones(pixels.shape[:2], bool), WORKING_RESOLUTION_M)
        return np.array([len(sifting.parts) for sifting in grouping.siftings.values()])

    assert (counts(4) < 4.4 * counts(2)).all()


def test_the_grid_hash_finds_what_shapely_does():
    rng = np.random.default_rng(0)
    first, second = (boxes(rng.uniform(-50, 150, (n, 1, 2)), rng.uniform(0, 30, n)) for n in (60, 200))
    expected = shapely.STRtree(shapely.box(*second.T)).query(shapely.box(*first.T))
    assert sorted(zip(*meeting(first, second), strict=True)) == sorted(zip(*expected, strict=True))
