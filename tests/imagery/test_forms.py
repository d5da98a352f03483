"""One rendered town, saved in every form that users bring, is mapped as the clean file is."""

from functools import partial
from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, Resampling
from rasterio.warp import reproject

import overflight
from ingesting import ingest, shown
from material import UTM, read_layer, write_image
from overflight.errors import ImageError
from overflight.evaluation.matching import close_pairs, one_to_one
from overflight.imagery import datasets, ground
from overflight.imagery.datasets import gdal, opened
from overflight.imagery.pixels import prepared, read
from overflight.imagery.raster import find_images
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.scenes import render_town
from overflight.viewing.pictures import Pictures

SIDE, PIXEL_M, PAD = 384, 0.6, 48
PLACE = Affine(PIXEL_M, 0, 500_000, 0, -PIXEL_M, 6_650_000)  # 60 degrees north
PADDED = PLACE @ Affine.translation(-PAD, -PAD)
write = partial(write_image, crs=UTM, transform=PLACE)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Its roofs are tinted red. A model of colours alone is quick, but would waver over grey roofs by grey roads."""
    folder, scene = tmp_path_factory.mktemp("town"), render_town(3, SIDE, PIXEL_M)
    roofs = ground.moved(scene.truth, ~scene.transform)
    on_roofs = burn(roofs, whole(scene.pixels.shape)) > 0
    scene.pixels[on_roofs] = scene.pixels[on_roofs] * (0.4, 0.3, 0.3) + (130, 30, 30)
    scene.save(folder / "taught.tif", folder / "taught.gpkg")
    model = folder / "roofs.model"
    overflight.train(
        folder / "taught.tif", folder / "taught.gpkg", "roofs", model, operators="match_colours,threshold,components"
    )
    town = SimpleNamespace(pixels=scene.pixels.clip(1, 254), model=model, roofs=roofs)
    town.clean = mapped(town, write(folder / "clean.tif", town.pixels))
    assert len(town.clean) >= 50
    return town


def mapped(town, image, **options):
    """The outlines in the clean file's pixels."""
    reading = ImageReading(**{name: options.pop(name) for name in ImageReading.model_fields if name in options})
    out = image.with_name(f"{image.stem}-map")
    (found,) = overflight.detect(image, town.model, out, image_reading=reading, **options).images
    layer = read_layer(found.files[0], Affine.identity())
    outlines = layer.outlines
    if layer.crs:
        outlines = shapely.transform(outlines, partial(ground.reproject, source=layer.crs, destination=UTM))
    is_placed = shapely.total_bounds(outlines)[0] > 1000
    return ground.moved(outlines, ~PLACE) if is_placed else outlines


def f1(found, clean):
    partners = one_to_one(close_pairs(found, clean, Form.POLYGONS, 0), len(found), len(clean))
    return 2 * (partners >= 0).sum() / (len(found) + len(clean))


def assert_same(found, clean):
    assert len(found) == len(clean)
    assert shapely.hausdorff_distance(found, clean).max() < 1e-4


def edited(path, **attributes):
    with gdal(), rasterio.open(path, "r+") as file:
        for name, value in attributes.items():
            setattr(file, name, value)
    return path


def tagged(path, pixels, names, **options):
    image = write(path, pixels, photometric="minisblack", **options)
    return edited(image, colorinterp=[ColorInterp[name] for name in names.split()])


def infrared(pixels):
    return np.where(pixels[..., 2] < 60, 0, 255 - pixels[..., 0]).astype(np.uint8)  # as dark as water in places


def opaque(pixels):
    return np.full(pixels.shape[:2], 255, np.uint8)


def with_world_file(path, pixels, prj=False):
    a, b, c, d, e, f = tuple(PLACE @ Affine.translation(0.5, 0.5))[:6]
    write(path, pixels, crs=None).with_suffix(".wld").write_text("\n".join(map(str, (a, d, b, e, c, f))))
    if prj:
        path.with_suffix(".prj").write_text(pyproj.CRS(UTM).to_wkt("WKT1_ESRI"))
    return path


def with_control_points(path, pixels, to_clean):
    rows, cols = (np.linspace(0, side, 4) for side in pixels.shape[:2])
    points = [GroundControlPoint(row, col, *(PLACE @ to_clean(col, row))) for row, col in product(rows, cols)]
    return edited(write(path, pixels, crs=None), gcps=(points, rasterio.CRS.from_string(UTM)))


def bent(path, pixels):
    def to_clean(x, y):
        return x, y - 20 + 20 * (2 * x / SIDE - 1) ** 2

    x, y = to_clean(*np.meshgrid(np.arange(SIDE) + 0.5, np.arange(SIDE + 20) + 0.5))
    sampled = cv2.remap(pixels, *(np.float32(each - 0.5) for each in (x, y)), cv2.INTER_CUBIC)
    return with_control_points(path, sampled, to_clean)


def reprojected(path, pixels, crs):
    corners = ground.reproject(ground.apply(PLACE, np.array([*product((0, SIDE), repeat=2)])), UTM, crs)
    width, height = np.ptp(corners, axis=0)
    step = height / 600  # so in degrees, pixels are twice as long as wide
    transform = Affine(step, 0, corners[:, 0].min(), 0, -step, corners[:, 1].max())
    return warped(path, pixels, crs, transform, (600, round(width / step)))


def warped(path, pixels, crs, transform, shape):
    """With the black corners that this leaves, undeclared."""
    made, places = np.zeros((3, *shape), np.uint8), {"src_crs": UTM, "src_transform": PLACE, "dst_crs": crs}
    reproject(pixels.transpose(2, 0, 1), made, dst_transform=transform, resampling=Resampling.lanczos, **places)
    return write(path, made.transpose(1, 2, 0), crs=crs, transform=transform)


def enlarged(path, pixels, across, down, **options):
    larger = cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    return write(path, larger, transform=PLACE @ Affine.scale(1 / across, 1 / down), **options)


def cut_up(folder, pixels, overlap=0):
    """Tiles of unequal size, whose seams cross many roofs."""
    for (top, bottom), (left, right) in product([(0, 150), (150, SIDE)], [(0, 101), (101, 260), (260, SIDE)]):
        part = pixels[top : bottom + overlap, left : right + overlap]
        write(folder / f"{top} é {left}.TIF", part, transform=PLACE @ Affine.translation(left, top))
    return folder


def as_vrt(folder, pixels):
    sources = dict.fromkeys(("Red", "Green", "Blue"), "")
    for tile, (number, band) in product(find_images([cut_up(folder / "tiles", pixels)]), enumerate(sources, 1)):
        left, top = np.rint(~PLACE @ tile.to_map @ (0, 0))
        size = f'xSize="{tile.shape[1]}" ySize="{tile.shape[0]}"'
        sources[band] += (
            f"<SimpleSource><SourceFilename>{tile.file.path}</SourceFilename><SourceBand>{number}</SourceBand>"
            f'<SrcRect xOff="0" yOff="0" {size}/><DstRect xOff="{left}" yOff="{top}" {size}/></SimpleSource>'
        )
    bands = "".join(
        f'<VRTRasterBand dataType="Byte"><ColorInterp>{band}</ColorInterp>{own}</VRTRasterBand>'
        for band, own in sources.items()
    )
    place = f"<SRS>{UTM}</SRS><GeoTransform>{str(PLACE.to_gdal())[1:-1]}</GeoTransform>"
    text = f'<VRTDataset rasterXSize="{SIDE}" rasterYSize="{SIDE}">{place}{bands}</VRTDataset>'
    (folder / "a.vrt").write_text(text, "utf-8")
    return folder / "a.vrt"


def form(name, make, file="a.tif", **options):
    return pytest.param(make, file, options, id=name)


SAME_PIXELS = [
    form("RGBA", lambda f, p: write(f, np.dstack([p, opaque(p)]))),
    form("alpha first", lambda f, p: tagged(f, np.dstack([opaque(p), p]), "alpha red green blue")),
    form("infrared as alpha", lambda f, p: write(f, np.dstack([p, infrared(p)]), photometric="RGB", alpha="YES")),
    form("infrared untagged", lambda f, p: write(f, np.dstack([p, infrared(p)]), photometric="minisblack")),
    form("BGR tagged", lambda f, p: tagged(f, p[..., ::-1], "blue green red")),
    form("BGR described", lambda f, p: edited(write(f, p[..., ::-1]), descriptions=("Blue", "Green", "Red"))),
    form("multispectral", lambda f, p: write(f, p[..., [0, 2, 1, 1, 0, 2]] * np.uint16(8)), bands="5,3,2"),
    form("11 bits", lambda f, p: write(f, np.rint(p * (2047 / 255)).astype(np.uint16))),
    form("12 bits", lambda f, p: write(f, p * np.uint16(16))),
    form("16 bits", lambda f, p: write(f, p * np.uint16(257)), "a.png"),
    form("reflectance", lambda f, p: write(f, (p / 637).astype(np.float32))),
    form("south up", lambda f, p: write(f, p[::-1], transform=PLACE @ Affine(1, 0, 0, 0, -1, SIDE))),
    form("quarter turn", lambda f, p: write(f, np.rot90(p), transform=PLACE @ Affine(0, -1, SIDE, 1, 0, 0))),
    form("world file and .prj", partial(with_world_file, prj=True), "a.png"),
    form("world file and --crs", with_world_file, "a.png", crs=UTM),
    form("world file alone", with_world_file, resolution=PIXEL_M),
    form("control points", lambda f, p: with_control_points(f, p, lambda x, y: (x, y))),
    form("no place", partial(write, crs=None), "a.png", resolution=PIXEL_M),
    form("tiled BigTIFF", partial(write, tiled=True, bigtiff="yes", compress="lzw", interleave="band")),
    form("JPEG 2000", partial(write, quality=100, reversible=True), "a.jp2"),
    form("VRT", as_vrt, "a"),
    form("mosaic", cut_up, "a", mosaic=True),
    form("mosaic that overlaps", partial(cut_up, overlap=20), "a", mosaic=True),
]
OTHER_PIXELS = [
    form("sensor's own range", lambda f, p: write(f, (p * 5.0 + np.arange(SIDE)[:, None] % 5 + 180).astype(np.uint16))),
    form("floats up to 255", lambda f, p: write(f, np.float32(p + np.arange(SIDE)[:, None] % 7 / 15))),
    form("degrees", partial(reprojected, crs="EPSG:4326")),
    form("feet", partial(reprojected, crs="+proj=tmerc +lon_0=14 +datum=WGS84 +units=us-ft")),
    form("Web Mercator", partial(reprojected, crs="EPSG:3857")),
    form(
        "rotated",
        lambda f, p: warped(
            f, p, UTM, PLACE @ Affine.translation(120, -200) @ Affine.rotation(30) @ Affine.scale(0.5), (1250, 1200)
        ),
    ),
    form("oblong pixels", partial(enlarged, across=2, down=1)),
    form("five times as fine", partial(enlarged, across=5, down=5, tiled=True)),
    form("bent control points", bent),
]


@pytest.mark.parametrize(("make", "file", "options"), SAME_PIXELS)
def test_the_same_pixels_give_the_same_objects(town, tmp_path, make, file, options):
    assert_same(mapped(town, make(tmp_path / file, town.pixels), **options), town.clean)


@pytest.mark.parametrize(("make", "file", "options"), OTHER_PIXELS)
def test_other_pixels_give_nearly_the_same_objects(town, tmp_path, make, file, options):
    assert f1(mapped(town, make(tmp_path / file, town.pixels), **options), town.clean) >= 0.9


def padded(pixels, value):
    return np.pad(pixels, ((PAD, PAD), (PAD, PAD), (0, 0))[: pixels.ndim], constant_values=value)


def masked(path, pixels, is_inside=True):
    write(path, padded(pixels, 180), transform=PADDED)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside), rasterio.open(path, "r+") as file:
        file.write_mask(padded(opaque(pixels), 0))
    return path


def filled(value, dtype=np.uint8, **options):
    return lambda path, pixels: write(path, padded(pixels.astype(dtype), value), transform=PADDED, **options)


def with_alpha(path, pixels):
    return write(path, np.dstack([padded(pixels, 180), padded(opaque(pixels), 0)]), transform=PADDED)


COLLARS = [
    form("alpha", with_alpha),
    form("internal mask", masked),
    form("sidecar mask", partial(masked, is_inside=False)),
    form("0", filled(0, nodata=0)),
    form("255", filled(255, nodata=255)),
    form("NaN", filled(np.nan, np.float32)),
    form("undeclared black", filled(0)),
    form("undeclared white", filled(255), nodata=255),
    form("undeclared -9999", filled(-9999, np.int16)),
    form("undeclared 65535", filled(65535, np.uint16)),
    form("black in a JPEG", filled(0, quality=100), "a.jpg"),
]


@pytest.mark.parametrize(("make", "file", "options"), COLLARS)
def test_nothing_is_found_on_a_collar_or_because_of_it(town, tmp_path, make, file, options):
    found = mapped(town, make(tmp_path / file, town.pixels), **options)
    frame = shapely.box(0, 0, SIDE, SIDE)
    clean = mapped(town, write(tmp_path / "b.jpg", town.pixels, quality=100)) if file == "a.jpg" else town.clean
    assert f1(found, clean) >= 0.9
    assert shapely.within(found, frame.buffer(3)).all()  # squaring an outline moves it a little
    assert shapely.intersects(found[shapely.dwithin(found, frame.boundary, 3)], shapely.union_all(town.roofs)).all()
    with opened(tmp_path / "a-map" / "a.mask.tif") as mask:
        is_known = mask.read(1) != 255
    assert not is_known[padded(opaque(town.pixels), 0) == 0].any()
    assert is_known.sum() == pytest.approx(SIDE**2, rel=0.02 * file.endswith("jpg"))


def test_a_palette_is_read_as_its_colours(town, tmp_path):
    levels = np.rint(town.pixels / 51).astype(np.uint8)
    colours, numbers = np.unique(levels.reshape(-1, 3) * np.uint8(50) + 1, axis=0, return_inverse=True)
    with rasterio.open(write(tmp_path / "a.tif", numbers.reshape(SIDE, SIDE).astype(np.uint8)), "r+") as file:
        file.write_colormap(1, dict(enumerate(map(tuple, colours.tolist()))))
    clean = mapped(town, write(tmp_path / "b.tif", colours[numbers].reshape(town.pixels.shape)))
    assert len(clean) >= 20
    assert_same(mapped(town, tmp_path / "a.tif"), clean)


def decoded(path):
    with opened(path) as file:
        return file.read().transpose(1, 2, 0)


def test_a_photo_is_mapped_as_a_viewer_turns_it(town, tmp_path):
    path = write(tmp_path / "a.jpg", np.rot90(town.pixels), crs=None, quality=100)
    clean = mapped(town, write(tmp_path / "b.tif", np.rot90(decoded(path), -1)))
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
    path.write_bytes(b"\xff\xd8\xff\xe1\0\x22" + exif + path.read_bytes()[2:])
    assert len(clean) >= 50
    assert_same(mapped(town, path, resolution=PIXEL_M), clean)


def test_without_a_mosaic_roofs_on_the_seams_come_out_twice(town, tmp_path):
    apart = overflight.detect(cut_up(tmp_path / "tiles", town.pixels), town.model, tmp_path / "map")
    seams = shapely.MultiLineString([[(0, 150), (SIDE, 150)], [(101, 0), (101, SIDE)], [(260, 0), (260, SIDE)]])
    assert shapely.crosses(town.clean, seams).sum() >= 5
    outlines = np.concatenate([read_layer(image.files[0], PLACE).outlines for image in apart.images])
    assert not shapely.crosses(shapely.buffer(outlines, -0.01), seams).any()


@pytest.mark.parametrize(
    ("make", "file", "options"),
    [each for each in SAME_PIXELS + OTHER_PIXELS if each.id in ("quarter turn", "bent control points", "mosaic")]
    + [each for each in SAME_PIXELS + COLLARS if each.id in ("infrared as alpha", "JPEG 2000", "sidecar mask", "255")],
)
def test_a_tiled_copy_reads_as_the_file_does(town, tmp_path, monkeypatch, make, file, options):
    path, reading, patches = make(tmp_path / file, town.pixels), ImageReading(**options), []
    for small_px in (datasets._SMALL_PX, 1000):
        monkeypatch.setattr(datasets, "_SMALL_PX", small_px)
        monkeypatch.setattr(datasets, "_SHARED_PX", 10)
        grid = prepared(*find_images([path], None, reading), tmp_path).grid()
        assert bool(grid.raster.copy_path) == (small_px == 1000)
        patches.append(read(grid, whole(grid.shape)))
    assert (patches[0].pixels == patches[1].pixels).all()
    assert (patches[0].valid == patches[1].valid).all()


@pytest.mark.parametrize(
    ("make", "file", "options"),
    [
        each
        for each in SAME_PIXELS + OTHER_PIXELS + COLLARS
        if each.id in ("quarter turn", "infrared as alpha", "12 bits", "VRT", "bent control points", "undeclared black")
    ],
)
def test_the_dashboards_map_shows_the_town(town, tmp_path, make, file, options):
    ingest({make(tmp_path / "theirs" / file, town.pixels): tmp_path / "out"})
    pictures = Pictures(tmp_path / "out")
    seen = shown(pictures.tile(1, 0, 0))
    to_clean = ~PLACE @ pictures.raster.to_map @ Affine.scale(2) @ Affine.translation(0.5, 0.5)
    expected = cv2.warpAffine(
        cv2.blur(np.dstack([town.pixels, opaque(town.pixels)]), (3, 3)),
        np.reshape((Affine.translation(-0.5, -0.5) @ to_clean)[:6], (2, 3)),
        (256, 256),
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
    )
    assert ((seen[..., 3] > 127) == (expected[..., 3] > 127)).mean() > 0.98
    assert np.abs(seen - expected)[(expected[..., 3] == 255) & (seen[..., 3] == 255), :3].mean() < 6


REFUSED = {
    "389225main_sw_1965_1024.jpg": "has no CRS.*--resolution",
    "Miriam.A2012270.2050.2km.jpg": "has no CRS.*--crs",
    "all-nodata.tif": "too coarse: its pixels are 3 m wide",
    "inverted_lat.tif": "too coarse",
    "rotated.tif": "has no CRS",
    "sample_geotiff.tif": "has 1 band.*--bands 1,1,1",
    "white-gemini-iv.vrt": "too coarse",
}
VALID_SHARES = {
    "_alpha.tif": 0.887,
    "mask.tif": 0.969,
    "1_nodata.tif": 0.973,
    "alpha_nodata.tif": 0.876,
    "16.tif": 0.489,
}


def test_every_real_raster_is_mapped_or_refused_for_a_true_reason(town, outside, tmp_path):
    paths = [path for path in sorted((outside / "formats").glob("*/*")) if path.suffix in datasets.RASTER_ENDINGS]
    assert len(paths) >= 20
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(ImageError, match=REFUSED[path.name]):
                overflight.detect(path, town.model, tmp_path)
        elif path.name == "cog_cmap.tif":  # 62 megapixels, which would take a minute
            grid = find_images([path])[0].with_bands(3, "the model").grid()
            assert not read(grid, Window(4000, 4000, 5024, 5024)).is_blank
        else:
            overflight.detect(path, town.model, tmp_path)
            share = next((share for end, share in VALID_SHARES.items() if path.name.endswith(end)), 1)
            with opened(tmp_path / f"{path.stem}.mask.tif") as mask:
                assert (mask.read(1) != 255).mean() == pytest.approx(share, abs=0.001), path.name
