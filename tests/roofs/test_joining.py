import numpy as np
import pytest
import shapely
from shapely.affinity import rotate

from overflight.roofs.grouping import group
from overflight.roofs.joining import join, joined_outlines, outline_support
from overflight.roofs.picking import pick
from overflight.roofs.settings import WORKING_RESOLUTION_M, Settings

BODY = shapely.box(30, 36, 98, 58)
LEFT, MIDDLE, RIGHT = (shapely.box(x, 58, x + 22, 90) for x in (30, 53, 76))
SHAPES = {"L": BODY | LEFT, "T": BODY | MIDDLE, "U": BODY | LEFT | RIGHT}


def iou(found, roof):
    return shapely.area(shapely.intersection(found, roof)) / shapely.area(shapely.union(found, roof))


@pytest.mark.parametrize("turn_deg", [0, 25, 70])
@pytest.mark.parametrize("letter", SHAPES)
def test_a_roof_with_wings_comes_out_as_one_outline(draw, letter, turn_deg):
    roof = rotate(SHAPES[letter], turn_deg)
    pixels, valid = draw((roof, 200)), np.ones((128, 128), bool)
    grouping = group(pixels, valid, WORKING_RESOLUTION_M)
    joined = join(grouping)
    fits = iou(joined_outlines(grouping, joined), roof)
    assert (joined[fits.argmax()] >= 0).sum() == 2 + (letter == "U")
    (found,), _ = pick(grouping, joined, pixels, valid)
    assert iou(found, roof) > 0.9


@pytest.mark.parametrize(
    "layers",
    [
        [],
        [(BODY, 240), (LEFT, 160)],
        [(BODY, 200), (shapely.box(102, 64, 122, 100), 200)],
        [(BODY, 200), (shapely.box(30, 58, 98, 80), 180)],
        [(BODY, 200), (rotate(MIDDLE, 35, origin=(64, 48)), 200)],
    ],
    ids=["blank", "of other colours", "apart", "a rectangle", "askew"],
)
def test_what_is_not_joined(grouped, layers):
    grouping = grouped(*layers)
    assert join(grouping).shape == (0, 3)
    assert not len(joined_outlines(grouping, join(grouping)))


def test_a_party_wall_is_a_seam_and_no_part_of_the_outline(grouped):
    grouping = grouped((BODY, 240), (LEFT, 160))
    body, wing = (iou(shapely.polygons(grouping.parallelograms.corners), part).argmax() for part in (BODY, LEFT))
    outline, seams = outline_support(grouping, np.array([[body, wing, -1], [body, -1, -1]]))
    assert outline.min() > 0.7
    assert seams[0] > 0.7
    assert seams[1] == 0


def test_joined_shapes_are_few_and_do_not_depend_on_the_window(roof_town):
    margin_px, found = Settings().reach_m / WORKING_RESOLUTION_M, []
    for left, top in (0, 0), (48, 112):
        window = np.s_[top:, left:]
        grouping = group(roof_town.pixels[window], roof_town.valid[window], WORKING_RESOLUTION_M)
        joined = join(grouping)
        assert len(joined) < 0.2 * len(grouping.parallelograms)
        assert set(shapely.get_type_id(joined_outlines(grouping, joined))) == {shapely.GeometryType.POLYGON}
        corners = np.add(grouping.parallelograms.corners[np.where(joined < 0, joined[:, :1], joined)], (left, top))
        found.append(corners[(corners - (48, 112) > margin_px).all(axis=(1, 2, 3))])
    assert len(found[0]) > 10
    np.testing.assert_array_equal(*found)
