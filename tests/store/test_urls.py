"""Imagery, labels, models and results at s3:// URLs."""

import json

import pytest

import overflight
from material import paint, read_layer, run, write_image
from overflight import s3
from overflight.errors import InputError, OutageError, OutputError
from overflight.imagery.pixels import read
from overflight.imagery.raster import describe
from overflight.imagery.tiles import Window


@pytest.fixture
def url(bucket, street, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for path in street.folder.iterdir():
        bucket.put(f"in put/{path.name}", path.read_bytes())
    return f"{bucket.url}/in put"


def content(url):
    with s3.reaching(path := s3.path_of(url)) as client:
        return client.cat_file(s3.worded(path))


def test_a_model_is_trained_from_a_bucket_into_a_bucket(url, street):
    overflight.train(url, url, "roofs", f"{url}/new.model", **street.options)
    assert content(f"{url}/new.model") == street.model.read_bytes()
    assert overflight.evaluate(f"{url}/street.tif", f"{url}/new.model", f"{url}/street.shp").f1 == 1


def test_the_command_maps_into_a_bucket_and_replaces_only_its_own_files(url, bucket, street, tmp_path):
    arguments = f"{url}/street.tif", f"{url}/roofs.model", f"{bucket.url}/maps"
    overflight.detect(*arguments)
    done = run("detect", arguments[0], "--model", arguments[1], "--out", arguments[2], "--json")
    assert done.returncode == 0, done.stderr
    assert f"{bucket.url}/maps/street.gpkg" in json.loads(done.stdout)["images"][0]["files"]
    (copy := tmp_path / "copy.gpkg").write_bytes(content(f"{bucket.url}/maps/street.gpkg"))
    assert len(read_layer(copy).outlines) == len(street.truth)
    bucket.put("maps/street.gpkg", b"hours of work")
    with pytest.raises(OutputError, match="not as Overflight wrote it"):
        overflight.detect(*arguments)


def test_a_replaced_object_is_read_anew_and_stops_a_job_on_the_old_one(bucket, tmp_path):
    old, new = (paint([], (64, 64), seed) for seed in (1, 2))
    rasters = []
    for pixels in (old, new):
        path = s3.path_of(bucket.put("a.tif", write_image(tmp_path / "a.tif", pixels).read_bytes()))
        rasters.append(describe(path))
        assert (read(rasters[-1].grid(), Window(0, 0, 64, 64)).pixels == pixels).all()
    with pytest.raises(InputError, match="changed while the job ran"):
        read(rasters[0].grid(), Window(0, 0, 64, 64))


@pytest.mark.parametrize(
    ("image", "cause"),
    [("{}/absent.tif", "does not exist"), ("s3://no-such/a.tif", "no-such"), ("s3://a/../b", "form")],
)
def test_a_wrong_url_is_named(bucket, street, tmp_path, image, cause):
    with pytest.raises(InputError, match=cause):
        overflight.detect(image.format(bucket.url), street.model, tmp_path)


def test_an_endpoint_with_no_scheme_is_named(no_bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:1")
    with pytest.raises(InputError, match="AWS_ENDPOINT_URL"):
        s3.head(s3.path_of("s3://bucket/a.tif"))


def test_a_bucket_that_is_away_is_no_fault_of_the_image(no_bucket, street, tmp_path):
    with pytest.raises(OutageError, match=r"s3://bucket/a\.tif cannot be reached"):
        overflight.detect("s3://bucket/a.tif", street.model, tmp_path)
