import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import shapely
from affine import Affine

import overflight
from material import COMMAND, PLACE, UTM, read_layer, run, write_image, write_shapes
from overflight.errors import OutputError
from overflight_dashboard.cli.progress import queued_runner


def succeed(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def train_arguments(plain, model, steps=60):
    return "train", plain.image, "--labels", plain.labels, "--target", "roofs", "--out", model, "--steps", steps


def objects(path):
    layer = read_layer(path)
    return shapely.to_wkb(layer.outlines).tolist(), layer.score.tolist()


@pytest.fixture(scope="module")
def large(plain, tmp_path_factory):
    """Enough pixels that the command starts workers, but so fine that the model sees a ninth as many."""
    pixels = np.tile(plain.pixels, (3, 2, 1)).repeat(3, axis=0).repeat(3, axis=1)
    path = tmp_path_factory.mktemp("large") / "large.tif"
    return write_image(path, pixels, UTM, PLACE @ Affine.scale(1 / 3), tiled=True)


def test_one_worker_two_workers_and_redis_give_identical_models_and_objects(
    plain, large, tmp_path, redis_url, monkeypatch
):
    few = "--operators", "network,threshold,components"  # the next test compares models of the standard ones

    def work(name, *options):
        shutil.rmtree(Path(os.environ["OVERFLIGHT_WORKSPACE"], "cache"), ignore_errors=True)
        succeed(*train_arguments(plain, tmp_path / f"{name}.model", steps=10), *few, *options)
        succeed("detect", large, "--model", plain.model, "--out", tmp_path / name, "--tile-size", 384, *options)
        return (tmp_path / f"{name}.model").read_bytes(), objects(tmp_path / name / "large.gpkg")

    one, two = work("one", "--workers", 1), work("two", "--workers", 2)
    monkeypatch.setenv("OVERFLIGHT_BROKER_URL", redis_url)
    with subprocess.Popen([COMMAND, "worker", "--workers", "2"]) as workers:
        try:
            on_redis = work("redis")
        finally:
            workers.terminate()
    assert len(one[1][0]) == pytest.approx(6 * len(plain.truth), rel=0.02)
    assert one == two == on_redis
    assert [job["state"] for job in succeed("jobs", "list")] == ["delivered"] * 6


def test_ctrl_c_leaves_nothing_and_the_same_command_ends_with_the_undisturbed_model(plain, tmp_path):
    arguments = train_arguments(plain, tmp_path / "m", plain.trained.about.training.steps)
    command = [COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as first:
        while not any(Path(os.environ["OVERFLIGHT_WORKSPACE"]).rglob("network.npz")):  # the first checkpoint
            assert first.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(first.pid).children(recursive=True)
        os.killpg(first.pid, signal.SIGINT)
        said = first.stderr.read()
    assert (first.returncode, said.splitlines()[-1]) == (1, "Stopped. Run the same command again to resume.")
    assert "Traceback" not in said
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert list(tmp_path.iterdir()) == []

    inherited = ("PJRT_NPROC", "JAX_COMPILATION_CACHE_DIR")  # either would hide what the number of cores changes
    on_more_cores = {name: value for name, value in os.environ.items() if name not in inherited} | {"NPROC": "8"}
    second = run(*arguments, env=on_more_cores)
    assert "Resuming" in second.stderr
    assert "held-out block" in second.stdout
    assert (tmp_path / "m").read_bytes() == plain.model.read_bytes()


def test_retrying_a_job_whose_outputs_were_blocked_writes_and_reports_them(plain, tmp_path):
    @contextmanager
    def then_block(job):
        with queued_runner(1)(job) as results:
            (tmp_path / "scores.json").write_text("in the way")
            yield results

    with pytest.raises(OutputError):
        overflight.evaluate(plain.unseen, plain.model, plain.unseen_labels, tmp_path, runner=then_block)
    (tmp_path / "scores.json").unlink()
    assert (
        succeed("jobs", "retry", 1)["hits"]
        == json.loads((tmp_path / "scores.json").read_text())["hits"]
        == len(plain.truth)
    )


def test_evaluate_prints_its_scores(plain, tmp_path):
    done = run("evaluate", plain.unseen, "--model", plain.model, "--labels", plain.unseen_labels, "--out", tmp_path)
    assert f"object F1 1.000, precision 1.000, recall 1.000\n  hits {len(plain.truth)}," in done.stdout
    assert "unseen.overlay.png" in done.stdout


def cut_short(source, path):
    path.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    return path


BAD = {
    "missing image": (lambda p, f: ("detect", f / "bad.tif", "--model", p.model), "No such file"),
    "not an image": (lambda p, f: ("detect", cut_short(p.model, f / "bad.tif"), "--model", p.model), "not an image"),
    "truncated image": (
        lambda p, f: ("detect", p.image, cut_short(p.unseen, f / "bad.tif"), "--model", p.model),
        "truncated",
    ),
    "other bands": (
        lambda p, f: ("detect", write_image(f / "bad.tif", p.pixels[..., 0]), "--model", p.model),
        "1 band",
    ),
    "too coarse": (
        lambda p, f: (
            "detect",
            write_image(f / "bad.tif", p.pixels, UTM, PLACE @ Affine.scale(20)),
            "--model",
            p.model,
        ),
        "10 m wide",
    ),
    "damaged model": (lambda p, f: ("detect", p.unseen, "--model", cut_short(p.model, f / "bad.model")), "damaged"),
    "labels elsewhere": (
        lambda p, f: (
            "train",
            p.image,
            "--target",
            "roofs",
            "--labels",
            write_shapes(f / "bad.gpkg", p.truth, "EPSG:32610"),
        ),
        "covers none",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_one_line_status_two_and_no_output(plain, tmp_path, case):
    arguments, cause = BAD[case]
    done = run(*arguments(plain, tmp_path), "--out", tmp_path / "out")
    *progress, line = done.stderr.splitlines()  # a slow machine has time to tell of its progress first
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith("Error: ")
    assert not any(word in "".join(progress) for word in ("Error", "Warning", "Traceback"))
    assert "bad." in line
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_users_file_is_never_replaced(plain, tmp_path):
    theirs = tmp_path / "unseen.gpkg"
    theirs.write_text("hours of work")
    for arguments in (
        ("detect", plain.unseen, "--model", plain.model, "--out", tmp_path),
        train_arguments(plain, theirs),
    ):
        done = run(*arguments)
        assert (done.returncode, theirs.read_text()) == (2, "hours of work")
        assert "unseen.gpkg exists" in done.stderr
    assert list(tmp_path.iterdir()) == [theirs]


def test_no_library_keeps_a_device_id_for_telemetry(plain, tmp_path):
    fresh = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    (home := tmp_path / "home").mkdir()
    done = run("detect", plain.unseen, "--model", plain.model, "--out", tmp_path, env=fresh | {"HOME": str(home)})
    assert done.returncode == 0
    assert list(home.rglob("*onnxruntime*")) == []


def test_the_command_starts_without_the_heavy_libraries():
    code = (
        "import sys, overflight_dashboard.cli; print(*{'numpy', 'celery', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    )
    assert run("-c", code, command=sys.executable).stdout == "\n"
