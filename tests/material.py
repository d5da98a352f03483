"""Images, labels and models for tests. The plain scenes are bright rectangles on dark ground, so answers are known."""

import fcntl
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import HealthCheck, settings

import overflight
from overflight.imagery.datasets import gdal
from overflight.imagery.ground import moved
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.vectors import crs_optional
from overflight.operators import Course
from overflight.plans.train import Trained
from overflight_dashboard import cli
from overflight_dashboard.cli.progress import queued_runner

_UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=60, database=None, **_UNTIMED)
settings.load_profile("seeded")

UTM = "EPSG:32633"
PLACE = Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)
COMMAND = Path(sys.executable).with_name("overflight")
# A step takes a tenth of a CPU-second, and each new number of steps four seconds of compiling. So tests share these.
STEPS, FEW_STEPS = 100, 16


def write_image(path, pixels, crs=UTM, transform=PLACE, **options):
    pixels = np.atleast_3d(pixels)
    rows, cols, bands = pixels.shape
    place = {"crs": crs, "transform": transform} if crs else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with gdal(), rasterio.open(path, "w", None, cols, rows, bands, dtype=pixels.dtype, **place, **options) as file:
        file.write(pixels.transpose(2, 0, 1))
    return path


def write_shapes(path, shapes, crs=UTM, transform=PLACE, **options):
    """`shapes` are in pixels."""
    path.parent.mkdir(parents=True, exist_ok=True)
    wkb = shapely.to_wkb(moved(np.array(shapes, object), transform))
    with crs_optional():
        pyogrio.raw.write(path, wkb, [], [], crs=crs, geometry_type="Unknown", **options)
    return path


def read_layer(path, transform=PLACE):
    """The outlines in pixels, and the columns."""
    about, _, wkb, columns = pyogrio.raw.read(path)
    fields = dict(zip(about["fields"], columns, strict=True))
    return SimpleNamespace(outlines=moved(shapely.from_wkb(wkb), ~transform), crs=about["crs"], fields=fields, **fields)


def paint(shapes, shape, seed=0):
    noise = np.random.default_rng(seed).normal(0, 8, (*shape, 3))
    inside = burn(np.array(shapes, object), whole(shape))[..., None] > 0
    return (np.where(inside, (200, 150, 130), (60, 90, 55)) + noise).clip(1, 254).astype(np.uint8)


def scatter(shape, seed):
    """Turned rectangles, one to most cells of a lattice."""
    rng, shapes = np.random.default_rng(seed), []
    for row, col in np.ndindex(shape[0] // 56, shape[1] // 56):
        (x, y), (a, b) = np.array([col, row]) * 56 + 28 + rng.uniform(-4, 4, 2), rng.uniform(8, 15, 2)
        if rng.random() < 0.8:
            shapes.append(shapely.affinity.rotate(shapely.box(x - a, y - b, x + a, y + b), rng.uniform(0, 90)))
    return shapes


def fitted_to(lesson, graph):
    course = Course([lesson], True, 0, 0, Path(), lambda share: None, 0.5)
    return {operator.name: operator.fit(course) for operator in graph.used if operator.fit}


def iou(a, b):
    return shapely.area(shapely.intersection(a, b)) / shapely.area(shapely.union(a, b))


def run(*arguments, command=COMMAND, **options):
    return subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


@pytest.fixture
def run_here(capfd):
    """As `run`, but in this process, which saves two seconds of imports."""

    def run_here(*arguments, **variables):
        capfd.readouterr()
        command, handler = ["overflight", *map(str, arguments)], signal.getsignal(signal.SIGTERM)
        try:
            with patch("sys.argv", command), patch.dict(os.environ, variables), pytest.raises(SystemExit) as end:
                cli.main()
        finally:
            signal.signal(signal.SIGTERM, handler)
        return subprocess.CompletedProcess(command, end.value.code or 0, *capfd.readouterr())

    return run_here


def few_blocks():
    """Within this, a training in this process tries its sequences on the fewest blocks that it ever samples."""
    return patch("overflight.plans.train._EXPANSION_MS", 1)


def recorded_here(job):
    """A runner with the record and the cache, but no workers."""
    return queued_runner(1)(replace(job, small=True))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """New for each run of the tests, and shared by its processes."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def plain(run_folder):
    """A labelled image, an unseen one with its truth, and a model of roofs. The first process to ask makes them."""
    folder = run_folder / "plain"
    hall = shapely.box(20, 410, 180, 540).difference(shapely.box(70, 455, 120, 495))
    taught, truth = [*scatter((392, 448), 1), hall], scatter((560, 672), 2)
    made = SimpleNamespace(
        image=folder / "taught.tif",
        labels=folder / "taught.gpkg",
        model=folder / "roofs.model",
        pixels=paint(truth, (560, 672), 3),
        truth=np.array(truth),
        unseen=folder / "unseen.tif",
        unseen_labels=folder / "unseen.gpkg",
    )
    report = run_folder / "plain.json"
    with report.open("a") as unfinished:
        fcntl.flock(unfinished, fcntl.LOCK_EX)
        if not report.read_text():
            write_image(made.image, paint(taught, (560, 448)))
            write_shapes(made.labels, taught)
            write_image(made.unseen, made.pixels)
            write_shapes(made.unseen_labels, truth)
            trained = overflight.train(made.image, made.labels, "roofs", made.model, steps=STEPS)
            unfinished.write(trained.model_dump_json())
    made.trained = Trained.model_validate_json(report.read_text())
    return made


def need(is_there, what):
    if not is_there:
        pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def outside():
    """The folder of real imagery, which is no part of the project."""
    folder = os.environ.get("OVERFLIGHT_TEST_DATA")
    need(folder and Path(folder, "data").is_dir(), "OVERFLIGHT_TEST_DATA, a folder with data/, formats/ and bench/")
    return Path(folder)
