import numpy as np
import pytest
import shapely
from affine import Affine

from material import PLACE, UTM, iou, write_image, write_shapes
from overflight.errors import LabelError
from overflight.files import File
from overflight.imagery.ground import moved, reproject
from overflight.imagery.raster import find_images
from overflight.imagery.tiles import Window, whole
from overflight.labels.forms import Form
from overflight.labels.sources import find_labels
from overflight.labels.survey import survey
from overflight.labels.truth import read_truth

SHAPE = (100, 120)
ROOF = shapely.box(10, 20, 30, 60)


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "images" / "a.tif", np.zeros((*SHAPE, 3), np.uint8))
    return tmp_path


def surveyed(folder, labels, area=None, is_countable=True):
    rasters = find_images([folder / "images"], 0.5)
    (folder / "index").mkdir()
    return survey(
        rasters, find_labels(labels, rasters), area and File.at(area), is_countable, folder / "index"
    ), rasters


def truth_of(folder, labels, area=None, resolution_m=None, window=None):
    found, rasters = surveyed(folder, labels, area)
    grid = rasters[0].grid(resolution_m)
    window = window or whole(grid.shape)
    return read_truth(
        found.images[0], grid, window, np.ones(window.shape, bool), found.form, found.sizes.typical_m, True
    )


def in_crs(path, shapes, crs):
    placed = shapely.transform(moved(np.array(shapes), PLACE), lambda xy: reproject(xy, UTM, crs))
    return write_shapes(path, placed, crs, Affine.identity())


def voc(path, *boxes, size=SHAPE):
    tags = ("xmin", "ymin", "xmax", "ymax")
    objects = ["".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(tags, box, strict=True)) for box in boxes]
    body = "".join(f"<object><bndbox>{each}</bndbox></object>" for each in objects)
    path.write_text(f"<annotation><size><width>{size[1]}</width><height>{size[0]}</height></size>{body}</annotation>")
    return path


@pytest.mark.parametrize(
    ("name", "crs"), [("l.gpkg", UTM), ("l.geojson", "EPSG:4326"), ("l.shp", "EPSG:3857"), ("l.fgb", "EPSG:3035")]
)
def test_polygons_land_on_their_pixels_from_any_crs(folder, name, crs):
    truth = truth_of(folder, in_crs(folder / name, [ROOF], crs))
    assert truth.form is Form.POLYGONS
    assert iou(truth.shapes[0], ROOF) > 0.999
    assert truth.ids.sum() == truth.ids[20:60, 10:30].sum() == 800


def test_truth_follows_the_working_resolution_and_the_window(folder):
    truth = truth_of(folder, write_shapes(folder / "l.gpkg", [ROOF]), resolution_m=1, window=Window(8, 2, 40, 40))
    assert truth.shapes[0].bounds == pytest.approx((3, 2, 13, 22))
    assert truth.size_px == pytest.approx(np.sqrt(200), rel=0.01)


def test_broken_absent_and_overhanging_shapes_are_mended(folder):
    bow_tie = shapely.Polygon([(40, 40), (60, 60), (60, 40), (40, 60)])
    truth = truth_of(folder, write_shapes(folder / "l.geojson", [bow_tie, None, shapely.box(110, 0, 150, 10)]))
    assert shapely.is_valid(truth.shapes).all()
    assert shapely.area(truth.shapes) == pytest.approx([200, 100])


def test_a_box_of_a_crown_stands_for_its_ellipse(folder):
    truth = truth_of(folder, voc(folder / "a.xml", (10, 20, 30, 60)))
    assert truth.form is Form.BOXES
    assert truth.shapes[0].equals(ROOF)
    assert (truth.ids > 0).sum() == pytest.approx(np.pi * 10 * 20, rel=0.03)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n10,20.5\n50,70\n",
        "\ufeffY;X;name\r\n20,5;10;é\r\n\r\n70;50;b\r\n;;\r\n",
        'Street trees\n\n"x", "y"\n"10", "20.5"\n 50 , 70',
        "id\tx\ty\n1\t10\t2.05e1\n2\t50\t70\n",
    ],
)
def test_points_are_pixel_centres_however_the_table_was_saved(folder, text):
    (folder / "a.csv").write_text(text, "utf-8", newline="")
    truth = truth_of(folder, folder / "a.csv")
    assert truth.form is Form.POINTS
    assert shapely.get_coordinates(truth.shapes).tolist() == [[10.5, 21], [50.5, 70.5]]
    assert truth.ids[70, 50] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "needs columns x and y"),
        ("x,y\n1,2\n3,oak\n", "line 3: 'oak'"),
        ("x,y\n1,2\n3\n", "line 3"),
        ("x,y\n1,nan\n", "'nan'"),
        ("x;y\n1,200;5\n", "thousands or decimals"),
        ("x,y\n600010,4999990\n", "covers none of a.tif.*--labels-crs"),
        ("x,y\n10,5,20,5\n", "more cells than headings"),
        ("x,y,x\n1,2,3\n", "two columns called x"),
        ("wkt\nPOINT (1 2)\nPOLYGON ((\n", "line 3: 'POLYGON"),
        ("image_path,x,y\nb.tif,1,2\nc.tif,1,2\n", "does not list a.tif. It lists b.tif, c.tif"),
        ("x,y\n15.0001,45.0001\n15.0002,45.0003\n", "degrees"),
    ],
)
def test_a_bad_table_names_its_fault(folder, text, cause):
    (folder / "a.csv").write_text(text)
    with pytest.raises(LabelError, match=cause):
        surveyed(folder, folder / "a.csv")


@pytest.mark.parametrize("yes", [1, 255])
def test_a_mask_gives_regions_and_their_width(folder, yes):
    mask = np.zeros(SHAPE, np.uint8)
    mask[20:40, 10:30] = mask[60:80, 70:90] = yes
    truth = truth_of(folder, write_image(folder / "a.png", mask, None))
    assert truth.form is Form.MASKS
    assert ((truth.ids > 0) == (mask > 0)).all()
    assert len(truth.shapes) == 2
    assert truth.size_px == pytest.approx(20)


def test_no_data_in_a_mask_and_ground_outside_the_area_are_unknown(folder):
    mask = np.zeros(SHAPE, np.uint8)
    mask[20:40, 10:30], mask[90:] = 1, 255
    area = write_shapes(folder / "area.geojson", [shapely.box(0, 0, 60, 100)])
    truth = truth_of(folder, write_image(folder / "a.tif", mask, nodata=255), area)
    assert truth.known.sum() == truth.known[:90, :60].sum() == 90 * 60


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda f: write_image(f / "a.png", np.arange(12000, dtype=np.uint8).reshape(SHAPE), None), "--class.*photo"),
        (lambda f: write_image(f / "a.png", np.eye(50, dtype=np.uint8), None), "50 x 50 pixels"),
        (lambda f: write_image(f / "a.png", np.zeros(SHAPE, np.uint8), None), "marks nothing"),
        (lambda f: write_image(f / "a.tif", np.eye(*SHAPE), UTM, PLACE @ Affine.translation(9, 0)), "other ground"),
        (lambda f: voc(f / "a.xml", (1, 1, 9, 9), size=(50, 50)), "drawn on an image of 50 x 50"),
        (lambda f: voc(f / "a.xml", (1, 1, "nine", 9)), "'nine' in <xmax>"),
        (lambda f: write_shapes(f / "l.gpkg", [ROOF], "EPSG:32632"), r"covers none of a\.tif.*47\d\.\d km.*EPSG:32632"),
        (lambda f: write_shapes(f / "l.gpkg", [ROOF], "EPSG:4326", Affine.identity()), "km across.*--labels-crs"),
        (lambda f: write_shapes(f / "l.gpkg", [shapely.LineString([(1, 1), (9, 9)])]), "lines"),
        (lambda f: write_shapes(f / "l.gpkg", [ROOF, ROOF.centroid]), "one form"),
        (lambda f: write_shapes(f / "l.geojson", []), "marks nothing"),
        (
            lambda f: write_shapes(write_shapes(f / "l.gpkg", [ROOF]), [ROOF], layer="more"),
            "has 2 layers: l, more. Choose with --layer",
        ),
        (lambda f: f / "absent.gpkg", "cannot be read"),
        (lambda f: f / "images", "no labels for these images"),
    ],
)
def test_labels_that_do_not_fit_are_refused_with_the_cause(folder, make, cause):
    with pytest.raises(LabelError, match=cause):
        surveyed(folder, make(folder))


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.xml", "a.png"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_text("{<annotation")
    with pytest.raises(LabelError, match=name):
        surveyed(folder, folder / name)


@pytest.mark.parametrize("has_area", [False, True])
def test_an_image_that_shared_labels_miss_is_unknown_unless_the_area_covers_it(folder, has_area):
    write_image(folder / "images" / "b.tif", np.zeros((*SHAPE, 3), np.uint8), UTM, PLACE @ Affine.translation(500, 0))
    area = write_shapes(folder / "area.gpkg", [shapely.box(0, 0, 900, 100)]) if has_area else None
    found, _ = surveyed(folder, write_shapes(folder / "all.gpkg", [ROOF]), area)
    assert list(found.images) == ([0, 1] if has_area else [0])


def test_an_empty_file_of_its_own_makes_an_image_background_and_no_file_leaves_it_out(folder):
    for name in ("b.tif", "c.tif"):
        write_image(folder / "images" / name, np.zeros((*SHAPE, 3), np.uint8))
    voc(folder / "images" / "a.xml", (10, 20, 30, 60))
    voc(folder / "images" / "c.xml")
    found, _ = surveyed(folder, folder / "images")
    assert {number: len(marks) for number, marks in found.marks.items()} == {0: 1, 2: 0}


def test_a_dissolved_layer_is_its_separate_roofs(folder):
    roofs = [shapely.box(left, 10, left + 10, 20) for left in range(0, 120, 20)]
    truth = truth_of(folder, write_shapes(folder / "l.gpkg", [shapely.MultiPolygon(roofs)]))
    assert len(truth.shapes) == 6
    assert truth.size_px == pytest.approx(10)


def test_cover_is_measured_by_its_width_not_its_reach(folder):
    roads = shapely.box(-500, 40, 500, 50).union(shapely.box(50, -500, 60, 500))
    found, _ = surveyed(folder, write_shapes(folder / "l.gpkg", [roads]), is_countable=False)
    assert found.sizes.typical_m == pytest.approx(10, rel=0.06)  # a long strip counts as twice its width


def test_a_folder_of_files_in_several_crs_is_one_set_of_labels(folder):
    other = shapely.box(60, 20, 90, 50)
    in_crs(folder / "labels" / "east.geojson", [other], "EPSG:4326")
    write_shapes(folder / "labels" / "west.gpkg", [ROOF])
    write_shapes(folder / "labels" / "bare.geojson", [])
    assert iou(truth_of(folder, folder / "labels").shapes, [other, ROOF]).min() > 0.999


@pytest.mark.parametrize("y_sign", [1, -1])
def test_labels_on_a_photo_may_have_y_down_or_up(tmp_path, y_sign):
    write_image(tmp_path / "images" / "a.png", np.zeros((*SHAPE, 3), np.uint8), None)
    truth = truth_of(tmp_path, write_shapes(tmp_path / "l.geojson", [ROOF], None, Affine.scale(1, y_sign)))
    assert truth.shapes[0].equals(ROOF)


def test_labels_of_the_neighbouring_image_cover_none_though_they_touch_its_edge(folder):
    with pytest.raises(LabelError, match="covers none"):
        surveyed(folder, write_shapes(folder / "l.gpkg", [shapely.box(120, 10, 140, 30)]))
