"""Inspecting the grouping on a rendered town, and teaching its filters with labelled parts."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from affine import Affine
from pydantic import ValidationError

from material import PLACE, write_image
from overflight.errors import InputError
from overflight.imagery.ground import moved
from overflight.imagery.raster import describe
from overflight.labeling.parts import PartLabel, filters_from, filters_of, inspect_roof
from overflight.learning.about import KeptPath
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model
from overflight.operators import contract
from overflight.operators.rooftops import group_roofs
from overflight.roofs.blame import Step
from overflight.roofs.filters import HANDCRAFTED_FILTERS, scores
from overflight.roofs.grouping import group
from overflight.roofs.truth import lie_along, matches
from overflight.scenes import render_town

SIDE_PX, RESOLUTION_M = 256, 0.45
VALID = np.ones((SIDE_PX, SIDE_PX), bool)
SHED = shapely.box(110, 112, 122, 121)


def raster_of(path, pixels, finer=1):
    pixels = pixels.repeat(finer, axis=0).repeat(finer, axis=1)
    return describe(write_image(path, pixels, transform=PLACE @ Affine.scale(2 * RESOLUTION_M / finer)))


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    scene = render_town(1, SIDE_PX, RESOLUTION_M)
    roofs = moved(scene.truth, ~scene.transform)
    return SimpleNamespace(
        pixels=scene.pixels,
        raster=raster_of(tmp_path_factory.mktemp("parts") / "town.tif", scene.pixels),
        roofs=roofs,
        grouping=group(scene.pixels, VALID, RESOLUTION_M),
    )


def roofs_found(town, filters):
    corners = group(town.pixels, VALID, RESOLUTION_M, filters=filters).parallelograms.corners
    return len(set(matches(corners, town.roofs, VALID.shape)[1]))


def away_px(part, outline):
    return shapely.distance(shapely.points(part.strokes), outline.boundary).max()


def test_a_candidates_parts_come_in_the_images_own_pixels(tmp_path):
    pixels, roof = np.full((400, 400, 3), 110, np.uint8), shapely.box(900, 750, 1020, 828)
    pixels[250:276, 300:340] = 200
    raster = raster_of(tmp_path / "fine.tif", pixels, 3)
    for found in (inspect_roof(raster, roof), inspect_roof(raster, roof, resolution_m=RESOLUTION_M / 2)):
        made = [part for part in found.parts if part.made_it]
        assert (found.step, len(made)) == (Step.FOUND, 10)
        assert "4 lines, 4 junctions and 2 Us" in found.explanation
        assert all(part.is_kept and away_px(part, roof) < 5 for part in made)
    bare = inspect_roof(raster, shapely.box(-20, 30, 90, 90))
    assert (bare.step, bare.parts) == (Step.NO_EDGES, [])


def test_threads_see_what_one_alone_sees(town):
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(lambda roof: inspect_roof(town.raster, roof), town.roofs[:3]))
    assert together == [inspect_roof(town.raster, roof) for roof in town.roofs[:3]]
    assert all(0 < len(each.parts) <= 90 for each in together)


def test_labelling_the_lost_parts_of_a_missed_roof_moves_the_blame_on(town, tmp_path):
    pixels = town.pixels.copy()
    pixels[95:140, 95:140], pixels[112:121, 110:122] = (60, 120, 50), (66, 130, 55)  # a green shed on a lawn
    raster = raster_of(tmp_path / "shed.tif", pixels)
    labels, steps = [], []
    for _ in range(3):
        seen = inspect_roof(raster, SHED, filters := filters_from(labels))
        steps.append(seen.step)
        lost = [part for part in seen.parts if not part.is_kept and away_px(part, SHED) < 2]
        labels += [PartLabel(level=part.level, features=part.features, is_roof=True) for part in lost]
    assert steps[:2] == [Step.LINES_FILTERED, Step.JUNCTIONS_FILTERED]
    assert steps[2] not in steps[:2]
    assert roofs_found(town, filters) >= roofs_found(town, None) - 1


def test_wrong_parts_fail_unless_roofs_would_fail_with_them(town):
    labels, rng = [], np.random.default_rng(0)
    for level in ("lines", "junctions", "us"):
        sifting = town.grouping.siftings[level]
        wrong = np.flatnonzero(sifting.passed & ~lie_along(sifting.parts, town.roofs, RESOLUTION_M))
        labels += [
            PartLabel(level=level, features=features.tolist(), is_roof=False)
            for features in sifting.parts.features[rng.permutation(wrong)[:12]]
        ]
    assert roofs_found(town, filters_from(labels)) >= 0.9 * roofs_found(town, None)
    lines = town.grouping.lines
    hedge = lines[lines.features[:, [4]].argmax(axis=0)]
    no = PartLabel(level="lines", features=hedge.features[0].tolist(), is_roof=False)
    assert (
        scores(hedge, filters_from([no]))
        < 0
        <= scores(hedge, filters_from([no, no.model_copy(update={"is_roof": True})]))
    )
    assert filters_from([]) is None


def test_the_operator_learns_from_labelled_parts_and_its_model_gives_the_filters(town):
    sifting = town.grouping.siftings["lines"]
    lost = sifting.parts[np.flatnonzero(~sifting.passed)[:3]]
    labels = [PartLabel(level="lines", features=features.tolist(), is_roof=True) for features in lost.features]
    fitted = group_roofs.fit(contract.Course([], True, 0, 0, Path(), print, RESOLUTION_M, labels))
    assert (scores(lost, fitted) >= 0).all()
    np.testing.assert_array_equal(fitted["us"], HANDCRAFTED_FILTERS["us"])
    model = handcrafted("roofs")
    path = KeptPath(steps=(contract.Step("group_roofs", (("learned", 1),)), *model.recipes[0][1:]), reward=0)
    assert filters_of(Model(model.about.model_copy(update={"paths": (path,)}), {"group_roofs": fitted})) is fitted
    assert filters_of(model) is None


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        (shapely.box(0, 0, 900, 20), "405 m across"),
        (shapely.box(300, 0, 320, 20), "encloses none of town.tif"),
        (shapely.Point(9, 9), "encloses none"),
        (shapely.Polygon(), "no place"),
    ],
)
def test_an_outline_that_is_no_roofs_is_refused(town, outline, cause):
    with pytest.raises(InputError, match=cause):
        inspect_roof(town.raster, outline)


@pytest.mark.parametrize(
    ("level", "features", "cause"),
    [("pairs", [0] * 8, "not 'pairs'"), ("us", [0] * 6, "7 features, not 6"), ("us", [np.nan] * 7, "features")],
)
def test_a_label_must_fit_its_level(level, features, cause):
    with pytest.raises(ValidationError, match=cause):
        PartLabel(level=level, features=features, is_roof=True)
