"""However a mask is stored, the same pixels are yes."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from material import write_image
from overflight.errors import LabelError
from overflight.imagery.datasets import gdal
from overflight.imagery.raster import find_images
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn

SHAPE = (100, 120)
TURNED = shapely.Polygon([(70, 10), (95, 17), (88, 41), (63, 34)])
IDS = np.array([0, 1, 1, 2], np.uint8)[
    burn(np.array([shapely.box(11, 21, 30, 60), TURNED, shapely.box(30, 50, 99, 91)]), whole(SHAPE))
]
ROOFS = (IDS == 1).astype(np.uint8)
COLOURS = np.array([(0, 0, 0), (230, 25, 75), (60, 180, 75)], np.uint8)


def mask(path, pixels, **options):
    return write_image(path, pixels, None, **options)


def paletted(path, ids, colours):
    with gdal(), rasterio.open(path, "w", None, *ids.shape[::-1], 1, dtype="uint8") as file:
        file.write(ids, 1)
        file.write_colormap(1, dict(enumerate(map(tuple, np.asarray(colours).tolist()))))
    return path


FORMS = {
    "0 and 255": (lambda f: mask(f / "a_mask.png", ROOFS * 255).parent, None),
    "one bit": (lambda f: mask(f / "a.tif", ROOFS, nbits=1), None),
    "floats": (lambda f: mask(f / "a.tif", ROOFS.astype(np.float32)), None),
    "no data around": (lambda f: mask(f / "a.tif", np.uint8([255, 1])[ROOFS], nodata=255), None),
    "NaN around": (lambda f: mask(f / "a.tif", np.float32([np.nan, 1])[ROOFS]), None),
    "no data around ids": (lambda f: mask(f / "a.tif", np.where(ROOFS, np.arange(120.0), -9999), nodata=-9999), "all"),
    "no data around 0": (lambda f: mask(f / "a.tif", np.uint8([255, 0])[ROOFS], nodata=255), "0"),
    "255 around": (lambda f: mask(f / "a.png", np.uint8([255, 1])[ROOFS]), "1"),
    "255 under its image's no-data tag": (lambda f: mask(f / "a.tif", ROOFS * 255, nodata=255), "255"),
    "class ids": (lambda f: mask(f / "a.png", IDS), "1"),
    "an id for each thing": (lambda f: mask(f / "a.png", ROOFS * np.arange(300, 420, dtype=np.uint16)), "all"),
    "palette, by index": (lambda f: paletted(f / "a.png", IDS, COLOURS), "1"),
    "palette, by colour": (lambda f: paletted(f / "a.tif", 2 - IDS, COLOURS[::-1]), "#E6194B"),
    "palette on white": (lambda f: paletted(f / "a.png", ROOFS, [(255, 255, 255), (200, 0, 0)]), None),
    "palette, black on clear": (lambda f: paletted(f / "a.png", ROOFS, [(9, 9, 9, 0), (0, 0, 0, 255)]), None),
    "one colour": (lambda f: mask(f / "a.png", COLOURS[ROOFS]), None),
    "colours": (lambda f: mask(f / "a.png", COLOURS[IDS]), "#e6194b"),
    "painted on clear": (
        lambda f: mask(f / "a.png", np.array([(255, 255, 255, 0), (200, 0, 0, 99)], np.uint8)[ROOFS]),
        None,
    ),
    "jpeg": (lambda f: mask(f / "a.jpg", ROOFS * 255, quality=60), None),
    "jpeg in a tiff": (lambda f: mask(f / "a.tif", ROOFS * 255, compress="jpeg"), "255"),
    "soft edges": (lambda f: mask(f / "a.png", cv2.GaussianBlur(ROOFS * 255, (3, 3), 0.5)), None),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(read, tmp_path, form):
    write, wanted = FORMS[form]
    truth = read(write(tmp_path), classes=wanted).a
    assert ((truth.ids > 0) == ROOFS).all()
    assert truth.known.all()


def test_colours_in_a_jpeg_keep_their_objects(read, tmp_path):
    with pytest.raises(LabelError, match=r"several classes in .*: #\w{6}, #\w{6}\. Choose with --class"):
        read(path := mask(tmp_path / "a.jpg", COLOURS[IDS], quality=75))
    truth = read(path, classes="#e6194b").a
    assert len(truth.shapes) == 2
    assert ((truth.ids > 0) != ROOFS).sum() < 0.02 * ROOFS.sum()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return find_images([mask(folder / f"{name}.png", np.zeros(SHAPE, np.uint8)) for name in "ab"], 0.5)


def test_values_are_decided_once_for_the_whole_set(read, pair, tmp_path):
    mask(tmp_path / "a.png", ROOFS), mask(tmp_path / "b.png", ROOFS * 2)
    with pytest.raises(LabelError, match=r"several classes in .*: 1, 2\. Choose with --class"):
        read(tmp_path, pair)
    found = read(tmp_path, pair, classes="2")
    assert (len(found.a.shapes), len(found.b.shapes)) == (0, 2)


def test_masks_may_lie_beside_their_photos(read, tmp_path):
    mask(tmp_path / "a.jpg", COLOURS[IDS]), mask(tmp_path / "a_mask.png", ROOFS)
    assert ((read(tmp_path, find_images([tmp_path], 0.5)).a.ids > 0) == ROOFS).all()


def test_palettes_in_another_order_mean_the_same(read, pair, tmp_path):
    paletted(tmp_path / "a.png", ROOFS, COLOURS[:2]), paletted(tmp_path / "b.png", 1 - ROOFS, COLOURS[1::-1])
    assert all(((truth.ids > 0) == ROOFS).all() for truth in read(tmp_path, pair).truths.values())


@pytest.mark.parametrize("options", [{}, {"nodata": 255}])
def test_255_beside_class_ids_is_unknown(read, tmp_path, options):
    found = read(mask(tmp_path / "a.tif", np.array([0, 1, 255], np.uint8)[IDS], **options), classes="1")
    assert ((found.a.ids > 0) == ROOFS).all()
    assert (found.a.known == (IDS != 2)).all()
    assert "255 in the masks as unknown" in found.remarks


@pytest.mark.parametrize(
    ("write", "wanted", "cause"),
    [
        (lambda f: mask(f / "a.png", IDS), "roof", "No pixel .* class roof.*: 2, 1"),
        (lambda f: mask(f / "a.tif", ROOFS * 255, nodata=255), None, "--class 255 or --class 0"),
        (lambda f: mask(f / "a.jpg", ROOFS), None, "all but black"),
        (lambda f: mask(f / "a.jpg", np.tile(np.arange(0, 240, 2, dtype=np.uint8), (100, 1))), "all", "a photo"),
        (lambda f: mask(f / "a.tif", np.dstack([ROOFS, 1 - ROOFS])), None, "2 bands that differ"),
    ],
)
def test_what_is_no_mask_of_the_class_is_refused(read, tmp_path, write, wanted, cause):
    with pytest.raises(LabelError, match=cause):
        read(write(tmp_path), classes=wanted)


@settings(max_examples=15)
@given(
    arrays(np.uint8, (5, 6), elements=st.integers(0, 3)),
    st.lists(st.integers(1, 2**24 - 1), min_size=3, max_size=3, unique=True),
)
def test_any_colour_is_picked_exactly(read, tmp_path_factory, cells, colours):
    cells[0, :2] = 0, 1
    ids, palette = (
        np.kron(cells, np.ones((20, 20), np.uint8)),
        np.array([0, *colours], ">u4").view(np.uint8).reshape(4, 4),
    )
    path = mask(tmp_path_factory.mktemp("mask") / "a.png", palette[ids][..., 1:])
    assert ((read(path, classes=f"#{colours[0]:06x}").a.ids > 0) == (ids == 1)).all()
