import numpy as np
import pytest
import rasterio.shutil

from ingesting import added, shown
from material import write_image
from overflight.errors import ImageError, InputError
from overflight.imagery.sources import Sources

GREY = np.full((16, 16), 90, np.uint8)


@pytest.fixture
def root(tmp_path):
    for name in ["open/b.tif", "open/A.PNG", "open/.hidden.tif", "open/sub/c.tif", "open-not/secret.tif"]:
        write_image(tmp_path / name, GREY)
    (tmp_path / "open/notes.txt").touch()
    (tmp_path / "open/out").symlink_to(tmp_path / "open-not")
    (tmp_path / "open/out.tif").symlink_to(tmp_path / "open-not/secret.tif")
    (tmp_path / "open/loop.tif").symlink_to("loop.tif")
    return tmp_path / "open"


def mosaic(path, inner):
    band = f'<VRTRasterBand dataType="Byte" band="1">{inner}</VRTRasterBand>'
    path.write_text(f'<VRTDataset rasterXSize="16" rasterYSize="16">{band}</VRTDataset>')
    return str(path)


def source(name):
    return f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename></SimpleSource>'


def test_a_listing_has_folders_and_then_images(root):
    sources = Sources([str(root), "s3://bucket/prefix/"])
    assert [entry.location for entry in sources.list(None)] == [str(root), "s3://bucket/prefix"]
    assert [(entry.name, entry.location, entry.is_folder, entry.size) for entry in sources.list(str(root))] == [
        ("sub", f"{root}/sub", True, None),
        *((name, f"{root}/{name}", False, (root / name).stat().st_size) for name in ("A.PNG", "b.tif")),
    ]


def test_images_are_the_files_and_what_lies_directly_in_the_folders(root):
    assert Sources([str(root)]).images([f"{root}/b.tif", str(root)]) == [f"{root}/b.tif", f"{root}/A.PNG"]
    for name, message in [("notes.txt", "is not an image"), ("absent.tif", "No such file"), ("*.tif", "No such file")]:
        with pytest.raises(InputError, match=message):
            Sources([str(root)]).images([f"{root}/{name}"])


@pytest.mark.parametrize(
    "location",
    [
        *(
            "{}/..",
            "{}/../open-not/secret.tif",
            "{}/../open-not/../open",
            "{}-not",
            "{}-absent",
            "{}/out",
            "{}/out.tif",
        ),
        *("{}/out/absent.tif", "{}/\0", "", "b.tif", "file://{}", "zip://a.tif::{}/b.zip", "/vsizip/{}/b.zip"),
        *("s3://bucket", "s3://bucket/prefix-not", "s3://bucket/prefix/../x", "s3://bucket/prefix/*.tif"),
        *("s3://bucket/prefix/a::file://{}", "s3://bucket/prefix//a", "s3://bucket/prefix/a.tif?versionId=1"),
    ],
)
def test_all_that_lies_outside_is_refused_alike(root, no_bucket, location):
    sources, location = Sources([str(root), "s3://bucket/prefix"]), location.format(root)
    for ask in (sources.list, lambda each: sources.images([each])):
        with pytest.raises(InputError) as refusal:
            ask(location)
        assert str(refusal.value) == f"{location!r} is not in a folder or bucket that this server may read."


def test_a_sidecar_may_not_lead_out(root):
    (root / "b.tif.ovr").symlink_to(root.parent / "open-not/secret.tif")
    with pytest.raises(ImageError, match="outside the allowed folders"):
        Sources([str(root)]).images([f"{root}/b.tif"])


def test_a_mosaic_of_allowed_files_is_added(root, tmp_path):
    rasterio.shutil.copy(root / "b.tif", root / "sub/inner.vrt", driver="VRT")
    [found] = Sources([str(root)]).images([mosaic(root / "outer.vrt", source("sub/inner.vrt"))])
    assert shown(added(found, tmp_path / "added", 1).tile(0, 0, 0))[8, 8].tolist() == [90, 90, 90, 255]


@pytest.mark.parametrize(
    "inner",
    [
        source("../open-not/secret.tif"),
        source("out/secret.tif"),
        source("leaking.vrt"),
        source("leaking.tif"),
        source("GTIFF_DIR:1:{secret}"),
        source("vrt://{secret}"),
        '<SimpleSource SourceFilename="{secret}"/>',
        "<ComplexSource><SOURCEFILENAME>{secret}</SOURCEFILENAME></ComplexSource>",
    ],
)
def test_a_mosaic_that_reads_outside_is_refused(root, inner):
    secret = root.parent / "open-not/secret.tif"
    for name in ("leaking.vrt", "leaking.tif"):
        mosaic(root / name, source(secret))
    path = mosaic(root / "a.vrt", inner.format(secret=secret))
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning), rasterio.open(path) as unguarded:
        assert (unguarded.read(1) == GREY).all()
    with pytest.raises(ImageError):
        Sources([str(root)]).images([path])


@pytest.mark.parametrize(
    "inner",
    [
        '<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">b.tif</MDI></Metadata>',
        "<PixelFunctionCode>pass</PixelFunctionCode>",
        "<SRS>../crs.wkt</SRS>",
        source("b<!-- -->.tif"),
    ],
)
def test_a_mosaic_that_is_not_understood_is_refused(root, inner):
    with pytest.raises(ImageError, match="Only plain mosaics"):
        Sources([str(root)]).images([mosaic(root / "a.vrt", inner)])
