"""Marks over stored findings, through the export job."""

import csv
import json
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from shapely import Point, box

from material import paint, read_layer, write_image
from overflight.errors import LabelError
from overflight.imagery.ground import moved
from overflight.imagery.raster import describe
from overflight.labeling.corrections import without_doubles
from overflight.labels.forms import Form
from overflight.labels.indexing import index_pixel_shapes
from overflight.labels.marks import Marks, write_marks
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model
from overflight.objects.decision import feature_names
from overflight.objects.layer import Objects, origins_of
from overflight.plans import export
from overflight.plans.loop import run_in_loop
from overflight.viewing.findings import AREA_FILE
from overflight.viewing.storing import store_findings

A, B = box(10, 10, 50, 30), box(60, 10, 80, 30)
FRAME = box(0, 0, 128, 128)


def marks(*said, form=Form.POLYGONS):
    return Marks(np.array([shape for _, shape in said], object), np.array([each for each, _ in said], str), form)


@pytest.fixture
def exported(tmp_path):
    """Detection n is n + 5 m high. They are stored in pixels twice as large as the image's."""
    raster, numbers = describe(write_image(tmp_path / "a.tif", paint([], (128, 128)))), count()

    def run(found, said, target="roofs", format="gpkg", scores=None, searched=None):
        (folder := tmp_path / str(next(numbers)) / "found").mkdir(parents=True)
        model, grid, n = handcrafted("roofs").with_threshold(0.5), raster.grid(1), len(found)
        model = Model(model.about.model_copy(update={"target": target}), model.fitted)
        origins = origins_of(np.zeros(n), np.ones(n), np.zeros((n, len(feature_names(model)))))
        outlines, heights_m = moved(np.array(found, object), ~grid.to_image), np.arange(5.0, n + 5)[:, None] * [1, 0, 1]
        store_findings(
            folder, model, grid, [Objects(outlines, np.array(scores or [0.8] * n), heights_m, origins)], 0.05
        )
        if searched:
            index_pixel_shapes(np.array([searched]), "area", folder / AREA_FILE)
        (corrections := folder.with_name("marks")).mkdir()
        if said:
            write_marks(said, raster, corrections / "a.gpkg")
        job = export.export_job([(raster, folder)], format, None, folder.with_name("out"), corrections=corrections)
        with run_in_loop(job) as results:
            file = export.deliver(job.spec, results).file
        return read_layer(file) if format == "gpkg" else file

    return run


def assert_holds(layer, **by_source):
    assert set(layer.source) <= set(by_source)
    for source, shapes in by_source.items():
        own = layer.outlines[layer.source == source]
        assert len(own) == len(shapes)
        assert all(shapely.area(shapely.symmetric_difference(own, shape)).min() < 0.05 for shape in shapes)


LEFT, RIGHT, BOTH, BESIDE = box(10, 10, 30, 30), box(30, 10, 50, 30), box(10, 10, 80, 30), box(45, 10, 58, 30)
STRIPS = [box(x, 0, x + 8, 90) for x in (10, 20, 30, 40)]


@pytest.mark.parametrize(
    ("said", "model", "person"),
    [
        ([], [A, B], []),
        ([("yes", LEFT), ("yes", RIGHT)], [B], [LEFT, RIGHT]),
        ([("yes", strip) for strip in STRIPS], [B], STRIPS),
        ([("yes", A), ("yes", B), ("yes", BOTH)], [], [BOTH]),
        ([("yes", BESIDE)], [A - BESIDE, B], [BESIDE]),
        ([("yes", A), ("yes", BESIDE)], [B], [A - BESIDE, BESIDE]),
        ([("no", box(10, 10, 25, 30)), ("erased", box(25, 10, 35, 30))], [B], []),
        ([("no", box(10, 10, 26, 30)), ("erased", box(60, 10, 68, 30))], [A], []),
        ([("erased", box(12, 12, 18, 18)), ("rough", A), ("unsure", B)], [A, B], []),
        ([("no", FRAME), ("yes", A)], [], [A]),
        ([("yes", A), ("no", FRAME)], [], []),
        ([("complete", box(0, 0, 65, 99))], [B], []),
        ([("complete", FRAME), ("unsure", B), ("yes", box(0, 90, 9, 99))], [B], [box(0, 90, 9, 99)]),
    ],
)
def test_what_a_person_said_of_roofs_wins(exported, said, model, person):
    layer = exported([A, B], said and marks(*said))
    assert_holds(layer, model=model, person=person)
    assert layer.score.tolist() == [0.8] * len(model) + [1] * len(person)
    assert shapely.union_all(layer.outlines).area == pytest.approx(shapely.area(layer.outlines).sum())


def test_an_accepted_roof_keeps_the_height_of_a_close_match_whatever_its_score(exported):
    layer = exported([A, B], marks(("yes", LEFT), ("yes", box(61, 10, 80, 31))), scores=[0.8, 0.1])
    np.testing.assert_array_equal(layer.height_m, [np.nan, 6])


def test_a_crowns_box_is_its_ellipse_and_a_point_a_typical_crown(exported):
    assert exported([], marks(("yes", B), form=Form.BOXES), "crowns").diameter_m == pytest.approx([10], rel=0.01)
    layer = exported([B], marks(("yes", Point(70, 20)), ("yes", Point(70, 90)), form=Form.POINTS), "crowns")
    assert (layer.source.tolist(), layer.area_m2) == (["person"] * 2, pytest.approx([100, 100], rel=0.01))


BRIDGE, CUT = box(50, 15, 60, 20), box(25, 0, 30, 99)


@pytest.mark.parametrize(
    ("said", "model", "person"),
    [
        ([("yes", BRIDGE)], [], [A | BRIDGE | B]),
        ([("erased", CUT), ("no", B)], shapely.get_parts(A - CUT), []),
        ([("yes", BOTH), ("no", CUT)], [], shapely.get_parts(BOTH - CUT)),
        ([("no", CUT), ("yes", LEFT)], [B], [A]),
        ([("yes", box(0, 0, 20, 20)), ("complete", box(0, 0, 70, 99))], [box(70, 10, 80, 30)], [box(0, 0, 20, 20)]),
    ],
)
def test_cover_is_corrected_by_area_and_the_later_mark_wins(exported, said, model, person):
    assert_holds(exported([A, B], marks(*said), "cover"), model=model, person=person)


def test_a_region_scores_the_mean_of_its_ground(exported):
    assert exported([A], marks(("yes", LEFT)), "cover").score == pytest.approx([0.9])


def test_every_format_is_corrected(exported):
    said = marks(
        ("erased", A), ("yes", box(60, 10, 80, 31)), ("yes", box(100, 100, 110, 110)), ("no", box(0, 99, 9, 128))
    )
    files = SimpleNamespace(
        **{name: exported([A, B], said, format=name, searched=box(0, 0, 128, 64)) for name in export.FORMATS}
    )
    with files.csv.open(encoding="utf-8-sig") as file:
        assert [(row["source"], row["height_m"]) for row in csv.DictReader(file)] == [("person", "6.0"), ("person", "")]
    assert [each["properties"]["source"] for each in json.loads(files.geojson.read_text())["features"]] == [
        "person"
    ] * 2
    buildings = json.loads(files.cityjson.read_text())["CityObjects"].values()
    assert [each["attributes"]["source"] for each in buildings] == ["person"] * 2
    with rasterio.open(files.mask) as file:
        mask = file.read(1)
    assert ((mask == 1).sum(), mask[20, 20], mask[110, 5], mask[110, 50]) == (20 * 21 + 100, 0, 0, 255)


def test_two_files_for_one_image_are_refused(exported, tmp_path):
    exported([A], marks(("yes", A)))
    (tmp_path / "0/marks/a.geojson").touch()
    images = [(describe(tmp_path / "a.tif"), tmp_path / "0/found")]
    with pytest.raises(LabelError, match="Keep one"):
        export.export_job(images, "csv", None, tmp_path, corrections=tmp_path / "0/marks")


def test_only_the_later_mark_of_a_thing_counts_but_boxes_may_nest():
    said = ("yes", A), ("no", B), ("yes", box(12, 12, 18, 18)), ("yes", Point(99, 99)), ("yes", Point(99, 99))
    assert without_doubles(marks(*said), True).shapes.tolist() == [B, said[2][1], Point(99, 99)]
    assert without_doubles(marks(*said[:3], form=Form.BOXES), True).meanings.tolist() == ["yes", "no", "yes"]
    assert len(without_doubles(marks(), True).shapes) == len(without_doubles(marks(), False).shapes) == 0
    cover = without_doubles(marks(("yes", A), ("yes", B), ("erased", B), ("no", LEFT), ("yes", CUT)), False)
    assert cover.meanings.tolist() == ["yes", "erased", "no", "yes"]
    assert shapely.equals(cover.shapes, [RIGHT, B, LEFT - CUT, CUT]).all()
