from functools import partial
from itertools import count

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine

import overflight
from material import UTM, paint, scatter, write_image, write_shapes
from overflight.api import training_job
from overflight.errors import LabelError
from overflight.files import File
from overflight.imagery.raster import find_images
from overflight.imagery.tiles import whole
from overflight.labels import conversion
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.marks import MARK_FORMATS, Marks, Meaning, write_marks
from overflight.labels.sources import find_labels
from overflight.labels.survey import survey
from overflight.labels.truth import read_truth
from overflight.learning.blocks import choose_blocks, labelled_m2
from overflight.plans import train
from overflight.plans.ground import ground_of
from overflight.plans.loop import run_in_loop
from overflight.plans.trial import trial_of
from overflight.targets import TARGETS

SHAPE = (224, 280)
PLACE = Affine(0.3, 0, 500_000.1, 0, -0.3, 5_000_000.7)  # no binary fractions, so that the way to the map rounds
THINGS = np.array([*scatter(SHAPE, 1), shapely.box(270, 100, 300, 120)])
ROOF, FRAME = shapely.box(10.125, 20, 30, 60.5), shapely.box(*whole(SHAPE).bounds)


@pytest.fixture
def fresh(tmp_path):
    def make(numbers=count()):  # noqa: B008
        (folder := tmp_path / str(next(numbers))).mkdir()
        return folder

    return make


def images(folder, names="a", crs=UTM, transform=PLACE):
    """Side by side."""
    for place, name in enumerate(names):
        write_image(folder / f"{name}.tif", paint([], SHAPE), crs, transform @ Affine.translation(1000 * place, 0))
    return find_images([folder], 0.3)


def marks(things, ground, form=Form.POLYGONS):
    meanings = np.array(["yes"] * len(things) + ["complete"] * len(ground), str)
    return Marks(np.array([*things, *ground], object), meanings, form)


def labels_as(form, folder):
    if form is Form.POLYGONS:
        return write_shapes(folder / "a.gpkg", THINGS, UTM, PLACE)
    if form is Form.MASKS:
        return write_image(folder / "a.png", (burn(THINGS, whole(SHAPE)) > 0).astype(np.uint8), None)
    corners = shapely.bounds(THINGS).astype(int)
    box = "<object><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    path = folder / ("a.xml" if form is Form.BOXES else "a.csv")
    boxes, points = "".join(box.format(*each) for each in corners), "\n".join(f"{x},{y}" for x, y, *_ in corners)
    path.write_text(f"<annotation>{boxes}</annotation>" if form is Form.BOXES else f"x,y\n{points}")
    return path


def marks_of(*arguments):
    return conversion.marks_of(*arguments)[0]


def surveyed(labels, rasters, scratch, area=None, is_countable=True):
    return survey(rasters, find_labels(labels, rasters), area and File.at(area), is_countable, scratch)


@pytest.mark.parametrize("has_area", [False, True])
@pytest.mark.parametrize(("form", "target"), [*((form, "crowns") for form in Form), (Form.POLYGONS, "cover")])
def test_marks_teach_what_their_file_would(fresh, form, target, has_area):
    rasters, labels, target = images(fresh()), labels_as(form, fresh()), TARGETS[target]
    area = write_shapes(fresh() / "area.gpkg", [shapely.Point(30, 90).buffer(120)], UTM, PLACE) if has_area else None
    write_marks(marks_of(labels, rasters, target, area, fresh())[0], rasters[0], (exported := fresh()) / "a.gpkg")
    given = surveyed(labels, rasters, fresh(), area, target.is_countable)
    found = surveyed(exported, rasters, fresh(), None, target.is_countable)
    assert found.form is form
    assert dict(found.sizes) == pytest.approx(dict(given.sizes))
    assert labelled_m2(found, rasters) == pytest.approx(labelled_m2(given, rasters))
    for grid in (rasters[0].grid(), rasters[0].grid(0.6)):
        assert choose_blocks(found, {0: grid}, 1e4, 0) == choose_blocks(given, {0: grid}, 1e4, 0)
        valid = np.ones(grid.shape, bool)
        ours, theirs = (read_truth(s.images[0], grid, whole(grid.shape), valid, form, 5, True) for s in (found, given))
        assert (ours.ids == theirs.ids).all()
        assert (ours.known == theirs.known).all()
        assert shapely.equals_exact(ours.shapes, theirs.shapes, 1e-5).all()


@pytest.mark.parametrize("ending", MARK_FORMATS)
@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (UTM, PLACE @ Affine.rotation(20)),
        ("EPSG:4326", Affine(1e-6, 0, 151.2, 0, -1e-6, -33.9)),
        ("+proj=tmerc +lon_0=14.3 +ellps=GRS80", PLACE),
        (None, PLACE),
    ],
)
def test_exported_marks_import_unchanged(fresh, ending, crs, transform):
    rasters = images(fresh(), "ab", crs, transform)
    parted = shapely.MultiPolygon([shapely.box(50, 50, 60, 60), shapely.box(70, 50, 300, 60)])
    given = marks([ROOF, parted], [shapely.box(0, 0, 99, 99), shapely.box(50, 50, 150, 150)], Form.BOXES)
    shapes = np.append([shapely.box(n, 5, 99, 9.5) for n in range(len(Meaning))], given.shapes)
    given = Marks(shapes, np.append(list(Meaning)[::-1], given.meanings), given.form)
    write_marks(given, rasters[1], path := fresh() / f"b.{ending}")
    ((number, found),) = marks_of(path, rasters, TARGETS["roofs"], None, fresh()).items()
    assert (number, found.form, found.meanings.tolist()) == (1, Form.BOXES, given.meanings.tolist())
    assert shapely.equals_exact(shapely.normalize(found.shapes), shapely.normalize(given.shapes), 0).all()


@pytest.mark.parametrize("ending", MARK_FORMATS)
def test_each_image_has_its_own_area_and_only_complete_ground_is_known(fresh, ending):
    rasters, folder = images(fresh(), "abcd"), fresh()
    halves = [shapely.box(0, 0, 60, 100), shapely.box(40, 0, 100, 100)]
    each = marks([ROOF], halves, Form.BOXES), marks([], [FRAME]), marks([ROOF], [], Form.BOXES), marks([], [])
    for raster, own in zip(rasters, each, strict=True):
        write_marks(own, raster, folder / f"{raster.stem}.{ending}")
    found, pixel_m2 = surveyed(folder, rasters, fresh()), rasters[0].resolution_m ** 2
    assert (found.form, list(found.images)) == (Form.BOXES, [0, 1])
    assert labelled_m2(found, rasters) / pixel_m2 == pytest.approx(100 * 100 + FRAME.area, rel=1e-3)
    area = write_shapes(fresh() / "area.gpkg", [shapely.box(0, 0, 500, 70)], UTM, PLACE)
    assert labelled_m2(surveyed(folder, rasters, fresh(), area), rasters) / pixel_m2 == pytest.approx(100 * 70)
    assert list(marks_of(folder, rasters, TARGETS["roofs"], None, fresh())) == [0, 1, 2]
    with pytest.raises(LabelError, match="No ground is marked as complete"):
        surveyed(folder / f"c.{ending}", rasters, fresh())


def test_a_masks_regions_cross_seams_and_its_no_data_is_not_complete(fresh):
    mask = np.zeros((40, 2100), np.uint8)
    mask[5:15, 900:1200], mask[30:] = 1, 255
    rasters = find_images([write_image(fresh() / "a.tif", np.zeros_like(mask))])
    found = marks_of(write_image(fresh() / "a.tif", mask, nodata=255), rasters, TARGETS["cover"], None, fresh())[0]
    assert found.meanings.tolist() == ["yes", "complete"]
    assert shapely.equals(found.shapes, [shapely.box(900, 5, 1200, 15), shapely.box(0, 0, 2100, 30)]).all()


def test_a_file_of_another_name_goes_where_it_lies_and_may_hold_only_background(fresh):
    rasters, there = [*images(fresh(), "p", None), *images(fresh(), "ab")], PLACE @ Affine.translation(1000, 0)
    write_marks(marks([], [FRAME]), rasters[2], bare := fresh() / "x.gpkg")
    for file, meanings in {
        write_shapes(fresh() / "x.gpkg", [ROOF], UTM, there): ["yes", "complete"],
        write_image(fresh() / "x.tif", np.zeros(SHAPE, np.uint8), UTM, there): ["complete"],
        write_shapes(fresh() / "b.geojson", []): ["complete"],
        bare: ["complete"],
    }.items():
        found = marks_of(file, rasters, TARGETS["roofs"], None, fresh())
        assert {number: each.meanings.tolist() for number, each in found.items()} == {2: meanings}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"meaning": "maybe", "form": "boxes"}, "meaning is 'maybe'"),
        ({"meaning": "yes", "form": "points"}, "form as 'points', but holds polygons"),
        ({"meaning": "yes"}, "lost its column form"),
    ],
)
def test_marks_that_were_edited_into_nonsense_are_refused(fresh, columns, cause):
    columns, path = columns | {"ovf_marks": "1"}, fresh() / "a.gpkg"
    values = [np.array([value], object) for value in columns.values()]
    pyogrio.raw.write(path, shapely.to_wkb([ROOF]), values, list(columns), crs=UTM, geometry_type="Polygon")
    with pytest.raises(LabelError, match=cause):
        surveyed(path, images(fresh()), fresh())


def write_said(folder, raster, *said):
    shapes, meanings = np.array([shape for _, shape in said]), np.array([meaning for meaning, _ in said])
    write_marks(Marks(shapes, meanings, Form.POLYGONS), raster, folder / f"{raster.stem}.gpkg")


def test_unclear_ground_is_unknown_and_empty_ground_teaches_but_is_not_scored(fresh):
    rasters, folder, complete = images(fresh(), "abc"), fresh(), shapely.box(0, 0, 100, 100)
    rough, unsure, no = shapely.box(5, 15, 35, 65), shapely.box(60, 60, 120, 80), shapely.box(150, 0, 170, 20)
    said = ("complete", complete), ("rough", rough), ("yes", ROOF), ("unsure", unsure), ("no", no)
    write_said(folder, rasters[0], *said)
    write_said(folder, rasters[1], ("erased", no), ("yes", ROOF))
    write_said(folder, rasters[2], ("unsure", unsure), ("yes", ROOF))
    found, known = surveyed(folder, rasters, fresh()), (complete - rough - unsure) | ROOF
    assert (list(found.images), list(found.with_background)) == ([0], [0, 1])
    for labels, raster, ground in (
        (found.images[0], rasters[0], known),
        (found.with_background[0], rasters[0], known | no),
        (found.with_background[1], rasters[1], no),
    ):
        truth = read_truth(labels, raster.grid(), whole(SHAPE), np.ones(SHAPE, bool), Form.POLYGONS, 5, False)
        assert (truth.known == (burn(np.array([ground]), whole(SHAPE)) > 0)).all()
        assert len(truth.shapes) == 1


@pytest.mark.parametrize("said", [[("no", FRAME)], [("yes", ROOF), ("no", shapely.box(99, 99, 120, 120))]])
def test_training_needs_some_complete_ground(fresh, said):
    write_said(folder := fresh(), (rasters := images(fresh()))[0], *said)
    with pytest.raises(LabelError, match="Training and scoring need some"):
        surveyed(folder, rasters, fresh())


def test_training_and_scoring_on_marks_of_every_meaning(fresh):
    things, folder, pictures = scatter(SHAPE, 1), fresh(), fresh()
    write_image(pictures / "a.tif", paint(things, SHAPE))
    write_image(pictures / "b.tif", paint(things, SHAPE), transform=PLACE @ Affine.scale(5 / 3))
    a, b = find_images([pictures])
    unclear = ("rough", things[0].buffer(2)), ("unsure", things[1].buffer(2))
    write_said(folder, a, ("complete", FRAME), *unclear, *(("yes", thing) for thing in things[2:]))
    write_said(folder, b, ("no", shapely.box(0, 0, 40, 40) - shapely.union_all(things)), ("yes", things[5]))
    job = training_job(pictures, folder, "roofs", fresh() / "m", operators="match_colours,threshold,components")
    job.spec["options"]["parts"] = [label := {"level": "us", "features": [0.0] * 7, "is_roof": True}]
    with run_in_loop(job) as results:
        trained = train.deliver(job.spec, results)
        cuts = zip(ground_of(results).blocks, map(partial(results.value, "cut"), count()), strict=False)
        (on_b,) = [cut for block, cut in cuts if block.image == 1]
        assert [each.model_dump(mode="json") for each in trial_of(results).part_labels] == [label]
    assert on_b["known_px"] > on_b["yes_px"] == 0
    report = overflight.evaluate(pictures, trained.model, folder)
    assert (report.hits, report.misses, report.precision, report.left_out) == (len(things) - 2, 0, 1, ["b.tif"])
