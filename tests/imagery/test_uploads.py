"""Each lure is first shown to work on plain GDAL, so that its refusal means something."""

import contextlib
import os
import re
import socketserver
import struct
import subprocess
import sys
import threading
from xml.sax.saxutils import escape

import numpy as np
import pytest
import rasterio

from material import UTM, write_image
from overflight.errors import ImageError
from overflight.imagery.datasets import gdal, opened
from overflight.imagery.uploads import check_upload, sidecar_name

BLACK, SECRET = np.zeros((64, 64), np.uint8), 77
GEOJP2_UUID = "b14bf8bd083d4b43a5ae8cd7d5a6ce03"
WORLD = "0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n"


def vrt(source, side=64, head=""):
    return (
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{head}<VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )


def notes(path, inner):
    path.with_name(f"{path.name}.aux.xml").write_text(f"<PAMDataset>{inner}</PAMDataset>")
    return path


def vrt_named_tif(folder, target):
    (folder / "a.tif").write_text(vrt(target))
    return folder / "a.tif"


def jpeg_that_is_a_vrt_too(folder, target):
    """The VRT is the JPEG's first comment, with no zero byte before it."""
    path, comment = write_image(folder / "a.jpg", BLACK, None), vrt(target).encode().ljust(0x2FF) + b"\0"
    path.write_bytes(b"\xff\xd8\xff\xfe" + struct.pack(">H", len(comment) + 2) + comment + path.read_bytes()[2:])
    return path


def overviews_in_a_tag(folder, target):
    with rasterio.open(write_image(folder / "a.tif", BLACK), "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=target)
    return folder / "a.tif"


def overviews_in_notes(folder, target):
    item = f'<Metadata domain="overviews"><MDI key="overview_file">{target}</MDI></Metadata>'
    return notes(write_image(folder / "a.png", BLACK, None), item)


def vrt_as_overviews(folder, target):
    (folder / "A.tif.oVr").write_text(vrt(target, 32))
    return write_image(folder / "a.tif", BLACK)


def vrt_as_mask(folder, target):
    (folder / "a.tif.msk").write_text(vrt(target, head='<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>'))
    return write_image(folder / "a.tif", BLACK)


LURES = [vrt_named_tif, jpeg_that_is_a_vrt_too, overviews_in_a_tag, overviews_in_notes, vrt_as_overviews, vrt_as_mask]


def values_of(dataset):
    return {*dataset.read(1, out_shape=(32, 32)).flat, *dataset.read_masks(1).flat}


@pytest.fixture
def listener():
    """A server on loopback that notes each caller, and has nothing."""
    calls = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            calls.append(self.request.recv(4096))
            self.request.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", calls
        server.shutdown()


def refused_or_harmless(path):
    with contextlib.suppress(ImageError):
        check_upload(path, 1)
    with contextlib.suppress(ImageError), opened(path) as dataset:  # as a worker does, later
        return values_of(dataset)
    return set()


@pytest.mark.parametrize("lure", LURES)
def test_an_upload_cannot_read_another_file(tmp_path, lure):
    side = 32 if "overviews" in lure.__name__ else 64
    path = lure(tmp_path, str(write_image(tmp_path / "theirs" / "secret.tif", BLACK[:side, :side] + SECRET)))
    with gdal(), rasterio.open(path) as dataset:
        assert SECRET in values_of(dataset)
    assert SECRET not in refused_or_harmless(path)


def test_an_upload_cannot_call_an_address(tmp_path, listener, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (address, calls), paths = listener, []
    for lure in LURES:
        (tmp_path / lure.__name__).mkdir()
        paths.append(lure(tmp_path / lure.__name__, f"/vsicurl/{address}/{lure.__name__}.tif"))
    # In other processes, because GDAL would hold the interpreter's lock while it waits for the listener.
    script = """
import contextlib, pathlib, sys, {0}
for path in sys.argv[1:]:
    with contextlib.suppress(Exception), {0}.{1}(pathlib.Path(path)) as dataset:
        dataset.read(1, out_shape=(32, 32)), dataset.read_masks(1)
"""
    for door, called in [(("overflight.imagery.datasets", "opened"), []), (("rasterio", "open"), LURES)]:
        subprocess.run(
            [sys.executable, "-c", script.format(*door), *paths], check=True, capture_output=True, timeout=60
        )
        assert [lure for lure in LURES if any(lure.__name__.encode() in call for call in calls)] == called


def test_a_crs_cannot_be_read_from_another_file(tmp_path):
    (tmp_path / "list").write_text("<1> +proj=utm +zone=17 +datum=WGS84 <>\n")
    path = notes(write_image(tmp_path / "a.tif", BLACK), f"<SRS>+proj=utm +&#105;nit={tmp_path}/list:1</SRS>")
    with gdal(), rasterio.open(path) as dataset:
        assert dataset.crs.to_epsg() == 32617
    with pytest.raises(ImageError, match=r"^a\.tif has a CRS that names a file"):
        check_upload(path)


@pytest.mark.parametrize("kind", ["classic", "big", "jp2"])
def test_a_crs_within_the_image_is_refused_before_its_file_is_opened(tmp_path, kind):
    listed, options = tmp_path / "list", {"bigtiff": "yes", "endianness": "big"} if kind == "big" else {}
    listed.write_text("<1> +proj=utm +zone=17 +datum=WGS84 <>\n")
    roomy = f"+proj=utm +zone=33 +ellps=bessel +nadgrids=/{'x' * 200}"
    data = write_image(tmp_path / "a.tif", BLACK, roomy, geotiff_keys_flavor="ESRI_PE", **options).read_bytes()
    crs = re.search(rb"ESRI PE String = ([^|]*)", data)[1]
    lure = rasterio.CRS.from_epsg(4326).to_wkt()
    lure = (
        f'PROJCS["x",{lure},PROJECTION["custom_proj4"],UNIT["metre",1],EXTENSION["PROJ4","+proj=utm +init={listed}:1"]]'
    )
    path, data = tmp_path / "a.tif", data.replace(crs, lure.encode().ljust(len(crs)))
    if kind == "jp2":
        path, box = write_image(tmp_path / "a.jp2", BLACK, None), bytes.fromhex(GEOJP2_UUID) + data
        data = path.read_bytes() + struct.pack(">I4s", len(box) + 8, b"uuid") + box
    path.write_bytes(data)
    os.utime(listed, (1, 2))
    with pytest.raises(ImageError, match="CRS that names a file"):
        check_upload(path, 1)
    assert listed.stat().st_atime == 1
    with gdal(), rasterio.open(path) as dataset:
        assert "+zone=17" in dataset.crs.to_proj4() or listed.stat().st_atime > 1


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_crs_cannot_name_a_grid_file(tmp_path, name):
    crs = f"+proj=utm +zone=33 +ellps=bessel +nadgrids={tmp_path}/grid.tif"
    path = write_image(tmp_path / name, BLACK, crs, **({"geotiff_keys_flavor": "ESRI_PE"} if name == "a.tif" else {}))
    with gdal(), rasterio.open(path) as dataset:
        assert "grid.tif" in dataset.crs.to_wkt()
    with pytest.raises(ImageError, match="CRS that names a file"):
        check_upload(path)


def test_gdal_itself_takes_no_path_for_a_crs(tmp_path):
    (tmp_path / "crs.wkt").write_text(rasterio.CRS.from_string(UTM).to_wkt())
    path = notes(write_image(tmp_path / "a.png", BLACK, None), f"<SRS>{tmp_path}/crs.wkt</SRS>")
    (tmp_path / "a.pgw").write_text(WORLD)
    assert check_upload(path, 1).crs is None


def test_honest_sidecars_are_read(tmp_path):
    path = write_image(tmp_path / "Ortho.JPG", BLACK, None)
    (tmp_path / sidecar_name("ORTHO.Jgw", path.name)).write_text(WORLD)
    notes_xml = f"<PAMDataset><SRS>{escape(rasterio.CRS.from_string(UTM).to_wkt())}</SRS></PAMDataset>"
    (tmp_path / sidecar_name("ortho.jpg.AUX.XML", path.name)).write_text(notes_xml)
    raster = check_upload(path)
    assert raster.transform == (0.5, 0, 500_000, 0, -0.5, 5_000_000)
    assert raster.resolution_m == pytest.approx(0.5, rel=0.01)


def test_honest_overviews_and_masks_beside_an_image_are_read(tmp_path):
    path = write_image(tmp_path / "a.tif", BLACK)
    with rasterio.Env(TIFF_USE_OVR=True, GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as file:
        file.write_mask(np.eye(64, dtype=bool))
        file.build_overviews([2])
    assert {"a.tif.ovr", "a.tif.msk"} < {each.name for each in tmp_path.iterdir()}
    with opened(path) as dataset:
        assert (dataset.overviews(1), np.count_nonzero(dataset.read_masks(1))) == ([2], 64)


def test_only_world_files_and_notes_are_sidecars():
    assert all(sidecar_name(name, "a.b.tif") for name in ["a.b.tfw", "A.B.TIFW", "a.b.wld", "a.b.tif.Aux.xml"])
    others = ["a.tfw", "a.b.jgw", "a.b.tif.ovr", "a.b.tif.msk", "a.b.aux", "../a.b.tfw", "a.b.tif"]
    assert not any(sidecar_name(name, "a.b.tif") for name in others)


@pytest.mark.parametrize(
    ("name", "resolution_m", "message"),
    [
        ("a.vrt", 1, r"^a\.vrt is not a self-contained image"),
        ("a.png", None, r"^a\.png has no CRS.* Give the metres a pixel"),
        ("a.png", -1, "must be above 0, not -1"),
        ("b.tif", 1, r"^b\.tif is not an image"),
    ],
)
def test_a_refusal_names_the_cause_and_not_the_servers_folder(tmp_path, name, resolution_m, message):
    for each in ("a.vrt", "b.tif"):
        (tmp_path / each).write_text(vrt(write_image(tmp_path / "a.png", BLACK, None)))
    with pytest.raises(ImageError, match=message) as refusal:
        check_upload(tmp_path / name, resolution_m)
    assert str(tmp_path) not in str(refusal.value)
