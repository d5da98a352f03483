"""Workers need nothing but the store: every kind of job gives there what it gives on the user's own machine."""

import shutil

import numpy as np
import pytest
import rasterio.shutil
import shapely

import overflight
from ingesting import shown
from material import paint, read_layer, write_image, write_shapes
from overflight.errors import InputError
from overflight.imagery import datasets
from overflight.objects import parts
from overflight.plans import export, findings, ingest
from overflight.plans import round as rounds
from overflight.viewing.pictures import Pictures
from overflight.writers import cog


def delivered(runner, plan, job):
    with runner(job) as results:
        return plan.deliver(job.spec, results)


def test_training_gives_the_same_model(scattered, street):
    own = shutil.copytree(street.folder, scattered.desk / "street")
    model = scattered.desk / "new.model"
    overflight.train(own / "street.tif", own / "street.shp", "roofs", model, runner=scattered, **street.options)
    assert model.read_bytes() == street.model.read_bytes()


def test_sidecars_prepared_copies_and_the_members_of_a_mosaic_travel_too(scattered, street, monkeypatch):
    monkeypatch.setattr(datasets, "_SMALL_PX", 0)
    desk = scattered.desk
    model, labels = shutil.copy(street.model, desk), desk / "labels"
    picture = write_image(desk / "images/picture é.png", street.pixels)  # its place is in an .aux.xml
    member = write_image(desk / "elsewhere/member.tif", street.pixels, tiled=True)
    rasterio.shutil.copy(member, desk / "images/mosaic.vrt", driver="VRT")
    overflight.detect(desk / "images", model, desk / "maps", runner=scattered)
    overflight.detect(street.image, street.model, desk / "maps")
    wanted = read_layer(desk / "maps/street.gpkg").outlines
    assert len(wanted) == len(street.truth)
    for stem in (picture.stem, "mosaic"):
        assert list(read_layer(desk / f"maps/{stem}.gpkg").outlines) == list(wanted)
    shutil.copytree(street.folder, labels, ignore=shutil.ignore_patterns("*.tif"))
    assert overflight.evaluate(picture, model, labels / "street.shp", desk / "scores", runner=scattered).f1 == 1


def test_a_large_image_is_joined_and_written_from_the_work_of_other_machines(on_bucket, street, monkeypatch):
    monkeypatch.setattr(parts, "CELL_PX", 128)
    monkeypatch.setattr(cog, "_WINDOW_PX", 128)
    desk, hall = on_bucket.desk, shapely.box(10, 90, 210, 130)
    image = write_image(desk / "hall.tif", paint([hall], (224, 224)))
    area = write_shapes(desk / "area.gpkg", [shapely.box(0, 0, 224, 200)])
    options = {"area": area, "tile_size": 112, "formats": "gpkg,csv,probability"}
    there = overflight.detect(image, street.model, desk / "there", runner=on_bucket, **options).images[0]
    here = overflight.detect(image, street.model, desk / "here", **options).images[0]
    assert (there.objects, len(read_layer(there.files[0]).outlines)) == (1, 4)
    assert [path.read_bytes() for path in there.files[1:]] == [path.read_bytes() for path in here.files[1:]]


def test_a_fault_is_told_of_the_users_file_and_not_of_its_copy(on_folder, street):
    (labels := on_folder.desk / "bad.geojson").write_text("{")
    with pytest.raises(InputError) as error:
        overflight.evaluate(street.image, street.model, labels, runner=on_folder)
    assert "bad.geojson" in str(error.value)
    assert on_folder.site.store_folder not in str(error.value)


def test_the_dashboards_jobs_run_from_a_bucket(on_bucket, street, monkeypatch):
    monkeypatch.setattr(datasets, "_SMALL_PX", 0)
    project = on_bucket.projects / "one"
    upload = write_image(project / "image/street.png", street.pixels)
    job = ingest.ingest_job([ingest.Incoming(source=str(upload), resolution_m=None, out=upload.parent)])
    assert delivered(on_bucket, ingest, job).images[0].error is None
    pictures = Pictures(upload.parent)
    assert np.abs(shown(pictures.tile(0, 0, 0))[:224, :224, :3] - street.pixels).mean() < 8
    raster, model = pictures.raster, project / "detection/model"
    model.parent.mkdir()
    shutil.copy(street.model, model)
    delivered(on_bucket, findings, findings.findings_job([raster], model, project / "detection/out", None))
    job = export.export_job([(raster, project / "detection/out/0")], "gpkg", None, project / "download")
    assert len(read_layer(delivered(on_bucket, export, job).file).outlines) == len(street.truth)

    (project / "marks").mkdir()
    previous, counts = None, []
    for name in ("first", "second"):
        job = rounds.round_job([raster], "crowns", project / "marks", previous, project / name, size_m=10, steps=1)
        made = delivered(on_bucket, rounds, job)
        previous, counts = made.folder, [*counts, made.candidates]
    assert counts[0] == counts[1] > len(street.truth)
