import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

import overflight
from material import PLACE, UTM, iou, paint, read_layer, write_image, write_shapes
from overflight.errors import ImageError
from overflight.imagery.ground import moved, reproject
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.learning.model import Model
from overflight.operators.library import LIBRARY


def detect(image, model, out, transform=PLACE, **options):
    return read_layer(overflight.detect(image, model, out, **options).images[0].files[0], transform)


def best_iou(found, truth):
    return iou(found[None], np.asarray(truth)[:, None]).max(axis=1)


def retargeted(plain, path, **changes):
    model = overflight.load_model(plain.model)
    Model(model.about.model_copy(update=changes), model.fitted).save(path)
    return path


def test_roofs_come_out_squared_in_place_with_score_and_area(plain, tmp_path):
    found = detect(plain.unseen, plain.model, tmp_path)
    assert (found.crs, set(found.fields)) == (UTM, {"score", "area_m2", "height_m", "height_sd_m", "eaves_m"})
    assert len(found.outlines) == len(plain.truth)
    assert best_iou(found.outlines, plain.truth).min() > 0.85
    assert shapely.is_valid(found.outlines).all()
    assert np.mean(shapely.get_num_coordinates(found.outlines) == 5) > 0.9
    assert found.area_m2 == pytest.approx(shapely.area(found.outlines) / 4, rel=2e-3)
    assert ((found.score > 0.5) & (found.score <= 1)).all()


def test_the_mask_and_the_geojson_show_the_same_objects(plain, tmp_path):
    found = detect(plain.unseen, plain.model, tmp_path, formats=["gpkg", "geojson"])
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"unseen.gpkg", "unseen.geojson", "unseen.mask.tif"}
    with rasterio.open(tmp_path / "unseen.mask.tif") as mask:
        assert (mask.crs, mask.transform) == (UTM, PLACE)
        assert (mask.read(1) == (burn(found.outlines, whole(mask.shape)) > 0)).all()
    assert "crs" not in json.loads((tmp_path / "unseen.geojson").read_text())
    degrees = read_layer(tmp_path / "unseen.geojson", Affine.identity())
    back = moved(shapely.transform(degrees.outlines, lambda xy: reproject(xy, "EPSG:4326", UTM)), ~PLACE)
    assert iou(back, found.outlines).min() > 0.999
    assert degrees.score == pytest.approx(found.score)


@pytest.mark.parametrize("tile_size", [64, 176, 336])
def test_the_size_of_tiles_does_not_change_the_objects(plain, tmp_path, tile_size):
    whole_image, tiled = (detect(plain.unseen, plain.model, tmp_path, tile_size=size) for size in (None, tile_size))
    assert len(tiled.outlines) == len(whole_image.outlines)
    assert best_iou(tiled.outlines, whole_image.outlines).min() > 0.999


@pytest.mark.parametrize("target", ["roofs", "cover"])
@pytest.mark.parametrize(
    "roof",
    [shapely.box(244, 246, 270, 266), shapely.box(70, 160, 450, 350).difference(shapely.box(225, 230, 285, 280))],
)
def test_a_roof_across_tiles_comes_out_once_with_its_courtyard(plain, tmp_path, roof, target):
    image = write_image(tmp_path / "a.tif", paint([roof], (512, 512)))
    model = retargeted(plain, tmp_path / "m", target=target)
    (one_tile,), (four,), (many,) = (detect(image, model, tmp_path, tile_size=size).outlines for size in (512, 256, 96))
    assert iou(one_tile, roof) > 0.9
    assert min(iou(four, one_tile), iou(many, one_tile)) > 0.999
    assert [len(part.interiors) for part in four.geoms] == [len(roof.interiors)]


@pytest.mark.parametrize(
    "pixels",
    [
        paint([], (90, 70)),
        np.zeros((300, 200, 3), np.uint8),
        np.full((300, 200, 3), (200, 150, 130), np.uint8),
        paint([], (1, 1)),
    ],
)
def test_an_image_with_nothing_in_it_gives_an_empty_layer(plain, tmp_path, pixels):
    found = detect(
        write_image(tmp_path / "a.tif", pixels, nodata=0), plain.model, tmp_path, formats=["gpkg", "geojson"]
    )
    assert (len(found.outlines), found.crs, set(found.fields)) == (
        0,
        UTM,
        {"score", "area_m2", "height_m", "height_sd_m", "eaves_m"},
    )
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []


def test_missing_ground_has_no_objects_and_is_unknown_in_the_mask(plain, tmp_path):
    pixels = plain.pixels.copy()
    pixels[:, 336:] = 255
    found = detect(write_image(tmp_path / "a.tif", pixels, nodata=255), plain.model, tmp_path)
    assert len(found.outlines) == (shapely.bounds(plain.truth)[:, 0] < 336).sum()
    with rasterio.open(tmp_path / "a.mask.tif") as mask:
        assert ((mask.read_masks(1) == 0) == (np.arange(672) >= 336)).all()


@pytest.mark.parametrize("scale", [0.7, 2.5])
def test_other_resolutions_are_resampled_to_the_models(plain, tmp_path, scale):
    pixels = cv2.resize(plain.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = detect(write_image(tmp_path / "a.tif", pixels, UTM, PLACE @ Affine.scale(1 / scale)), plain.model, tmp_path)
    assert len(found.outlines) == len(plain.truth)
    assert best_iou(found.outlines, plain.truth).mean() > 0.9


def test_with_no_georeferencing_outlines_are_in_pixels_and_an_array_gives_the_same(plain, tmp_path):
    image = write_image(tmp_path / "a.png", plain.pixels, None)
    found = detect(image, plain.model, tmp_path, Affine.identity(), resolution=0.5, formats=["gpkg", "geojson"])
    assert found.crs is None
    assert best_iou(found.outlines, plain.truth).min() > 0.85
    assert iou(read_layer(tmp_path / "a.geojson", Affine.identity()).outlines, found.outlines).min() > 0.999
    in_memory = overflight.detect_array(plain.pixels, plain.model, 0.5)
    assert shapely.equals(in_memory.outlines, found.outlines).all()
    assert (in_memory.area_m2 == found.area_m2).all()
    assert (in_memory.mask == (burn(found.outlines, whole(in_memory.mask.shape)) > 0)).all()


def test_an_array_with_its_bands_first_is_refused(plain):
    with pytest.raises(ImageError, match=r"\(rows, columns, 3\).*\(3, 560, 672\)"):
        overflight.detect_array(plain.pixels.transpose(2, 0, 1), plain.model, 0.5)


def test_the_area_takes_roofs_whole_and_cuts_cover(plain, tmp_path):
    ground = shapely.box(0, 0, 200, 300)
    options = {"area": write_shapes(tmp_path / "area.geojson", [ground]), "tile_size": 128}
    everything = detect(plain.unseen, plain.model, tmp_path).outlines
    roofs = detect(plain.unseen, plain.model, tmp_path, **options).outlines
    assert best_iou(everything, roofs).min() > 0.999
    assert len(roofs) == pytest.approx(shapely.within(shapely.centroid(plain.truth), ground).sum(), abs=1)
    cover = shapely.union_all(
        detect(plain.unseen, retargeted(plain, tmp_path / "m", target="cover"), tmp_path, **options).outlines
    )
    assert cover.within(ground.buffer(1))
    assert iou(cover, shapely.union_all(plain.truth).intersection(ground)) > 0.9


@pytest.mark.parametrize("form", [Form.BOXES, Form.POINTS])
def test_crowns_have_a_diameter_unless_they_were_learned_from_points(plain, tmp_path, form):
    found = detect(plain.unseen, retargeted(plain, tmp_path / "m", target="crowns", form=form), tmp_path)
    if form is Form.POINTS:
        assert set(found.fields) == {"score", "area_m2"}
    else:
        assert np.pi * (found.diameter_m / 2) ** 2 == pytest.approx(found.area_m2, rel=1e-3)


@pytest.mark.parametrize("convert", [np.int64, np.uint16, np.float32, lambda pixels: pixels / 255])
def test_eight_bit_values_in_a_wider_type_give_the_same_objects(plain, convert):
    narrow, wide = (overflight.detect_array(each, plain.model, 0.5) for each in (plain.pixels, convert(plain.pixels)))
    assert narrow.score.tolist() == wide.score.tolist()


def test_a_deep_image_gets_the_stretch_of_the_models_training(plain, tmp_path):
    model = retargeted(plain, tmp_path / "m", stretch=(0, 4080))
    narrow, deep = (overflight.detect_array(each, model, 0.5) for each in (plain.pixels, plain.pixels * np.uint16(16)))
    assert narrow.score.tolist() == deep.score.tolist()


def test_cover_in_the_area_is_kept_when_its_middle_lies_in_a_tile_outside(plain, tmp_path):
    image = write_image(tmp_path / "a.tif", paint([shapely.box(105, 40, 140, 70)], (128, 256)))
    area = write_shapes(tmp_path / "area.gpkg", [shapely.box(130, 0, 256, 128)])
    (region,) = detect(
        image, retargeted(plain, tmp_path / "m", target="cover"), tmp_path, area=area, tile_size=128
    ).outlines
    assert iou(region, shapely.box(130, 40, 140, 70)) > 0.8


def test_a_world_file_puts_a_photos_outlines_where_a_gis_draws_it(plain, tmp_path):
    image = write_image(tmp_path / "a.png", plain.pixels, None)
    (tmp_path / "a.wld").write_text("1\n0\n0\n-1\n0.5\n-0.5\n")
    found = detect(image, plain.model, tmp_path, Affine.scale(1, -1), resolution=0.5)
    assert best_iou(found.outlines, plain.truth).min() > 0.85


def test_the_mask_of_a_small_area_shows_its_roofs_whole_and_nothing_else(plain, tmp_path):
    image = write_image(tmp_path / "a.tif", np.tile(plain.pixels[:112], (1, 7, 1)))
    area = write_shapes(tmp_path / "area.gpkg", [shapely.box(1400, 0, 1490, 112)])
    found = detect(image, plain.model, tmp_path, area=area)
    with rasterio.open(tmp_path / "a.mask.tif") as mask:
        values = mask.read(1)
    roofs, columns = burn(found.outlines, whole(values.shape)) > 0, np.arange(values.shape[1])
    assert roofs[:, 1490:].any()
    assert (values == np.where(roofs, 1, np.where((columns >= 1400) & (columns < 1490), 0, 255))).all()


def test_an_operator_that_looks_very_far_still_leaves_tiles(plain, tmp_path, monkeypatch):
    monkeypatch.setitem(LIBRARY, "threshold", replace(LIBRARY["threshold"], halo_px=1100))
    assert len(detect(plain.unseen, plain.model, tmp_path).outlines) == len(plain.truth)
