"""The dashboard's detection, candidates and downloads, against what `detect` writes."""

import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

import overflight
from material import PLACE, iou, paint, read_layer, scatter, write_image, write_shapes
from overflight.errors import InputError, OutputError
from overflight.given import rasters_at
from overflight.imagery.ground import moved
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.learning.about import Judge, KeptPath, Policy
from overflight.learning.model import Model
from overflight.objects.decision import feature_names
from overflight.operators.contract import Step
from overflight.operators.submit import SUBMIT
from overflight.plans import export, findings
from overflight.plans.loop import run_in_loop
from overflight.roofs.evidence import EVIDENCE, HANDCRAFTED, HANDCRAFTED_THRESHOLD
from overflight.viewing.findings import Findings

SUN = {"sun_azimuth_deg": 180, "sun_elevation_deg": 45}
SHAPE = 336, 448


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Roofs that score by their size, so that the small half is doubtful, and two large ones that bypass the judge."""
    folder = tmp_path_factory.mktemp("findings")
    taught = scatter((224, 224), 1)
    trained = overflight.train(
        write_image(folder / "taught.tif", paint(taught, (224, 224))),
        write_shapes(folder / "taught.gpkg", taught),
        "roofs",
        folder / "trained.model",
        operators="match_colours,threshold,components",
        policy="static",
    )
    model = overflight.load_model(trained.model)
    first = model.about.paths[0]
    second = KeptPath(steps=(*first.steps[:1], Step("threshold", (("level", 0.6),)), SUBMIT), reward=0)
    judge = {"slopes": [3.0], "offset": [-3 * np.log(130)], "lowest": [0.0], "highest": [9.0]}
    changes = {
        "judge": Judge(kind="logistic", features=("log_area_m2",), threshold=0.505),
        "whole_px": 48,
        "paths": (first, second),
        "policy": Policy.PER_OBJECT,
    }
    model = Model(
        model.about.model_copy(update=changes), model.fitted | {"judge": {k: np.array(v) for k, v in judge.items()}}
    )
    model.save(folder / "roofs.model")
    truth = np.array([*scatter((224, 448), 2), shapely.box(20, 250, 330, 300), shapely.box(360, 245, 420, 305)])
    pixels = paint(truth, SHAPE)
    for left, top, right, _ in shapely.bounds(truth).astype(int):
        pixels[max(top - 8, 0) : top, left:right] //= 3
    image = write_image(folder / "town.tif", pixels)
    return SimpleNamespace(
        folder=folder, model=folder / "roofs.model", truth=truth, image=image, raster=rasters_at(image, None, SUN)[0]
    )


def altered(town, path, threshold=0.505, **changes):
    model = overflight.load_model(town.model).with_threshold(threshold)
    Model(model.about.model_copy(update=changes), model.fitted).save(path)
    return path


def job_in_tiles(raster, model, out, tile_px=160, **options):
    job = findings.findings_job([raster], model, out, **options)
    job.spec["options"]["tile_px"] = tile_px
    return job


def find(*arguments, **options):
    job = job_in_tiles(*arguments, **options)
    with run_in_loop(job) as results:
        return Findings(findings.deliver(job.spec, results).images[0].folder)


def download(images, format, out, least_score=None):
    job = export.export_job([(raster, found.folder) for raster, found in images], format, least_score, out)
    assert job.small
    with run_in_loop(job) as results:
        return export.deliver(job.spec, results).file


def everything(found):
    objects = found.objects(np.arange(len(found)))
    return replace(objects, outlines=moved(objects.outlines, found.header.grid.to_image))


def features_of(geojson):
    features = json.loads(geojson)["features"]
    return [each["id"] for each in features], np.array([shapely.geometry.shape(each["geometry"]) for each in features])


@pytest.fixture(scope="module")
def found(town):
    return find(town.raster, town.model, town.folder / "found")


@pytest.mark.parametrize(("target", "threshold"), [("roofs", 0.505), ("crowns", 1.0), ("cover", 0.505)])
def test_at_the_models_threshold_the_objects_are_those_of_detect(town, tmp_path, target, threshold):
    model = altered(town, tmp_path / "m", threshold, target=target)
    (mapped,) = overflight.detect(town.image, model, tmp_path / "cli", tile_size=160, angles=SUN).images
    found = find(town.raster, model, tmp_path / "found")
    model.unlink()
    ours, theirs = (read_layer(path) for path in (download([(town.raster, found)], "gpkg", tmp_path), mapped.files[0]))
    one, other = (np.argsort(shapely.to_wkb(layer.outlines)) for layer in (ours, theirs))
    assert (ours.crs, list(ours.fields)) == (theirs.crs, list(theirs.fields))
    assert ours.outlines[one].tolist() == theirs.outlines[other].tolist()
    for name in ours.fields.keys() - {"region"}:  # which only numbers them
        np.testing.assert_array_equal(ours.fields[name][one], theirs.fields[name][other])
    assert (found.summary.count, found.summary.area_m2) == (mapped.objects, pytest.approx(mapped.area_m2, abs=0.011))
    assert 2 <= found.summary.count < len(found) == len(town.truth)
    assert (ours.score < threshold).any() == (target == "crowns")
    assert bool(mapped.heights) == (target == "roofs")


def test_counts_and_areas_are_those_of_an_export_at_the_same_score(town, found, tmp_path):
    for step in (5, 37, 50, 51, 100):
        with download([(town.raster, found)], "csv", tmp_path, step / 100).open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == found.summary.counts[step]
        assert sum(float(row["area_m2"]) for row in rows) == pytest.approx(found.summary.areas_m2[step], abs=0.02)


def test_a_row_has_the_images_name_as_text_and_a_place_within_the_object(town, found, tmp_path):
    (raster,) = rasters_at(shutil.copy(town.image, tmp_path / "=1+1.tif"), None)
    with download([(raster, found)], "csv", tmp_path, 0).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:7] == ["image", "x", "y", "longitude", "latitude", "score", "area_m2"]
    assert {row["image"] for row in rows} == {"'=1+1.tif"}
    points = shapely.points([~PLACE @ (float(row["x"]), float(row["y"])) for row in rows])
    assert (shapely.contains(town.truth[:, None], points).sum(axis=1) == 1).all()
    assert float(rows[0]["longitude"]) == pytest.approx(15, abs=0.01)


def test_an_object_says_what_made_it_and_why_it_scored(town, found):
    described = [found.describe(number) for number in range(len(found))]
    judged = [each for each in described if each.contributions]
    assert len(described) - len(judged) == 2
    assert judged[0].steps[0].operator == "match_colours"
    assert tuple(judged[0].features) == feature_names(overflight.load_model(town.model))
    odds = np.log([each.score / (1 - each.score) for each in judged])
    assert [each.contributions["log_area_m2"] for each in judged] == pytest.approx(odds - odds.mean(), abs=0.02)
    assert [np.exp(each.features["log_area_m2"]) for each in judged] == pytest.approx([e.area_m2 for e in judged], 0.05)
    assert found.describe(-1) is found.describe(len(found)) is None


@pytest.mark.parametrize("target", ["roofs", "cover"])
def test_an_object_names_the_path_that_was_picked_for_its_light(tmp_path, target):
    shapes, taught, paths = scatter((336, 336), 1), tmp_path / "taught", []
    levels = 70 * (burn(np.array(shapes), whole((336, 336))) > 0)[..., None]
    for name, ground in (("day", 130), ("dusk", 60)):
        pixels = ground + levels + np.random.default_rng(0).normal(0, 3, (336, 336, 3))
        write_image(taught / f"{name}.tif", pixels.astype(np.uint8))
        write_shapes(taught / f"{name}.gpkg", shapes)
    options = {"policy": "best-first", "operators": "brightness,ramp,threshold", "depth": 3}
    model = overflight.train(taught, taught, target, tmp_path / "m", **options).model
    for raster in rasters_at(taught, None):
        found = find(raster, model, tmp_path / raster.stem, tile_px=512)
        assert found.summary.count == len(shapes)
        paths.append(set(found.origins["path"].tolist()))
    assert paths[0].isdisjoint(paths[1])


def test_a_drawn_area_gives_the_mask_of_detect_with_that_area(town, tmp_path):
    area = shapely.Polygon([(-20, -20), (400, 10), (300, 230), (0, 215)])
    options = {"area": write_shapes(tmp_path / "area.gpkg", [area]), "tile_size": 160}
    (mapped,) = overflight.detect(town.image, town.model, tmp_path / "cli", **options).images
    (raster,) = rasters_at(town.image, None)
    found = find(raster, town.model, tmp_path / "found", area=area)
    mask = download([(raster, found)], "mask", tmp_path)
    with rasterio.open(mask) as ours, rasterio.open(mapped.files[-1]) as theirs:
        assert (mask.name, ours.profile) == ("town.mask.tif", theirs.profile)
        assert (ours.read() == theirs.read()).all()
        assert set(np.unique(ours.read())) == {0, 1, 255}


@pytest.mark.parametrize(
    ("area", "cause"), [(shapely.box(900, 0, 950, 50), "covers none of town.tif"), (shapely.Point(5, 5), "polygon")]
)
def test_a_useless_area_is_refused(town, tmp_path, area, cause):
    with pytest.raises(InputError, match=cause):
        findings.findings_job([town.raster], town.model, tmp_path, area)


def test_tiles_fill_in_and_are_delivered_in_the_pixels_of_a_finer_image(town, tmp_path):
    pixels = paint(town.truth, SHAPE).repeat(2, axis=0).repeat(2, axis=1)
    (raster,) = rasters_at(write_image(tmp_path / "fine.tif", pixels, transform=PLACE @ Affine.scale(0.5)), None)
    truth, job = shapely.transform(town.truth, lambda xy: 2 * xy), job_in_tiles(raster, town.model, tmp_path / "out")
    with run_in_loop(job) as results:
        cores = findings.tile_cores(job.spec, results, 0)
        ids, live = zip(*(features_of(findings.found_in(job.spec, results, unit)) for unit in cores), strict=True)
        assert findings.deliver(job.spec, results) == findings.deliver(job.spec, results)
        assert (tmp_path / "out/0/outlines.wkb").samefile(results.folder("stitch") / "outlines.wkb")
        assert [path.name for path in (tmp_path / "out").iterdir()] == ["0"]
        (tmp_path / "out/0").rename(tmp_path / "moved")
        (tmp_path / "out/0").mkdir()
        with pytest.raises(OutputError, match="not as Overflight wrote it"):
            findings.deliver(job.spec, results)
    assert (len(cores), shapely.area(shapely.box(*np.array(list(cores.values())).T)).sum()) == (9, 672 * 896)
    assert len(set().union(*ids)) == sum(map(len, ids))
    found = Findings(tmp_path / "moved")
    assert str(tmp_path) not in (found.folder / "findings.json").read_text()
    numbers, outlines = features_of(found.outlines(2, 0, 0))
    assert iou(outlines[:, None], truth).max(axis=0).min() > 0.8
    sure = outlines[found.records["standing"][numbers] >= 0.505]
    assert iou(shapely.union_all(np.concatenate(live)), shapely.union_all(sure)) > 0.9


def test_candidates_are_each_paths_objects_once_whatever_the_tiles(town, tmp_path):
    candidates = everything(find(town.raster, town.model, tmp_path, candidates=True))
    for path in (0, 1):
        own = candidates[candidates.origins["path"] == path]
        assert len(own) == len(town.truth)
        assert iou(own.outlines[:, None], town.truth).max(axis=0).min() > 0.8


def test_handcrafted_candidates_have_the_scores_of_budds(town, tmp_path):
    one, four = (find(town.raster, "roofs", tmp_path / str(size), size, candidates=True) for size in (512, 256))
    candidates = everything(four)
    assert np.sort(candidates.scores) == pytest.approx(np.sort(everything(one).scores), abs=1e-3)
    assert np.median(iou(candidates.outlines[:, None], town.truth).max(axis=0)) > 0.85
    evidence = candidates.origins["features"][:, [four.header.features.index(f"roof_{name}") for name in EVIDENCE]]
    assert candidates.scores == pytest.approx(
        1 / (1 + np.exp(HANDCRAFTED_THRESHOLD - evidence @ HANDCRAFTED)), abs=0.01
    )


def test_several_images_come_as_one_zip_even_if_they_share_a_name(town, found, tmp_path):
    with ZipFile(download([(town.raster, found)] * 2, "cityjson", tmp_path)) as archive:
        assert archive.namelist() == ["town.city.json", "town-2.city.json"]
        assert len(json.loads(archive.read("town.city.json"))["CityObjects"]) == found.summary.count


@pytest.mark.parametrize(("format", "score", "cause"), [("dxf", 0.5, "one of gpkg"), ("csv", np.nan, "from 0 to 1")])
def test_a_bad_export_is_refused(town, found, tmp_path, format, score, cause):
    with pytest.raises(InputError, match=cause):
        export.export_job([(town.raster, found.folder)], format, score, tmp_path)


def test_a_blank_image_has_empty_findings_and_downloads(town, tmp_path):
    (raster,) = rasters_at(write_image(tmp_path / "a.tif", np.zeros((40, 40, 3), np.uint8)), None)
    found = find(raster, altered(town, tmp_path / "m", target="cover"), tmp_path / "out")
    assert json.loads(found.outlines(0, 0, 0))["features"] == []
    assert json.loads(download([(raster, found)], "geojson", tmp_path).read_text())["features"] == []
    with pytest.raises(InputError, match="is for roofs"):
        download([(raster, found)], "gltf", tmp_path)
