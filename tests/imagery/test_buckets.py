import numpy as np
import pytest

from ingesting import ingest, shown
from material import write_image
from overflight.errors import InputError, OutageError
from overflight.imagery import buckets
from overflight.imagery.sources import Sources
from overflight.viewing.pictures import Pictures

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)


def test_a_bucket_lists_like_a_folder(bucket):
    for key in ["in/b [1].tif", "in/A.PNG", "in/.hidden.tif", "in/a.vrt", "in/sub/c.tif", "in-not/secret.tif"]:
        bucket.put(key, b"12345")
    sources = Sources([f"{bucket.url}/in"])
    listed = [(entry.name, entry.is_folder, entry.size) for entry in sources.list(f"{bucket.url}/in/")]
    assert listed == [("sub", True, None), ("A.PNG", False, 5), ("b [1].tif", False, 5)]
    wanted = [f"{bucket.url}/in/{name}" for name in ("b [1].tif", "sub/c.tif")]
    assert sources.images([wanted[0], f"{bucket.url}/in/sub"]) == wanted
    assert [entry.name for entry in Sources([bucket.url]).list(bucket.url)] == ["in", "in-not"]
    with pytest.raises(InputError, match="does not exist"):
        sources.list(f"{bucket.url}/in/absent")


def test_objects_are_copied_with_their_sidecars_and_checked_like_uploads(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "_BLOCK_BYTES", 2500)
    image = write_image(tmp_path / "a.png", PIXELS)
    lure = f"""<VRTDataset rasterXSize="50" rasterYSize="40"><VRTRasterBand dataType="Byte" band="1">
        <SimpleSource><SourceFilename>{image}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>""".encode()
    bucket.put("in/a.png.AUX.XML", (tmp_path / "a.png.aux.xml").read_bytes())
    bucket.put("in/a.png.ovr", lure)
    urls = [bucket.put("in/a.png", image.read_bytes()), bucket.put("in/lure.tif", lure), f"{bucket.url}/absent.tif"]
    good, lured, absent = ingest({url: tmp_path / str(number) for number, url in enumerate(urls)}, 9).images
    assert lured.error.startswith("lure.tif is not an image")
    assert absent.error == f"{urls[2]} does not exist."
    assert {path.name for path in good.out.iterdir()} == {"a.png", "a.png.aux.xml", "prepared"}
    pictures = Pictures(good.out.rename(tmp_path / "moved"))
    assert pictures.raster.resolution_m == pytest.approx(0.5, rel=0.01)
    assert (shown(pictures.tile(0, 0, 0))[:40, :50, :3] == PIXELS).all()


def test_a_refusing_bucket_says_so(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(OutageError, match="refused access"):
        Sources([bucket.url]).list(bucket.url)


def test_an_unreachable_bucket_says_so(no_bucket):
    with pytest.raises(OutageError, match="cannot be reached: Could not connect"):
        Sources(["s3://bucket"]).list("s3://bucket")
