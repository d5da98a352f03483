import errno
import os

import numpy as np
import pytest

from ingesting import added, ingest
from material import paint, scatter, write_image, write_shapes
from overflight import api, given
from overflight.errors import ImageError
from overflight.imagery import datasets
from overflight.imagery.pixels import prepared, read
from overflight.imagery.raster import describe
from overflight.imagery.tiles import whole
from overflight.plans.ingest import PLAN, Incoming, deliver, ingest_job
from overflight.plans.loop import run_stages
from overflight.viewing.pictures import Pictures

SHAPES = scatter((336, 336), 1)
PIXELS = paint(SHAPES, (336, 336))


def incoming(source, out):
    return Incoming(source=str(source), resolution_m=None, out=out)


@pytest.fixture
def deep(tmp_path, monkeypatch):
    """An image that needs both a copy and a stretch."""
    monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    return write_image(tmp_path / "theirs" / "deep.tif", PIXELS * np.uint16(9))


def test_a_job_is_named_after_its_images_and_small_only_if_they_are_near(tmp_path):
    near = incoming(write_image(tmp_path / "ortho.tif", PIXELS), tmp_path / "1")
    job = ingest_job([near, incoming("s3://bucket/b.tif", tmp_path / "2")])
    assert (job.title, job.small) == ("Add ortho.tif and 1 more", False)
    assert ingest_job([near]).small


def test_an_image_is_prepared_once_and_its_folder_is_left_alone(deep, tmp_path):
    before = deep.read_bytes(), deep.stat().st_mtime_ns
    raster = added(deep, tmp_path / "out").raster
    assert (list(deep.parent.iterdir()), deep.read_bytes(), deep.stat().st_mtime_ns) == ([deep], *before)
    assert not raster.needs_preparing
    assert raster.copy_path.is_relative_to(tmp_path / "out")
    (tmp_path / "job").mkdir()
    again = prepared(raster.measured(needs_quantiles=True), tmp_path / "job")
    assert not list((tmp_path / "job").iterdir())
    direct = prepared(describe(deep).measured(needs_quantiles=True), tmp_path / "job")
    ours, theirs = (read(each.grid(), whole(each.shape)) for each in (again, direct))
    assert (ours.pixels == theirs.pixels).all()
    assert (ours.quantiles == theirs.quantiles).all()


def test_training_and_detection_take_the_prepared_image(deep, tmp_path, monkeypatch):
    raster = added(deep, tmp_path / "out").raster
    monkeypatch.setattr(given, "find_images", lambda *_: [raster])
    labels, model = write_shapes(tmp_path / "deep.gpkg", SHAPES), tmp_path / "a.model"
    api.train(deep, labels, "roofs", model, operators="match_colours,threshold,components")
    assert api.detect(deep, model, tmp_path / "map").images[0].objects == len(SHAPES)


def test_bad_images_do_not_fail_the_good_one(tmp_path):
    good, cut = (write_image(tmp_path / name, PIXELS) for name in ("good.tif", "cut.png"))
    cut.write_bytes(cut.read_bytes()[:100_000])
    (tmp_path / "text.tif").write_text("no image")
    sources = [cut, tmp_path / "text.tif", good, tmp_path / "absent.tif"]
    report = ingest({source: tmp_path / source.stem for source in sources})
    assert [bool(image.error) for image in report.images] == [True, True, False, True]
    assert Pictures(tmp_path / "good").raster.shape == (336, 336)
    for stem, message in [("cut", r"^cut\.png is truncated"), ("text", "is not an image"), ("absent", "No such file")]:
        with pytest.raises(ImageError, match=message):
            Pictures(tmp_path / stem)


def test_a_job_of_bad_images_alone_ends_well(tmp_path):
    assert "No such file" in ingest({tmp_path / "absent.tif": tmp_path / "out"}).images[0].error


def test_an_image_that_changes_while_it_waits_is_refused(deep, tmp_path):
    job = ingest_job([incoming(deep, tmp_path / "out")])
    os.utime(deep, (1, 1))
    with run_stages(PLAN, job.spec) as results:
        assert "changed while the job ran" in deliver(job.spec, results).images[0].error


@pytest.mark.parametrize("can_link", [True, False])
def test_delivering_again_mends_what_is_missing_and_copies_nothing_twice(deep, tmp_path, monkeypatch, can_link):
    def across_disks(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not can_link:
        monkeypatch.setattr(os, "link", across_disks)
    job = ingest_job([incoming(deep, tmp_path / "out")])
    with run_stages(PLAN, job.spec) as results:
        deliver(job.spec, results)
        copy, tile = Pictures(tmp_path / "out").raster.copy_path, Pictures(tmp_path / "out").tile(1, 0, 0)
        first = copy.stat()
        assert first.st_nlink == 1 + can_link
        for path in set(copy.parent.iterdir()) - {copy}:
            path.unlink()
        deliver(job.spec, results)
    assert copy.stat().st_ino == first.st_ino
    assert Pictures(tmp_path / "out").tile(1, 0, 0) == tile


def test_a_copy_reports_its_progress(tmp_path):
    shares = []
    datasets.copy_tiled(
        write_image(tmp_path / "a.tif", np.ones((1024, 8), np.uint8)), tmp_path / "b.tif", report=shares.append
    )
    assert shares == [0.5, 1]
