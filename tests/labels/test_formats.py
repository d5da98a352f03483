"""One scene's labels, written in every form, are the same shapes in the same place."""

import json
import struct
import zipfile
from itertools import groupby
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow
import pyarrow.parquet
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyproj import CRS

from material import PLACE, UTM, iou, write_image, write_shapes
from overflight.errors import LabelError
from overflight.imagery.ground import moved, reproject
from overflight.imagery.raster import find_images
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import whole
from overflight.labels import limits
from overflight.labels.classes import Classes
from overflight.labels.drawing import burn
from overflight.labels.formats import READERS
from overflight.labels.forms import Form
from overflight.labels.importing import read_marks
from overflight.labels.intake import Intake
from overflight.labels.reading import LabelReading
from overflight.targets import TARGETS
from overflight.writers import WRITERS, Rows, Table

SHAPE, SAME = (100, 120), Affine.identity()
SLANTED, CAR = shapely.Polygon([(70.5, 10), (90, 15.25), (85, 35), (66, 30)]), shapely.box(40, 5, 44, 9)
HALL = shapely.box(50, 50, 100, 90) - shapely.box(60, 60, 70, 70)
SOLID = np.array([shapely.box(10, 20, 30, 60), SLANTED])
ROOFS, BOXES, POINTS = np.append(SOLID, HALL), shapely.envelope(SOLID), shapely.points([(20.5, 40.5), (77.5, 22.5)])


def assert_same(found, wanted):
    assert len(found) == len(wanted)
    assert shapely.hausdorff_distance(found, wanted).max() < 0.01


def placed(shapes, crs):
    return shapely.transform(moved(np.array(shapes), PLACE), lambda xy: reproject(xy, UTM, crs))


def layer(path, shapes=ROOFS, crs=UTM, says=..., columns=None, **options):
    """`says` is the CRS that the file gives, if that is not the true one."""
    path.parent.mkdir(exist_ok=True)
    columns, shapes = columns or {}, placed(shapes, crs)
    values = [np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()]
    options |= {"crs": says if isinstance(says, str) else crs, "geometry_type": "Unknown"}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), values, list(columns), **options)
    if says is None:
        path.with_suffix(".prj").unlink()
    return path


def text(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), "utf-8")
    return path


def zipped(path, *files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"deep/{file.relative_to(path.parent)}")
    return path


def zipped_shapefile(path, **options):
    return zipped(path, *layer(path.with_name("parts") / "x.shp", **options).parent.iterdir())


def parquet(path, shapes, columns=None, **about):
    geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB", **about}}}
    table = pyarrow.table({"shape": shapely.to_wkb(shapes), **(columns or {})})
    pyarrow.parquet.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    return path


def coco(path, annotations, names=("C:\\survey\\A.jpg",), size=SHAPE):
    images = [{"id": n, "file_name": name, "height": size[0], "width": size[1]} for n, name in enumerate(names)]
    categories = [{"id": 1, "name": "Roof"}, {"id": 2, "name": "car"}]
    listed = [{"image_id": 0, "category_id": 1} | each for each in annotations]
    return text(path, json.dumps({"annotations": listed, "images": images, "categories": categories}))


def ring(shape):
    return {"segmentation": [shapely.get_coordinates(shape)[:-1].ravel().tolist()]}


def bbox(shape):
    left, top, right, bottom = shape.bounds
    return {"bbox": [left, top, right - left, bottom - top], "segmentation": []}


def runs(mask, as_text=True):
    """As in COCO's `rleToString`."""
    counts = [len(list(run)) for _, run in groupby([False, *mask.T.ravel().tolist()])]
    counts[0] -= 1
    letters = []
    for number, count in enumerate(counts):
        value, more = count - (counts[number - 2] if number > 2 else 0), True
        while more:
            group, value = value & 31, value >> 5
            more = value != (-1 if group & 16 else 0)
            letters.append(chr(48 + group + 32 * more))
    return {"segmentation": {"size": mask.shape, "counts": "".join(letters) if as_text else counts}}


def drawn(shape):
    return burn(np.array([shape]), whole(SHAPE)) > 0


def yolo(path, shapes, ids=(0, 0, 1), as_boxes=False):
    def numbers(shape):
        xy = shapely.get_coordinates(shape)[:-1] / SHAPE[::-1]
        return (np.append((xy.min(0) + xy.max(0)) / 2, np.ptp(xy, axis=0)) if as_boxes else xy.ravel()).tolist()

    return text(path, *(" ".join(map(str, [id, *numbers(shape)])) for id, shape in zip(ids, shapes, strict=False)))


def voc(path, shapes, names=("roof", "roof", "car")):
    box = (
        "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    objects = (box.format(name, *shape.bounds) for name, shape in zip(names, shapes, strict=False))
    return text(path, "<annotation>", *objects, "</annotation>")


def table(path, header, rows, pattern="{}"):
    return text(path, header, *(pattern.format(",".join(map(str, row))) for row in np.asarray(rows).tolist()))


def wkt(path, shapes, header="WKT", pattern='"{}"'):
    return table(path, header, shapely.to_wkt(shapes, rounding_precision=-1)[:, None], pattern)


def xy(crs):
    return shapely.get_coordinates(placed(POINTS, crs))


def esri(path):
    layer(path, crs="EPSG:3035").with_suffix(".prj").write_text(CRS("EPSG:3035").to_wkt("WKT1_ESRI"))
    return path


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-50])
    return path


def kml(path):
    return layer(path, crs="EPSG:4326", driver="KML")


def geojson(path, shapes):
    features = [{"type": "Feature", "geometry": json.loads(each)} for each in shapely.to_geojson(shapes)]
    return text(path, "\ufeff" + json.dumps({"type": "FeatureCollection", "features": features}))


def high(path):
    wkb = shapely.to_wkb(shapely.force_3d(placed(ROOFS, "EPSG:4326"), 300))
    pyogrio.raw.write(path, wkb, [], [], crs="EPSG:4326+5773", geometry_type="Polygon Z")
    return path


SIZED = "filename,width,height,xmin,ymin,xmax,ymax"
FORMS = {
    "geojson": (ROOFS, lambda f: geojson(f / "l.json", placed(ROOFS, "EPSG:4326"))),
    "geojson in metres": (ROOFS, lambda f: geojson(f / "l.geojson", placed(ROOFS, UTM))),
    "compound crs and z": (ROOFS, lambda f: high(f / "l.gpkg")),
    "one multipolygon": (ROOFS, lambda f: layer(f / "l.gpkg", [shapely.MultiPolygon(list(ROOFS))])),
    "closed lines": (SOLID, lambda f: layer(f / "l.gpkg", shapely.boundary(SOLID))),
    "an empty layer beside": (ROOFS, lambda f: write_shapes(layer(f / "l.gpkg"), [], layer="empty")),
    "esri wkt": (ROOFS, lambda f: esri(f / "l.shp")),
    "no prj": (ROOFS, lambda f: layer(f / "l.shp", says=None)),
    "no prj, degrees": (ROOFS, lambda f: layer(f / "l.shp", crs="EPSG:4326", says=None)),
    "zipped shapefile": (ROOFS, lambda f: zipped_shapefile(f / "l.zip", crs="EPSG:3857")),
    "a folder with a zip": (ROOFS, lambda f: zipped_shapefile(f / "a.ZIP").parent),
    "kml": (ROOFS, lambda f: kml(f / "l.kml")),
    "kmz": (ROOFS, lambda f: zipped(f / "l.kmz", kml(f / "doc.kml"))),
    "parquet in degrees": (ROOFS, lambda f: parquet(f / "l.parquet", placed(ROOFS, "EPSG:4326"))),
    "parquet": (ROOFS, lambda f: parquet(f / "l.parquet", placed(ROOFS, "EPSG:3857"), crs=CRS(3857).to_json_dict())),
    "coco": (ROOFS, lambda f: coco(f / "l.json", [*map(ring, SOLID), runs(drawn(HALL))])),
    "coco, plain runs": (
        ROOFS[::2],
        lambda f: coco(f / "l.json", [runs(drawn(s), False) | {"iscrowd": 1} for s in ROOFS[::2]]),
    ),
    "coco boxes": (BOXES, lambda f: coco(f / "_annotations.coco.json", map(bbox, BOXES)).parent),
    "voc": (BOXES, lambda f: voc(f / "A.XML", BOXES).parent),
    "yolo": (SOLID, lambda f: yolo(f / "a.txt", SOLID).parent),
    "yolo boxes": (BOXES, lambda f: zipped(f / "l.zip", yolo(f / "labels" / "a.txt", BOXES, as_boxes=True))),
    "deepforest": (
        BOXES,
        lambda f: table(f / "l.csv", "image_path,xmin,ymin,xmax,ymax,label", shapely.bounds(BOXES), "a.tif,{},Tree"),
    ),
    "with the image's size": (BOXES, lambda f: table(f / "l.csv", SIZED, shapely.bounds(BOXES), "a.tif,120,100,{}")),
    "with the boxes' sizes": (
        BOXES,
        lambda f: text(f / "l.csv", SIZED, "a.tif,20,40,10,20,30,60", "a.tif,24,25,66,10,90,35"),
    ),
    "wkt in pixels": (ROOFS, lambda f: wkt(f / "l.csv", ROOFS, "image_path,geometry", 'rgb/a.tif,"{}"')),
    "wkt on the map": (ROOFS, lambda f: wkt(f / "l.csv", placed(ROOFS, UTM))),
    "wkt in degrees": (ROOFS, lambda f: wkt(f / "l.csv", placed(ROOFS, "EPSG:4326"))),
    "wkt with srid": (ROOFS, lambda f: wkt(f / "l.csv", placed(ROOFS, "EPSG:3857"), "geom", '"SRID=3857;{}"')),
    "pixels": (POINTS, lambda f: text(f / "l.csv", "x,y", "20,40", "77,22")),
    "degrees": (POINTS, lambda f: table(f / "l.csv", "Latitude (°),Lon", xy("EPSG:4326")[:, ::-1])),
    "x and y in degrees": (POINTS, lambda f: table(f / "l.csv", "X,Y", xy("EPSG:4326"))),
    "x and y on the map": (
        POINTS,
        lambda f: text(f / "l.csv", "x;y", *(f"{x:,};{y:,}".translate({44: 46, 46: 44}) for x, y in xy(UTM))),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_shapes(read, tmp_path, form):
    wanted, write = FORMS[form]
    found = read(write(tmp_path))
    assert found.form is {id(BOXES): Form.BOXES, id(POINTS): Form.POINTS}.get(id(wanted), Form.POLYGONS)
    assert_same(found.a.shapes, wanted)
    assert found.a.known.all()


WITH_CAR, KINDS = np.append(BOXES, CAR), ["Roof", "roof ", "car"]


def yolo_named(folder, name, contents):
    text(folder / name, contents)
    return yolo(folder / "labels" / "train" / "a.txt", WITH_CAR, as_boxes=True).parent


@pytest.mark.parametrize(
    ("write", "roof"),
    [
        (lambda f: layer(f / "l.shp", WITH_CAR, columns={"Class": KINDS}), "roof"),
        (lambda f: layer(f / "l.gpkg", WITH_CAR, columns={"class_id": [1.0, 3.0, 2.0]}), "CLASS_ID=1,3"),
        (lambda f: parquet(f / "l.parquet", placed(WITH_CAR, "EPSG:4326"), {"label": KINDS}), "roof"),
        (lambda f: coco(f / "l.json", [*map(bbox, BOXES), bbox(CAR) | {"category_id": 2}]), "roof"),
        (lambda f: voc(f / "a.xml", WITH_CAR), "Roof"),
        (lambda f: yolo(f / "a.txt", WITH_CAR), "0"),
        (lambda f: yolo_named(f, "data.yaml", "names: {0: roof, 1: car}"), "roof"),
        (lambda f: yolo_named(f, "labels/train/classes.txt", "roof\r\ncar\r\n"), "roof"),
        (lambda f: table(f / "l.csv", "xmin,ymin,xmax,ymax,label", np.c_[shapely.bounds(WITH_CAR), KINDS]), "roof"),
    ],
)
def test_one_of_several_classes_must_be_chosen(read, tmp_path, write, roof):
    path = write(tmp_path)
    with pytest.raises(LabelError, match=r"several classes: .*\(1\).*--class"):
        read(path)
    found = read(path, classes=roof)
    assert_same(found.a.shapes, BOXES)
    assert "Dropped 1 shape(s) of other classes" in found.remarks


def test_classes_may_be_taken_together_or_by_any_column(read, tmp_path):
    path = layer(tmp_path / "l.gpkg", WITH_CAR, columns={"building": ["yes", "shed", ""], "label": KINDS})
    assert len(read(path, classes="all").a.shapes) == 3
    assert_same(read(path, classes="building=all").a.shapes, BOXES)
    misspelt = read(voc(tmp_path / "a.xml", WITH_CAR, ["Ch\u00eane", "Ch\u00ean", "che\u0302ne"]))
    assert len(misspelt.a.shapes) == 3
    assert "ch\u00eane (2), ch\u00ean (1) as spellings of one class" in misspelt.remarks
    with pytest.raises(LabelError, match=r"class tree: label holds roof \(2\), car \(1\)"):
        read(path, classes="tree")
    with pytest.raises(LabelError, match=r"no column for --class to look in. Its columns are: building, label"):
        read(path, classes="use=house")


def test_a_shapefile_in_an_old_encoding_is_read_beside_its_image_and_its_notes(read, tmp_path):
    rasters = find_images([write_image(tmp_path / "a.tif", np.zeros(SHAPE, np.uint8))])
    layer(tmp_path / "l.shp", WITH_CAR, columns={"class": ["toit", "toit", "v\u00e9lo"]}, encoding="cp1252")
    (tmp_path / "l.cpg").unlink()
    text(tmp_path / "a.tif.xml", "<metadata/>")
    assert_same(read(tmp_path, rasters, classes="toit").a.shapes, BOXES)


def test_a_few_outlines_among_boxes_count_as_boxes(read, tmp_path):
    found = read(coco(tmp_path / "l.json", [bbox(BOXES[0]), bbox(CAR), ring(SLANTED)]))
    assert (found.form, len(found.a.shapes)) == (Form.BOXES, 3)
    assert "1 outline(s) as boxes" in found.remarks


def test_a_box_that_cvat_rotated_is_turned_clockwise(read, tmp_path):
    box, angle = shapely.box(45, 45, 55, 55), np.degrees(np.arctan2(3, 4))
    attributes = f"<attributes><attribute><name>rotation</name><value>{angle}</value></attribute></attributes>"
    xml = voc(tmp_path / "a.xml", [box])
    for path in (
        coco(tmp_path / "l.json", [bbox(box) | {"attributes": {"rotation": angle}}]),
        text(xml, xml.read_text().replace("</object>", f"{attributes}</object>")),
    ):
        assert_same(read(path).a.shapes, [shapely.Polygon([(49, 43), (57, 49), (51, 57), (43, 51)])])


def test_labels_and_area_may_be_layers_of_one_file(read, tmp_path):
    path = layer(layer(tmp_path / "l.gpkg", layer="Roofs"), [shapely.box(0, 0, 40, 100)], layer="district")
    found = read(path, area=path, layers="roofs", area_layer="district")
    assert_same(found.a.shapes, ROOFS)
    assert found.a.known.sum() == 4000
    assert len(read(path, layers="all").a.shapes) == 4
    with pytest.raises(LabelError, match=r"2 layers: Roofs, district. Choose with --area-layer"):
        read(path, area=path, layers="roofs")
    with pytest.raises(LabelError, match=r"no layer 'houses' for --layer. It has: Roofs, district"):
        read(path, layers="houses")


@pytest.mark.parametrize(
    ("write", "crs"),
    [
        (lambda f: layer(f / "l.shp", crs="EPSG:3035", says=None), "3035"),
        (lambda f: layer(f / "l.gpkg", says="EPSG:32632"), "epsg:32633"),
        (lambda f: write_shapes(f / "l.gpkg", ROOFS, None, SAME), "pixels"),
    ],
)
def test_a_missing_or_wrong_crs_is_settled_by_the_flag(read, tmp_path, write, crs):
    with pytest.raises(LabelError, match=r"covers none.*--labels-crs"):
        read(path := write(tmp_path))
    assert_same(read(path, crs=crs).a.shapes, ROOFS)


def test_coordinates_that_fit_both_the_pixels_and_the_map_are_not_guessed(read, tmp_path):
    rasters = find_images(
        [write_image(tmp_path / "a.tif", np.zeros(SHAPE, np.uint8), UTM, Affine(1, 0, 0, 0, -1, 100))]
    )
    with pytest.raises(LabelError, match="--labels-crs pixels or --labels-crs map"):
        read(path := wkt(tmp_path / "l.csv", ROOFS), rasters)
    assert_same(read(path, rasters, crs="map").a.shapes, moved(ROOFS, rasters[0].to_map))
    with pytest.raises(LabelError, match="--labels-crs is a code"):
        LabelReading(crs="+init=file:1")


def test_what_was_clipped_mended_or_dropped_is_reported(read, tmp_path):
    bow_tie, line = shapely.Polygon([(40, 40), (50, 48), (50, 40), (40, 48)]), shapely.LineString([(1, 1), (5, 5)])
    pinned = shapely.GeometryCollection([SLANTED.centroid, SLANTED])
    strays = [None, shapely.reverse(HALL), line, bow_tie, shapely.box(110, 0, 150, 10), shapely.box(500, 0, 510, 10)]
    found = read(write_shapes(tmp_path / "l.gpkg", [ROOFS[0], pinned, HALL, *strays]))
    assert_same(found.a.shapes[:3], ROOFS)
    assert shapely.area(found.a.shapes[3:]) == pytest.approx([40, 100])
    assert found.remarks.replace(", in l.gpkg", "") == (
        "Dropped 1 shape(s) that were missing or enclosed no ground. Dropped 1 line(s), which enclose no ground. "
        "Dropped 1 duplicate(s). Dropped 1 shape(s) that lie on no image. Clipped 1 shape(s) at an image's edge. "
        "Mended 1 shape(s) that crossed themselves."
    )
    assert not read(layer(tmp_path / "clean.gpkg")).remarks


def test_arcs_are_straightened(read, tmp_path):
    corners = shapely.get_coordinates(placed(shapely.points([(10, 50), (50, 50), (10, 50)]), UTM))
    circle = struct.pack("<BIIBII6d", 1, 10, 1, 1, 8, 3, *corners.ravel())
    table = pyarrow.table({"geometry": pyarrow.array([circle, None], pyarrow.binary())})
    pyogrio.raw.write_arrow(
        table, path := tmp_path / "l.gpkg", geometry_name="geometry", geometry_type="Unknown", crs=UTM
    )
    assert iou(read(path).a.shapes, shapely.Point(30, 50).buffer(20)) > 0.99


def test_a_crowd_is_unknown_ground_and_an_import_takes_the_same_flags(read, one_image, tmp_path):
    crowd = runs(drawn(shapely.box(0, 0, 40, 100))) | {"iscrowd": 1}
    path = coco(tmp_path / "l.json", [*map(ring, SOLID), crowd, ring(CAR) | {"category_id": 2}])
    found, remarks = read(path, classes="roof"), []
    assert_same(found.a.shapes, SOLID)
    assert (~found.a.known).sum() == 4000 - 800
    marks = read_marks(path, one_image, TARGETS["roofs"], None, LabelReading(classes="1"), remarks.append)[0]
    assert (marks.meanings.tolist(), " ".join(remarks)) == (["yes", "yes", "rough", "complete"], found.remarks)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    names = "2020/a.png", "2021/a.png", "2020/b\u00e9.png", "2020/c.png"
    return find_images([write_image(folder / name, np.zeros(SHAPE, np.uint8), None) for name in names], 0.5)


@pytest.mark.parametrize("is_coco", [True, False])
def test_a_file_that_lists_images_labels_those_and_no_others(read, photos, tmp_path, is_coco):
    names = "x/2020/a.png", "2021\\a.png", "BE\u0301.jpg", "other.png"
    if is_coco:
        path = coco(tmp_path / "l.json", [bbox(box) | {"image_id": n} for n, box in enumerate(BOXES)], names)
    else:
        rows = np.c_[names, np.r_[shapely.bounds(BOXES), np.zeros((2, 4))]]
        path = table(tmp_path / "l.csv", "image_path,xmin,ymin,xmax,ymax", rows)
    found = read(path, photos)
    assert {stem: len(truth.shapes) for stem, truth in found.truths.items()} == {"2020-a": 1, "2021-a": 1, "b\u00e9": 0}
    assert_same(found.truths["2021-a"].shapes, BOXES[1:])
    assert "Skipped the labels of 1 image(s)" in found.remarks


def test_labels_whose_image_is_in_doubt_are_refused(read, photos, tmp_path):
    for path, cause in {
        voc(tmp_path / "a.xml", BOXES): "Call it 2020-a.xml or 2021-a.xml",
        coco(tmp_path / "l.json", [bbox(CAR)], ["a.png"]): "either of two images",
        coco(tmp_path / "m.json", [bbox(CAR)], ["x/c.png", "y/c.png"]): "each could be c.png",
        coco(tmp_path / "n.json", [bbox(CAR)], ["d.png"]): "does not list",
        coco(tmp_path / "o.json", [bbox(CAR)], ["c.png"], SHAPE[::-1]): "100 x 120 pixels.*rotation",
        layer(tmp_path / "l.gpkg"): "cannot serve several images",
    }.items():
        with pytest.raises(LabelError, match=cause):
            read(path, photos)


def test_an_image_whose_file_lacks_the_layer_is_left_out_not_background(read, photos, tmp_path):
    write_shapes(tmp_path / "c.gpkg", SOLID, None, SAME, layer="roofs")
    write_shapes(tmp_path / "b\u00e9.gpkg", SOLID, None, SAME, layer="houses")
    assert list(read(tmp_path, photos, layers="roofs").truths) == ["c"]


def test_an_empty_yolo_file_is_background(read, photos, tmp_path):
    yolo(tmp_path / "c.txt", SOLID), text(tmp_path / "b\u00e9.txt"), text(tmp_path / "README.txt", "Roofs")
    assert {stem: len(truth.shapes) for stem, truth in read(tmp_path, photos).truths.items()} == {"b\u00e9": 0, "c": 2}


@pytest.mark.parametrize("to_file", [Affine(1, 0, 0, 0, -1, 100), Affine(0, -1, 100, 1, 0, 0)])
def test_pixels_count_in_the_file_however_it_is_turned(read, tmp_path, to_file):
    shape = SHAPE if to_file.a else SHAPE[::-1]
    rasters = find_images([write_image(tmp_path / "i" / "a.tif", np.zeros(shape, np.uint8), UTM, PLACE @ ~to_file)])
    assert_same(read(voc(tmp_path / "a.xml", moved(BOXES, to_file)), rasters).a.shapes, BOXES)
    mask = burn(moved(ROOFS[::2], to_file), whole(shape)).clip(0, 1).astype(np.uint8)
    assert shapely.equals(read(write_image(tmp_path / "a.png", mask, None), rasters).a.shapes, ROOFS[::2]).all()


def test_a_mosaic_takes_the_layers_of_all_its_tiles_but_no_pixels(read, tmp_path):
    for number, name in enumerate("ab"):
        write_image(
            tmp_path / "i" / f"{name}.tif",
            np.ones((100, 60), np.uint8),
            UTM,
            PLACE @ Affine.translation(60 * number, 0),
        )
        layer(tmp_path / "l" / f"{name}.gpkg", [SOLID[number], HALL])
    rasters = find_images([tmp_path / "i"], None, ImageReading(mosaic=True))
    assert_same(read(tmp_path / "l", rasters).truths[rasters[0].stem].shapes, ROOFS[[0, 2, 1]])
    with pytest.raises(LabelError, match="Give labels in map coordinates"):
        read(voc(tmp_path / "a.xml", BOXES), rasters)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("crs", [UTM, None])
def test_detections_import_unchanged(read, tmp_path, name, crs):
    image = write_image(tmp_path / "i" / "a.tif", np.zeros(SHAPE, np.uint8), crs, PLACE @ Affine.rotation(20))
    (raster,) = find_images([image], 0.5)
    rows = Rows(moved(ROOFS, raster.to_map), {"score": np.array([0.5, 0.6, 0.7])})
    WRITERS[name].write(Table("roofs", raster, [rows]), tmp_path / f"a.{WRITERS[name].ending}")
    write_image(tmp_path / "a.mask.tif", np.eye(*SHAPE, dtype=np.uint8), None)
    found = read(tmp_path, [raster])
    assert_same(found.a.shapes, ROOFS)
    assert not found.remarks


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda f: text(f / "a.txt", "0 0.5 0.5 0.1 0.1", "0 20 40 10 10"), "line 2: YOLO counts in shares"),
        (lambda f: text(f / "a.txt", "Roofs of the old town"), "line 1: .* is not YOLO"),
        (lambda f: yolo_named(f, "data.yaml", "names: [[roof]]"), "`names`"),
        (lambda f: text(f / "a.xml", "<annotation><object><robndbox/></object></annotation>"), "no <bndbox>"),
        (lambda f: text(f / "a.json", '{"images": []}'), "lacks 'annotations'"),
        (lambda f: text(f / "a.json", '{"images": [' + "[" * 100_000), "cannot be read as COCO"),
        (lambda f: coco(f / "a.json", [{"segmentation": {"size": SHAPE, "counts": [0, 10**12]}}]), "do not add up"),
        (lambda f: coco(f / "a.json", [{"segmentation": {"size": [10**6] * 2, "counts": "0"}}]), "drawn on an image"),
        (lambda f: write_shapes(f / "a.geojson", [None]), "the shape of each is missing"),
        (lambda f: cut_short(layer(f / "a.shp")), "truncated"),
        (lambda f: text(f / "a.csv", "image,x,y,w,h", "a.tif,10,20,20,40"), "may be points, or boxes"),
        (lambda f: text(f / "a.csv", SIZED, "a.tif,60,50,5,10,15,30"), "drawn on an image of 60 x 50"),
        (lambda f: text(f / "a.parquet", "PAR1"), "cannot be read as GeoParquet"),
        (lambda f: parquet(f / "a.parquet", POINTS, encoding="point"), "encoding WKB"),
        (lambda f: text(f / "a.csv", "wkt", "GEOMETRYCOLLECTION (" * 100_000), "collections within"),
        (lambda f: layer(f / "a.gpkg", [shapely.Polygon(np.random.default_rng(0).random((9999, 2)))]), "a tangle"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, tmp_path, write, cause):
    with pytest.raises(LabelError, match=cause):
        read(write(tmp_path))


@pytest.mark.parametrize(
    ("limit", "most", "form"),
    [
        *(("MOST_SHAPES", 1, form) for form in ("geojson", "no prj", "parquet", "coco", "pixels")),
        *(("MOST_BYTES_AT_ONCE", 20, form) for form in ("kml", "parquet", "coco", "voc", "yolo", "degrees")),
        ("MOST_VERTICES", 19, "kmz"),
        ("MOST_ENCODED_PX", 1999, "coco"),
        ("MOST_UNPACKED_BYTES", 99, "zipped shapefile"),
    ],
)
def test_each_limit_is_named(read, tmp_path, monkeypatch, limit, most, form):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(LabelError, match=f"more than {most:,} .*limit"):
        read(FORMS[form][1](tmp_path))


def test_a_shape_that_parquet_stores_once_is_weighed_for_all_its_rows(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES_AT_ONCE", 10_000)
    path = parquet(tmp_path / "a.parquet", [HALL] * 1000)
    assert path.stat().st_size < 10_000
    with pytest.raises(LabelError, match="more than 10,000 bytes"):
        read(path)


@pytest.fixture(scope="module")
def parse(one_image, tmp_path_factory):
    """A reader by itself."""
    folder = tmp_path_factory.mktemp("parsed")

    def parse(write):
        path = write(Path(mkdtemp(dir=folder)))
        intake = Intake(one_image, LabelReading(), folder, Classes(()), is_own=True)
        return np.concatenate([batch.shapes for batch in READERS[path.suffix](path, intake)])

    return parse


outlines = st.lists(
    arrays(float, st.tuples(st.integers(3, 6), st.just(2)), elements=st.floats(0, 100), unique=True),
    min_size=1,
    max_size=3,
)


@settings(max_examples=20)
@given(outlines)
def test_any_outlines_and_boxes_are_read_as_they_were_written(parse, outlines):
    shapes = np.array([shapely.Polygon(each) for each in outlines])
    boxes = shapely.box(*shapely.bounds(shapes).T)
    for wanted, write in (
        (shapes, lambda f: coco(f / "a.json", map(ring, shapes))),
        (shapes, lambda f: yolo(f / "a.txt", shapes)),
        (shapes, lambda f: wkt(f / "a.csv", shapes)),
        (shapes, lambda f: parquet(f / "a.parquet", shapes)),
        (boxes, lambda f: coco(f / "a.json", map(bbox, boxes))),
        (boxes, lambda f: yolo(f / "a.txt", boxes, as_boxes=True)),
        (boxes, lambda f: voc(f / "a.xml", boxes)),
        (boxes, lambda f: table(f / "a.csv", "xmin,ymin,xmax,ymax", shapely.bounds(boxes))),
    ):
        assert shapely.equals_exact(parse(write), wanted, 1e-9).all()


@settings(max_examples=25)
@given(arrays(bool, (5, 6)), st.sampled_from([1, 3, 20]), st.booleans())
def test_any_runs_are_read_as_their_pixels(parse, cells, scale, as_text):
    mask = np.zeros(SHAPE, bool)
    mask[-5 * scale :, -6 * scale :] = np.kron(cells, np.ones((scale, scale), bool))
    (shape,) = parse(lambda f: coco(f / "a.json", [runs(mask, as_text)]))
    assert (drawn(shape) == mask).all() if cells.any() else shape is None


@given(
    st.lists(st.tuples(*[st.integers(-(10**9), 10**9)] * 2), min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["", ","]),
    st.sampled_from(["", "\ufeff", "Trees; 2024, north\n\n", "sep=;\n"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_table_of_points_is_read_however_it_was_saved(parse, cents, delimiter, marks, grouping, top, end):
    points, spelling = np.array(cents) / 100, str.maketrans(",.", marks)
    rows = [["Y", "note", " x"], *([f"{y:{grouping}.2f}", "a", f"{x:{grouping}.2f}"] for x, y in points)]
    lines = (delimiter.join(f'"{cell.translate(spelling)}"' for cell in row) for row in rows)
    assert (shapely.get_coordinates(parse(lambda f: text(f / "a.csv", top + end.join(lines)))) == points).all()
