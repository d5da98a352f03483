"""Detection as it goes for a very large image, with the cells and the mask's windows made small."""

import json
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod

import overflight
from material import PLACE, UTM, iou, paint, read_layer, write_image, write_shapes
from overflight.errors import InputError
from overflight.given import rasters_at
from overflight.imagery.ground import moved, reproject
from overflight.imagery.raster import describe
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, write_marks
from overflight.labels.sizes import Sizes
from overflight.learning.model import Model
from overflight.objects import parts
from overflight.plans import export, findings
from overflight.plans.loop import run_in_loop
from overflight.viewing.findings import Findings
from overflight.writers import cog

SHAPE, CELL_PX = (420, 560), 192
GLADES = [shapely.Point(x, y).buffer(9 + x % 7) for x in range(48, 460, 48) for y in range(48, 400, 72)]
FOREST, COPSE = shapely.box(0, 10, 480, 420) - shapely.union_all(GLADES), shapely.box(510, 150, 540, 300)


@pytest.fixture(scope="module")
def land(tmp_path_factory):
    folder, pixels = tmp_path_factory.mktemp("land"), paint([FOREST, COPSE], SHAPE)
    pixels[:8, 500:] = 0
    image = write_image(folder / "land.tif", pixels, nodata=0)
    labels, model = write_shapes(folder / "land.gpkg", [FOREST, COPSE]), folder / "cover.model"
    overflight.train(image, labels, "cover", model, operators="match_colours,threshold,components")
    (whole,) = overflight.detect(image, model, folder / "whole", formats="gpkg,probability").images
    return SimpleNamespace(image=image, labels=labels, model=model, pixels=pixels, whole=whole)


@pytest.fixture
def _small_cells(monkeypatch):
    monkeypatch.setattr(parts, "CELL_PX", CELL_PX)
    monkeypatch.setattr(cog, "_WINDOW_PX", 128)


def plane(path):
    with rasterio.open(path) as file:
        return file.read(1)


def assert_is_the_land(layer):
    is_forest = layer.region == 1
    assert (is_forest.sum(), layer.region[~is_forest].tolist()) == (9, [2])
    assert layer.region_m2[is_forest] == pytest.approx(layer.area_m2[is_forest].sum(), abs=1e-3)
    assert layer.region_m2[~is_forest] == layer.area_m2[~is_forest]
    forest = shapely.union_all(layer.outlines[is_forest])
    assert forest.area == pytest.approx(shapely.area(layer.outlines[is_forest]).sum())
    assert len(forest.interiors) == len(GLADES)
    return forest


@pytest.mark.usefixtures("_small_cells")
def test_a_region_in_parts_is_the_same_ground_whatever_the_tiles(land, tmp_path):
    whole, layers = read_layer(land.whole.files[0]), []
    for size in (112, 1024):
        options = {"tile_size": size, "formats": "gpkg,fgb,probability"}
        (mapped,) = overflight.detect(land.image, land.model, tmp_path / str(size), **options).images
        package, flat, probability, mask = mapped.files
        layers.append(read_layer(package))
        assert (mapped.objects, mapped.area_m2) == (2, pytest.approx(land.whole.area_m2, rel=1e-4))
        assert iou(assert_is_the_land(read_layer(flat)), max(whole.outlines, key=shapely.area)) > 0.999
        assert (plane(mask) != plane(land.whole.files[-1])).mean() < 5e-4
        assert (plane(probability) == plane(land.whole.files[1])).all()
    one, other = (layer.outlines[np.argsort(layer.area_m2)] for layer in layers)
    assert iou(one, other).min() > 0.99999


@pytest.mark.usefixtures("_small_cells")
def test_a_region_in_parts_is_scored_against_its_label_in_parts(land):
    scores = overflight.evaluate(land.image, land.model, land.labels)
    assert (scores.hits, scores.misses, scores.false_alarms) == (10, 0, 0)
    assert scores.iou > 0.99


@pytest.mark.usefixtures("_small_cells")
def test_a_roof_wider_than_a_cell_comes_in_parts_that_meet(land, tmp_path):
    model = overflight.load_model(land.model)
    about = model.about.model_copy(update={"target": "roofs", "sizes": Sizes(typical_m=12, large_m=30)})
    Model(about, model.fitted).save(tmp_path / "roofs.model")
    (mapped,) = overflight.detect(land.image, tmp_path / "roofs.model", tmp_path, tile_size=256).images
    outlines = read_layer(mapped.files[0]).outlines
    assert (mapped.objects, len(outlines), len(shapely.union_all(outlines).geoms)) == (2, 10, 2)
    assert iou(shapely.union_all(outlines), FOREST | COPSE) > 0.98


@pytest.mark.usefixtures("_small_cells")
def test_findings_keep_a_regions_parts_together_also_when_it_is_corrected(land, tmp_path):
    (raster,) = rasters_at(land.image, None)
    job = findings.findings_job([raster], land.model, tmp_path / "found")
    with run_in_loop(job) as results:
        (found,) = findings.deliver(job.spec, results).images
    assert (found.objects, len(Findings(found.folder))) == (2, 10)

    (marks := tmp_path / "marks").mkdir()
    added, erased = shapely.box(470, 20, 490, 40), shapely.box(200, 10, 220, 20)
    write_marks(Marks(np.array([added, erased]), np.array(["yes", "no"]), Form.POLYGONS), raster, marks / "land.gpkg")
    job = export.export_job([(raster, found.folder)], "shp", None, tmp_path, corrections=marks)
    with run_in_loop(job) as results:
        file = export.deliver(job.spec, results).file
    with ZipFile(file) as archive:
        assert archive.namelist() == [f"land.{ending}" for ending in ("shp", "shx", "dbf", "cpg", "prj")]
    assert iou(assert_is_the_land(read_layer(file)), (FOREST | added) - erased) > 0.99


def test_probabilities_are_the_map_that_the_regions_were_cut_from(land, tmp_path):
    _, probability, mask = land.whole.files
    with rasterio.open(probability) as file:
        assert (file.crs, file.transform, file.scales, file.nodata) == (UTM, PLACE, (0.01,), 255)
    percent, known = plane(probability), plane(mask)
    assert ((percent == 255) == (land.pixels[..., 0] == 0)).all()
    assert 90 < np.median(percent[known == 1]) <= 100
    assert np.median(percent[known == 0]) < 10

    finer = write_image(
        tmp_path / "a.tif", land.pixels[:96, :96].repeat(2, 0).repeat(2, 1), UTM, PLACE @ Affine.scale(0.5)
    )
    (mapped,) = overflight.detect(finer, land.model, tmp_path, formats="probabilities").images
    assert ((plane(mapped.files[0])[::2, ::2] > 50) == (percent[:96, :96] > 50)).mean() > 0.99


def test_rules_give_no_probabilities(land, tmp_path):
    with pytest.raises(InputError, match="needs a --model"):
        overflight.detect(land.image, None, tmp_path, target="roofs", formats="probability")


def test_an_image_with_nothing_in_it_gives_a_file_in_every_format(land, tmp_path):
    image = write_image(tmp_path / "a.b.tif", paint([], (40, 40)))
    formats = "GeoPackage,geojson,shapefile,parquet,fgb,coco,csv,probability"
    (mapped,) = overflight.detect(image, land.model, tmp_path / "out", formats=formats).images
    endings = "gpkg geojson shp shx dbf cpg prj parquet fgb coco.json csv probability.tif mask.tif"
    assert [path.name for path in mapped.files] == [f"a.b.{ending}" for ending in endings.split()]
    assert set(read_layer(tmp_path / "out/a.b.shp").fields) == {"score", "area_m2", "region", "region_m2"}
    assert json.loads((tmp_path / "out/a.b.coco.json").read_text())["annotations"] == []
    assert not plane(mapped.files[-1]).any()


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(9e-6, 0, 10, 0, -4.5e-6, 60)),
        ("EPSG:2263", Affine(1.64, 0, 990_000, 0, -1.64, 200_000)),  # US survey feet
        ("EPSG:3857", Affine(2.4, 0, 1_740_000, 0, -2.4, 14_400_000)),  # Svalbard
    ],
)
def test_areas_are_ground_square_metres(land, tmp_path, crs, transform):
    image = write_image(tmp_path / "a.tif", land.pixels[120:320, 400:], crs, transform)
    found = read_layer(overflight.detect(image, land.model, tmp_path).images[0].files[0], transform)
    degrees = shapely.transform(moved(found.outlines, transform), lambda xy: reproject(xy, crs, "EPSG:4326"))
    geodesic_m2 = [Geod(ellps="WGS84").geometry_area_perimeter(outline)[0] for outline in degrees]
    assert found.area_m2 == pytest.approx(geodesic_m2, rel=1e-4)
    assert found.area_m2.min() == pytest.approx(COPSE.area * describe(image).resolution_m ** 2, rel=0.02)
