"""Where a hostile file works on the libraries, it is first read with no guard, to show what the guard stops."""

import json
import socket
import sqlite3
import sys
import threading
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

from material import PLACE, UTM, run, write_image, write_shapes
from overflight.errors import LabelError
from overflight.imagery.ground import moved, reproject
from overflight.imagery.raster import find_images
from overflight.labels import confinement, conversion, landlock, limits
from overflight.labels.importing import read_marks
from overflight.labels.sources import LABEL_ENDINGS
from overflight.labels.unpacking import unpack
from overflight.targets import TARGETS

ROOF, ROOFS = shapely.box(10, 20, 30, 60), TARGETS["roofs"]
MASK = np.pad(np.ones((40, 20), np.uint8), ((20, 40), (10, 90)))
has_landlock = pytest.mark.skipif(sys.platform != "linux" or not landlock.version(), reason="needs Landlock")


@pytest.fixture
def rasters(tmp_path):
    return find_images([write_image(tmp_path / "images" / "a.tif", np.zeros((100, 120, 3), np.uint8))])


@pytest.fixture
def listener():
    server, calls = socket.create_server(("127.0.0.1", 0)), []

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    calls.append(connection.recv(4096))
                    connection.sendall(b"HTTP/1.1 404 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    (thread := threading.Thread(target=serve)).start()
    with server:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.getsockname()[1]}", calls=calls)
        server.shutdown(socket.SHUT_RDWR)
        thread.join()


def unguarded(labels, rasters):
    return conversion.marks_of(labels, rasters, ROOFS, None, Path(mkdtemp(dir=labels.parent)))[0]


def zipped(path, members, **options):
    with zipfile.ZipFile(path, "w", **options) as archive:
        for name, contents in members:
            archive.writestr(name, contents)
    return path


def in_confinement(folder, code, monkeypatch):
    """Run code under the process's settings. It is confined by the kernel only if it asks for that."""
    (folder / "probe.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    confinement.run_confined("probe", folder, "x.gpkg")


def test_a_zipped_shapefile_in_another_crs_is_read_within_an_area(rasters, tmp_path):
    far = shapely.transform(moved(np.array([ROOF]), PLACE), lambda xy: reproject(xy, UTM, "EPSG:3857"))
    write_shapes(tmp_path / "parts" / "x.shp", far, "EPSG:3857", ~PLACE @ PLACE)
    parts = [(f"deep/{file.name}", file.read_bytes()) for file in (tmp_path / "parts").iterdir()]
    upload = zipped(
        tmp_path / "l.zip", [*parts, ("__MACOSX/._x.shp", "?"), ("a.tif", rasters[0].file.path.read_bytes())]
    )
    half = shapely.box(0, 0, 60, 100)
    found = read_marks(upload, rasters, ROOFS, write_shapes(tmp_path / "area.geojson", [half]))[0]
    assert found.meanings.tolist() == ["yes", "complete"]
    assert shapely.hausdorff_distance(found.shapes, [ROOF, half]).max() < 1e-5
    assert len(list(unpack(tmp_path / "parts" / "x.shp", tmp_path / "copy", LABEL_ENDINGS).parent.iterdir())) == len(
        parts
    )


def test_a_vrt_under_another_name_reads_no_other_file(rasters, tmp_path):
    secret = write_shapes(tmp_path / "private" / "secret.gpkg", [ROOF])
    layer = f'<OGRVRTLayer name="secret"><SrcDataSource>{secret}</SrcDataSource></OGRVRTLayer>'
    (upload := tmp_path / "a.kml").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    assert unguarded(upload, rasters)[0].shapes[0].equals(ROOF)
    with pytest.raises(LabelError, match=r"^a\.kml cannot be read as a layer of shapes: [^/]*$"):
        read_marks(upload, rasters, ROOFS)


def test_without_the_kernels_help_gdal_still_has_few_drivers_and_no_network(tmp_path, listener, monkeypatch):
    crs = {"type": "link", "properties": {"href": f"{listener.url}/crs", "type": "proj4"}}
    (upload := tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": []}))
    code = f"""
import contextlib, json, os, pyogrio, rasterio
for call in (lambda: pyogrio.read_info({str(upload)!r}), lambda: rasterio.open("/vsicurl/{listener.url}/a.tif")):
    with contextlib.suppress(Exception):
        call()
with rasterio.Env() as gdal, open({str(tmp_path / "seen")!r}, "w") as seen:
    json.dump([*pyogrio.list_drivers(), *gdal.drivers(), *os.environ], seen)
"""
    risky = {"VRT", "OGR_VRT", "GML", "GDALG", "WMS", "HTTP", "SQLite", "OVERFLIGHT_DATABASE_URL"}
    monkeypatch.setenv("OVERFLIGHT_DATABASE_URL", "secret")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    run("-c", code, command=sys.executable, check=True)
    assert {b"/crs", b"/a.tif"} <= {call.split()[1] for call in listener.calls}
    assert {"VRT", "OGR_VRT", "OVERFLIGHT_DATABASE_URL"} <= set(json.loads((tmp_path / "seen").read_text()))
    listener.calls.clear()
    in_confinement(tmp_path, code, monkeypatch)
    assert not listener.calls
    assert risky.isdisjoint(json.loads((tmp_path / "seen").read_text()))


@has_landlock
def test_a_crs_cannot_name_a_file(rasters, tmp_path):
    """No driver is to blame here, for it is PROJ that opens the file."""
    (secret := tmp_path / "secret").write_text("<1> +proj=tmerc +lon_0=15 +k=0.9996 +datum=WGS84 <>")
    upload, crs = (
        write_shapes(tmp_path / "a.geojson", [ROOF], transform=Affine.translation(-500_000, 0) @ PLACE),
        {"type": "name", "properties": {"name": f"+init={secret}:1"}},
    )
    upload.write_text(json.dumps(json.loads(upload.read_text()) | {"crs": crs}))
    assert unguarded(upload, rasters)[0].shapes[0].equals(ROOF)
    with pytest.raises(LabelError, match="covers none"):
        read_marks(upload, rasters, ROOFS)


def test_files_that_point_at_an_address_reach_none(rasters, tmp_path, listener):
    ring = " ".join(f"{x},{y}" for x, y in reproject(shapely.get_coordinates(moved(ROOF, PLACE)), UTM, "EPSG:4326"))
    polygon = f"<Polygon><outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs>"
    (kml := tmp_path / "a.kml").write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><NetworkLink><Link><href>{listener.url}/more.kml</href>'
        f"</Link></NetworkLink><Placemark><styleUrl>{listener.url}/s#s</styleUrl>{polygon}</Polygon></Placemark>"
        "</Document></kml>"
    )
    mask = write_image(tmp_path / "a.tif", MASK)
    with rasterio.open(mask, "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{listener.url}/overview.tif")
    assert shapely.hausdorff_distance(read_marks(kml, rasters, ROOFS)[0].shapes[0], ROOF) < 1e-5
    with pytest.raises(LabelError, match=r"^a\.tif names another file"):
        read_marks(mask, rasters, ROOFS)
    assert not listener.calls


def test_an_xml_entity_reads_no_file(rasters, tmp_path):
    (secret := tmp_path / "secret").write_text("10")
    box = "<object><bndbox><xmin>&x;</xmin><ymin>1</ymin><xmax>20</xmax><ymax>9</ymax></bndbox></object>"
    (upload := tmp_path / "a.xml").write_text(
        f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]><annotation>{box}</annotation>'
    )
    with pytest.raises(LabelError, match="undefined entity"):
        unguarded(upload, rasters)  # the parser itself is the guard


def test_a_geopackage_runs_no_view(rasters, tmp_path):
    upload = write_shapes(tmp_path / "a.gpkg", [ROOF], layer_options={"SPATIAL_INDEX": "NO"})
    with closing(sqlite3.connect(upload)) as database:
        database.executescript("CREATE VIEW st_geometry_columns AS SELECT * FROM gpkg_geometry_columns")
        assert read_marks(upload, rasters, ROOFS)[0].shapes[0].equals(ROOF)
        database.executescript("ALTER TABLE a RENAME TO b; CREATE/**/VIEW a AS SELECT fid, geom FROM b")
    assert unguarded(upload, rasters)[0].shapes[0].equals(ROOF)
    with pytest.raises(LabelError, match=r"^a\.gpkg has a view or virtual table, 'a'"):
        read_marks(upload, rasters, ROOFS)


@pytest.mark.parametrize(
    ("code", "cause"), [("import os; os.kill(os.getpid(), 9)", "crashed"), ("import signal; signal.pause()", "took")]
)
def test_a_reader_that_dies_or_hangs_is_the_files_fault(tmp_path, monkeypatch, code, cause):
    if cause == "took":
        monkeypatch.setattr(confinement, "MOST_SECONDS", 0.1)
    with pytest.raises(LabelError, match=rf"x\.gpkg {cause}"):
        in_confinement(tmp_path, code, monkeypatch)


def link():
    member = zipfile.ZipInfo("a.csv")
    member.external_attr = 0o120777 << 16
    return member


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("../a.csv", "")], "leads out"),
        ([("..\\a.csv", "")], "leads out"),
        ([(link(), "secret")], "is a link"),
        ([("x/a.xml", ""), ("y/a.xml", "")], "two files called a.xml"),
        ([("a.csv", "0" * 2000)], "more than 1,000 bytes"),
        ([(f"{n}.csv", "") for n in range(4)], "more than 3 files"),
        ([("a.tif.aux.xml", ""), ("a.vrt", ""), ("inner.zip", "")], "has no label file"),
    ],
)
def test_a_bad_zip_is_refused(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(limits, "MOST_FILES", 3)
    with pytest.raises(LabelError, match=f"^l.zip .*{cause}"):
        unpack(
            zipped(tmp_path / "l.zip", members, compression=zipfile.ZIP_DEFLATED),
            tmp_path / "out" / "files",
            LABEL_ENDINGS,
        )
    assert not (tmp_path / "out" / "a.csv").exists()


def test_a_damaged_zip_is_named(tmp_path):
    (tmp_path / "l.zip").write_text("PK")
    with pytest.raises(LabelError, match=r"^l\.zip cannot be unpacked"):
        unpack(tmp_path / "l.zip", tmp_path / "out", LABEL_ENDINGS)
