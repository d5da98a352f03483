import csv
import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import CRS, Geod

from material import PLACE, UTM, write_image
from overflight.errors import OutputError
from overflight.imagery.ground import mended, moved, reproject
from overflight.imagery.raster import describe
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.truth import regions
from overflight.writers import WRITERS, Rows, Table, layers

YARD = shapely.box(1 / 3, 2, 30.1, 20).difference(shapely.box(5, 5, 9, 9))
PAIR = shapely.box(40, 1, 44, 6) | shapely.box(50, 1, 57, 6)
TEXTS, NUMBERS = ["=Zoë's 屋根", "b"], [123456789012.3456, np.nan]


def image_at(folder, crs=UTM, transform=PLACE):
    return describe(write_image(folder / "é.tif", np.ones((48, 64), np.uint8), crs, transform), 0.5)


@pytest.fixture(scope="module")
def raster(tmp_path_factory):
    return image_at(tmp_path_factory.mktemp("image"))


def written(name, raster, folder, shapes=(YARD, PAIR), **options):
    """An empty batch, then one for each shape."""
    in_map = moved(np.array(shapes, object), raster.to_map)
    columns = {"note": np.array(TEXTS, object), "height_sd_m": np.array(NUMBERS)}
    spans = [slice(0), *(slice(n, n + 1) for n in range(len(shapes)))]
    batches = (Rows(in_map[span], {name: column[span] for name, column in columns.items()}) for span in spans)
    path = folder / f"out.{WRITERS[name].ending}"
    WRITERS[name].write(Table("roofs", raster, batches, **options), path)
    assert {each.name for each in folder.glob("out.*")} == {f"out.{end}" for end in WRITERS[name].endings(raster)}
    return path


def read(path):
    """The shapes, the two columns and the CRS, by readers that are not Overflight's."""
    if path.suffix == ".parquet":
        table = pyarrow.parquet.read_table(path)
        crs = json.loads(table.schema.metadata[b"geo"])["columns"]["geometry"]["crs"]
        wkb, *columns = (table[name].to_numpy() for name in ("geometry", "note", "height_sd_m"))
        return shapely.from_wkb(wkb), *columns, crs and CRS.from_json_dict(crs)
    about, _, wkb, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(wkb), *columns, about["crs"]


@pytest.mark.parametrize("name", ["gpkg", "shp", "parquet", "fgb"])
@pytest.mark.parametrize("crs", [UTM, None])
def test_shapes_text_nulls_and_the_crs_come_back_exactly(name, crs, tmp_path):
    raster = image_at(tmp_path, crs)
    shapes, texts, numbers, found_crs = read(written(name, raster, tmp_path))
    assert shapely.equals(shapes, moved(np.array([YARD, PAIR]), raster.to_map)).all()
    assert texts.tolist() == TEXTS
    np.testing.assert_array_equal(numbers, NUMBERS)
    assert found_crs == crs


@pytest.mark.parametrize("name", ["gpkg", "shp", "parquet", "fgb"])
def test_no_shapes_make_a_file_with_its_columns_and_crs(name, raster, tmp_path):
    shapes, texts, numbers, crs = read(written(name, raster, tmp_path, [], may_reorder=True))
    assert (len(shapes), len(texts), len(numbers), crs) == (0, 0, 0, UTM)


def test_no_shapes_make_valid_text_files(raster, tmp_path):
    paths = {
        name: written(name, raster, tmp_path / name, [])
        for name in ("geojson", "coco", "csv")
        if not (tmp_path / name).mkdir()
    }
    assert json.loads(paths["geojson"].read_text())["features"] == []
    assert json.loads(paths["coco"].read_text())["annotations"] == []
    assert paths["csv"].read_text("utf-8-sig") == "image,x,y,longitude,latitude,note,height_sd_m,crs,WKT\n"


def test_a_shapefile_has_short_names_and_says_its_encoding(raster, tmp_path):
    path = written("shp", raster, tmp_path)
    assert pyogrio.read_info(path)["fields"].tolist() == ["note", "height_sd"]
    assert path.with_suffix(".cpg").read_text() == "UTF-8"


def test_what_a_shapefile_cannot_hold_is_refused(raster, tmp_path, monkeypatch):
    with pytest.raises(OutputError, match="both points and polygons"):
        written("shp", raster, tmp_path, [YARD, shapely.Point(3, 4)], geometry_type="Unknown")
    monkeypatch.setattr(layers, "MOST_SHAPEFILE_BYTES", 400)
    with pytest.raises(OutputError, match=r"é\.tif pass the 2 GB"):
        written("shp", raster, tmp_path)


def test_geoparquet_says_what_its_specification_asks(raster, tmp_path):
    table = pyarrow.parquet.read_table(written("parquet", raster, tmp_path))
    about = json.loads(table.schema.metadata[b"geo"])
    column = about["columns"][about["primary_column"]]
    assert (about["version"], column["encoding"], column["geometry_types"]) == ("1.1.0", "WKB", ["MultiPolygon"])
    shapes = shapely.from_wkb(table["geometry"].to_numpy())
    assert (shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOLYGON).all()
    assert shapely.is_ccw(shapely.get_rings(shapes[0].geoms[0])).tolist() == [True, False]
    boxes = [[row[name][side] for name, side in column["covering"]["bbox"].values()] for row in table.to_pylist()]
    assert boxes == shapely.bounds(shapes).tolist()


def test_a_sheet_keeps_text_as_text_and_every_digit_of_an_outline(raster, tmp_path):
    with written("csv", raster, tmp_path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["note"], row["height_sd_m"]) for row in rows] == [("'" + TEXTS[0], str(NUMBERS[0])), ("b", "")]
    assert (rows[0]["image"], rows[0]["crs"]) == ("é.tif", UTM)
    shapes = shapely.from_wkt([row["WKT"] for row in rows])
    assert shapely.equals(shapes, moved(np.array([YARD, PAIR]), PLACE)).all()
    assert all(shape.contains(shapely.Point(row["x"], row["y"])) for shape, row in zip(shapes, rows, strict=True))


def geojson_shapes(path):
    collection = json.loads(path.read_text("utf-8"))
    assert "crs" not in collection
    return np.array([shapely.geometry.shape(each["geometry"]) for each in collection["features"]])


@pytest.mark.parametrize("transform", [PLACE, PLACE @ Affine.scale(1, -1)])
def test_geojson_is_in_degrees_and_keeps_the_right_hand_rule(transform, tmp_path):
    raster = image_at(tmp_path).model_copy(update={"transform": tuple(transform)[:6]})
    yard, _ = geojson_shapes(written("geojson", raster, tmp_path))
    assert shapely.is_ccw(shapely.get_rings(yard.geoms[0])).tolist() == [True, False]
    back = shapely.transform(yard, lambda xy: reproject(xy, "EPSG:4326", UTM))
    assert back.hausdorff_distance(moved(YARD, transform).item()) < 1e-6


@pytest.mark.parametrize("crs", ["EPSG:32760", "EPSG:4326"])
def test_geojson_is_cut_at_the_antimeridian(crs, tmp_path):
    ((x, y),), side = reproject(np.array([[180.0, -16.8]]), "EPSG:4326", crs), 0.5 if crs != "EPSG:4326" else 5e-6
    raster = image_at(tmp_path, crs, Affine(side, 0, x - 20 * side, 0, -side, y))
    yard, pair = geojson_shapes(written("geojson", raster, tmp_path))
    west, east = sorted(yard.geoms, key=lambda part: -part.bounds[0])
    assert (west.bounds[2], east.bounds[0]) == (180, -180)
    assert -180 < pair.bounds[0] < pair.bounds[2] < -179.99
    area_m2 = Geod(ellps="WGS84").geometry_area_perimeter(yard)[0]
    assert area_m2 == pytest.approx(raster.grid().areas_m2(np.array([YARD]))[0], rel=1e-4)


def test_geojson_of_an_image_with_no_crs_is_in_its_pixels(tmp_path):
    assert shapely.equals(geojson_shapes(written("geojson", image_at(tmp_path, None), tmp_path))[1], PAIR)


def coco_shapes(annotations):
    rings = ([np.reshape(ring, (-1, 2)) for ring in each["segmentation"]] for each in annotations)
    return np.array([shapely.MultiPolygon([shapely.Polygon(ring) for ring in own]) for own in rings], object)


def test_coco_is_in_pixels_with_boxes_and_areas(raster, tmp_path):
    coco = json.loads(written("coco", raster, tmp_path).read_text())
    assert coco["images"] == [{"id": 1, "file_name": "é.tif", "width": 64, "height": 48}]
    assert coco["categories"] == [{"id": 1, "name": "roofs"}]
    _, pair = coco["annotations"]
    assert (pair["id"], pair["bbox"], pair["area"], pair["attributes"]) == (2, [40, 1, 17, 5], 55, {"note": "b"})
    assert shapely.equals(coco_shapes([pair])[0], PAIR)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), share=st.floats(0.6, 0.95))
def test_cocos_slit_rings_cover_the_same_ground(raster, tmp_path_factory, seed, share):
    pixels, path = np.random.default_rng(seed).random((20, 24)) < share, tmp_path_factory.mktemp("coco") / "a.json"
    outlines, _ = regions(pixels)
    table = Table("cover", raster, [])
    WRITERS["coco"].write(replace(table, batches=[Rows(moved(outlines, PLACE), {})]), path)
    slit = coco_shapes(json.loads(path.read_text())["annotations"])
    assert (shapely.area(slit) == shapely.area(outlines)).all()
    assert shapely.equals(mended(slit), outlines).all()
    assert ((burn(slit, whole(pixels.shape)) > 0) == pixels).all()
