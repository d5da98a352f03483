"""`study agreement` on a file of answers."""

import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine

import overflight
from material import PLACE, UTM, paint, scatter, write_image
from overflight.errors import InputError
from overflight.imagery.ground import moved, reproject
from overflight.imagery.raster import describe
from overflight.studies.roofs.answers import read_answers

BOX = shapely.box(10, 10, 30, 24)


def write_json(path, rows):
    """Each row is an outline and its properties."""
    features = [
        {"type": "Feature", "geometry": shape and shape.__geo_interface__, "properties": own} for shape, own in rows
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def unplaced(folder, *names):
    return [describe(write_image(folder / name, np.zeros((64, 64, 3), np.uint8), crs=None), 0.45) for name in names]


def test_the_command_compares_real_answers(tmp_path, run_here):
    roofs = scatter((336, 336), 1)[:20]
    image = write_image(tmp_path / "a.tif", paint(roofs, (400, 336)))
    outlines = np.array([*roofs, *(shapely.box(5 + 15 * n, 350, 25 + 15 * n, 375) for n in range(20))])
    said = {
        ("<b>Ann</b>", 1): ["yes"] * 20 + ["no"] * 20,
        ("<b>Ann</b>", 2): ["Y"] * 20 + ["Non-Roof"] * 19 + ["maybe"],
        ("007", 1): ["no"] * 4 + ["true"] * 18 + ["0"] * 18,
    }
    who, when = (
        np.repeat(np.array(own, kind), 40) for own, kind in zip(zip(*said, strict=True), (object, int), strict=True)
    )
    columns = {"Labeler": who, "sitting": when, "answer": np.concatenate(list(said.values()), dtype=object)}
    wkb, file = shapely.to_wkb(moved(np.tile(outlines, 3), PLACE)), tmp_path / "answers.gpkg"
    pyogrio.raw.write(file, wkb, list(columns.values()), list(columns), crs=UTM, geometry_type="Polygon")

    options = "--answers", file, "--images", image, "--out", tmp_path / "out", "--workers", 1
    done = run_here("study", "agreement", *options)
    assert done.returncode == 0, done.stderr
    summary, page = json.loads((tmp_path / "out/summary.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert (summary["simulated"], summary["candidates"], summary["skipped_as_unsure"]) == (False, 40, 1)
    between = summary["between_labelers"]["pairs"][0]
    assert (between["first"]["labeler"], between["confusion"]) == ("007", [[16, 2], [4, 18]])
    assert (between["kappa"], summary["between_sittings"]["mean_kappa"]) == pytest.approx((0.7, 1))
    assert summary["sittings"][1]["auc"]["handcrafted"]["mean"] == 1
    assert "<b>Ann" not in page
    assert "simulated" not in page + done.stdout


def test_one_answer_gives_a_report_with_nothing_to_compare(tmp_path):
    (image,), file = (
        unplaced(tmp_path, "a.tif"),
        write_json(tmp_path / "a.geojson", [(BOX, {"labeler": 7, "answer": True})]),
    )
    summary = overflight.study("agreement", tmp_path, answers=file, images=image.file.path, resolution=0.45).summary
    assert summary["between_labelers"] == {"mean_kappa": None, "pairs": []}
    assert summary["sittings"] == [{"labeler": "7", "name": "", "answers": 1, "roofs": 1, "auc": None}]


def test_a_candidate_is_one_outline_in_one_image_and_the_last_answer_stands(tmp_path):
    rows = [
        (BOX, "a.tif", "2024/05/01", 0),
        (BOX.reverse(), "a", "2024/05/01", 1),
        (shapely.MultiPolygon([BOX]), "a", "2024/05/02", 0),
        (BOX, "photos/b.tif", "2024/05/02", 1),
        (BOX, "b", "2024/05/01", None),
        (BOX, "b", "2024/05/01", -1),
    ]
    file = write_json(tmp_path / "a.geojson", [(s, {"image": i, "labeler": who, "answer": a}) for s, i, who, a in rows])
    read = read_answers(file, unplaced(tmp_path, "a.tif", "b.tif"))
    assert list(map(str, read.sittings)) == ["2024/05/01", "2024/05/02"]
    assert (read.image.tolist(), read.answers.tolist()) == ([0, 1], [[1, 0], [-1, 1]])
    assert (read.replaced, read.unsure.total()) == (1, 2)


def test_outlines_in_degrees_find_their_image_and_become_rectangles(tmp_path):
    places = {"a.tif": PLACE @ Affine.translation(500, 0), "b.tif": PLACE}
    rasters = [
        describe(write_image(tmp_path / n, np.zeros((90, 90, 3), np.uint8), transform=t)) for n, t in places.items()
    ]
    notched = moved(np.array([BOX - shapely.box(10, 10, 14, 14)]), PLACE)[0]
    outline = shapely.transform(notched, lambda xy: reproject(xy, UTM, "EPSG:4326"))
    read = read_answers(write_json(tmp_path / "a.geojson", [(outline, {"labeler": "a", "answer": "no"})]), rasters)
    assert read.image.tolist() == [1]
    assert shapely.hausdorff_distance(shapely.Polygon(read.corners[0] * 0.45 / 0.5), BOX) < 0.01


SOUND = {"labeler": "a", "answer": "yes", "image": "a"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (None, "cannot be read as a layer"),
        ([], "holds no answers"),
        ([(BOX, {"answer": "yes"})], "no column 'labeler'. Its columns are: answer"),
        ([(BOX, SOUND), (BOX, SOUND | {"labeler": None})], "Row 2 .* names no labeler"),
        ([(BOX, SOUND | {"answer": "ja"})], "No answer .* is yes or no. The commonest is 'ja'"),
        ([(BOX, SOUND), (None, SOUND)], "Row 2 .* has no polygon"),
        ([(shapely.Point(1, 1), SOUND)], "Row 1 .* has no polygon"),
        ([(BOX, SOUND | {"image": "c.tif"})], "names the image 'c.tif'"),
        ([(BOX, SOUND | {"image": None})], "each row of a.geojson needs an `image`"),
        ([(shapely.box(100, 100, 120, 120), SOUND)], "1 of the 1 outlines .* lie outside"),
    ],
)
def test_bad_files_are_refused(tmp_path, rows, message):
    file, images = tmp_path / "a.geojson", [raster.file.path for raster in unplaced(tmp_path, "a.tif", "b.tif")]
    file.write_text("labeler,answer") if rows is None else write_json(file, rows)
    with pytest.raises(InputError, match=message):
        overflight.study("agreement", tmp_path / "out", answers=file, images=images, resolution=0.45)
