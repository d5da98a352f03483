"""The grouping, heights and 3D models, through `train` and `detect`."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely
import trimesh

import overflight
from material import few_blocks, iou, paint, read_layer, scatter, write_image, write_shapes
from overflight.errors import InputError
from overflight.given import rasters_at
from overflight.imagery.ground import moved
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates
from overflight.plans import heights
from overflight.scenes import MID_MORNING, render_town

ALL_FORMATS = ["gpkg", "geojson", "cityjson", "gltf", "wireframe"]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("town"), render_town(1001, 640, 0.45)
    scene.save(folder / "town.tif", folder / "town.gpkg")
    render_town(1002, 768, 0.45).save(folder / "taught.tif", folder / "taught.gpkg")
    untagged = write_image(folder / "untagged.tif", scene.pixels, scene.crs, scene.transform)
    with few_blocks():
        model = overflight.train(
            folder / "taught.tif", folder / "taught.gpkg", "roofs", folder / "m", operators="group_roofs"
        )
    return SimpleNamespace(
        scene=scene, image=folder / "town.tif", labels=folder / "town.gpkg", untagged=untagged, trained=model
    )


def mapped(town, out, image=None, **options):
    (found,) = overflight.detect(image or town.image, town.trained.model, out, **options).images
    return read_layer(found.files[0], town.scene.transform)


def height_errors(town, found):
    overlaps = iou(found.outlines[:, None], moved(town.scene.truth, ~town.scene.transform)[None])
    told = (overlaps.max(axis=1) > 0.6) & np.isfinite(found.height_m)
    return abs(found.height_m / town.scene.heights_m[overlaps.argmax(axis=1)] - 1)[told]


def test_quadrilaterals_get_the_pixels_that_gdal_gives_them():
    rng, valid = np.random.default_rng(0), np.ones((60, 80), bool)
    valid[:, 30:33] = False
    corners = rng.uniform(-10, 90, (40, 1, 2)) + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) @ rng.normal(
        0, 15, (40, 2, 2)
    )
    members = np.column_stack([np.arange(40), np.where(np.arange(40) % 2, -1, np.arange(40)[::-1]), np.full(40, -1)])
    candidates, kept = Candidates.of_quadrilaterals(corners, members, valid)
    drawn = [(burn(shapely.polygons(corners[row[row >= 0]]), whole(valid.shape)) > 0) & valid for row in members]
    assert kept.tolist() == [number for number, mask in enumerate(drawn) if mask.any()] != list(range(40))
    for place, number in enumerate(kept):
        alone = Candidates.of(drawn[number].astype(np.int32), 1)
        assert np.array_equal(candidates.pixels[candidates.starts[place] : candidates.starts[place + 1]], alone.pixels)
        assert np.array_equal(candidates.boxes[place], alone.boxes[0])
        assert candidates.centroids[place] == pytest.approx(alone.centroids[0])


@pytest.mark.parametrize("bands", [1, 3, 5])
def test_roofs_are_found_with_no_model(plain, tmp_path, bands):
    image = write_image(tmp_path / "a.tif", plain.pixels[..., [0, 1, 2, 1, 1][:bands]], photometric="minisblack")
    scores = overflight.evaluate(image, None, plain.unseen_labels, target="roofs")
    assert scores.f1 > 0.9


def test_a_judge_of_the_groupings_candidates_beats_the_handcrafted_rules(town):
    about = town.trained.about
    assert {"roof_edge_support", "roof_shadow", "roof_displacement"} < set(about.judge.features)
    learned = overflight.evaluate(town.image, town.trained.model, town.labels).f1
    assert learned > overflight.evaluate(town.image, None, town.labels, target="roofs").f1


def test_parallelograms_join_the_pool_only_where_they_repay_their_cost(plain, tmp_path):
    """A third of the roofs are darker than the ground, so that no one threshold finds them all."""
    roofs = np.array(scatter(shape := (280, 336), 2))
    pixels, labels = paint(roofs, shape).astype(int) + 40, write_shapes(tmp_path / "a.gpkg", roofs)
    dark = burn(roofs[::3], whole(shape)) > 0
    pixels[dark] -= (225, 175, 155)
    image = write_image(tmp_path / "a.tif", pixels.clip(1, 255).astype(np.uint8))

    def first_steps(price):
        options = {"operators": "brightness,ramp,threshold,group_roofs", "depth": 3, "price": price}
        about = overflight.train(image, labels, "roofs", tmp_path / "m", **options).about
        return [path.steps[0].operator for path in about.paths], about.training.held_out.f1

    (dear, _), (free, f1) = first_steps(5), first_steps(0)
    assert "group_roofs" in set(free) - set(dear)
    assert f1 > 0.9
    assert "group_roofs" not in str(plain.trained.about.paths)
    assert "group_roofs" in plain.trained.about.training.search.operators


def test_heights_are_near_the_truth_and_the_same_in_any_tiling(town, tmp_path):
    one, many = (mapped(town, tmp_path, tile_size=size) for size in (None, 224))
    errors = height_errors(town, one)
    assert len(errors) > 30
    assert np.median(errors) < 0.1
    overlaps = iou(one.outlines[:, None], many.outlines[None])
    assert (overlaps.max(axis=1) > 0.999).mean() > 0.98
    same = np.isclose(one.height_m, many.height_m[overlaps.argmax(axis=1)], atol=0.011, equal_nan=True)
    assert same.mean() > 0.98


def test_angles_come_from_flags_tags_the_time_or_the_shadows_and_else_heights_are_empty(town, tmp_path):
    sun = town.scene.sun
    for known in (
        {"time": MID_MORNING.isoformat()},
        {"angles": {"sun_azimuth_deg": sun.azimuth_deg, "sun_elevation_deg": sun.elevation_deg}},
        {"angles": {"sun_elevation_deg": sun.elevation_deg}},
    ):
        errors = height_errors(town, mapped(town, tmp_path, town.untagged, **known))
        assert (len(errors) > 20, np.median(errors) < 0.12) == (True, True), known
    unknown = mapped(town, tmp_path, town.untagged, formats=["gpkg", "geojson"])
    assert np.isnan([unknown.height_m, unknown.height_sd_m, unknown.eaves_m]).all()
    assert json.loads((tmp_path / "untagged.geojson").read_text())["features"][0]["properties"]["height_m"] is None

    (raster,) = rasters_at(town.image, None, {"sun_elevation_deg": 12}, datetime(2024, 8, 20, 15, tzinfo=UTC))
    assert (raster.angles.sun_elevation_deg, raster.angles.sun_azimuth_deg) == (
        12,
        pytest.approx(sun.azimuth_deg, abs=1),
    )


def test_a_roof_across_tiles_is_measured_whole(plain, tmp_path):
    hall, pixels = shapely.box(60, 150, 420, 230), paint([], (400, 480))
    pixels[130:150, 60:420] //= 3
    pixels[150:230, 60:420] = paint([hall], (400, 480))[150:230, 60:420]
    image, sun = write_image(tmp_path / "a.tif", pixels), {"sun_azimuth_deg": 180, "sun_elevation_deg": 45}
    for size in (None, 128):
        found = read_layer(
            overflight.detect(image, plain.model, tmp_path, tile_size=size, angles=sun).images[0].files[0]
        )
        assert found.height_m[found.area_m2.argmax()] == pytest.approx(10, rel=0.1)


def test_the_command_writes_solids_and_wire_frames(town, tmp_path, run_here):
    formats = "--format", ALL_FORMATS[0], "--format", ",".join(ALL_FORMATS[1:])
    done = run_here("detect", town.image, "--model", town.trained.model, "--out", tmp_path, *formats)
    found = read_layer(tmp_path / "town.gpkg", town.scene.transform)
    told = np.isfinite(found.height_m)
    assert f"{told.sum()} with a height" in done.stdout
    city = json.loads((tmp_path / "town.city.json").read_text())
    buildings = [each["attributes"] for each in city["CityObjects"].values() if each["type"] == "Building"]
    assert [each.get("height_m") for each in buildings] == [None if np.isnan(h) else h for h in found.height_m]
    assert city["metadata"]["referenceSystem"].endswith(str(town.scene.crs.to_epsg()))
    assert trimesh.load(tmp_path / "town.glb").bounds[1, 1] == pytest.approx(np.nanmax(found.height_m), abs=0.01)
    assert cv2.imread(str(tmp_path / "town.wireframe.png")).shape == (836, 800, 3)


def test_every_format_is_written_for_an_empty_image_with_no_place(tmp_path):
    image = write_image(tmp_path / "a.png", paint([], (90, 120)), None)
    (found,) = overflight.detect(
        image, None, tmp_path / "out", target="roofs", resolution=0.5, formats=ALL_FORMATS
    ).images
    assert found.objects == 0
    assert all(file.stat().st_size for file in found.files)
    assert json.loads(found.files[2].read_text())["CityObjects"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give --model, or --target roofs"),
        ({"target": "crowns"}, "Only roofs can be found with no model"),
        ({"target": "roofs", "angles": {"sun_elevation_deg": 95}}, "--sun-elevation cannot be 95"),
        ({"target": "roofs", "angles": {"off_nadir_deg": float("nan")}}, "--off-nadir cannot be nan"),
        ({"target": "roofs", "time": "2024-08-20 11:30"}, "with its zone"),
        (
            {"target": "roofs", "time": "2024-08-20T23:30Z"},
            r"below the horizon at 45.2° N, 15.0° E, where noon is at about 11:00 UTC",
        ),
    ],
)
def test_bad_requests_are_refused_before_any_work(plain, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        overflight.detect(plain.unseen, None, tmp_path, runner=None, **options)


def test_other_targets_have_no_solids_and_a_model_keeps_its_target(plain, tmp_path):
    model = overflight.load_model(plain.model)
    Model(model.about.model_copy(update={"target": "cover"}), model.fitted).save(tmp_path / "m")
    with pytest.raises(InputError, match=r"--format gltf is for roofs, but the model .* maps cover"):
        overflight.detect(plain.unseen, tmp_path / "m", tmp_path, formats="gltf")
    with pytest.raises(InputError, match="--target is roofs, but"):
        overflight.detect(plain.unseen, tmp_path / "m", tmp_path, target="roofs")


def test_training_takes_the_angles_that_it_is_given(plain, tmp_path):
    def runner(job):
        raise LookupError(job.spec["images"][0]["angles"])

    with pytest.raises(LookupError, match=r"'sun_elevation_deg': 4\d\.\d+, 'off_nadir_deg': 20"):
        overflight.train(
            plain.image,
            plain.labels,
            "roofs",
            tmp_path / "m",
            angles={"off_nadir_deg": 20},
            time="2024-08-20T08:30Z",
            runner=runner,
        )


def test_roofs_that_need_much_of_the_image_are_measured_in_parts_to_the_same_heights(town, tmp_path, monkeypatch):
    together = mapped(town, tmp_path)
    monkeypatch.setattr(heights, "_USUAL_PX", 500**2)
    assert np.array_equal(mapped(town, tmp_path).height_m, together.height_m, equal_nan=True)
