import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import shapely
from affine import Affine

import overflight
from material import COMMAND, PLACE, STEPS, UTM, read_layer, run, write_image, write_shapes
from overflight import given
from overflight.errors import OutputError
from overflight_dashboard.cli.progress import queued_runner
from serving import until


def train_arguments(plain, model):
    return "train", plain.image, "--labels", plain.labels, "--target", "roofs", "--out", model, "--steps", STEPS


def objects(path):
    layer = read_layer(path)
    return shapely.to_wkb(layer.outlines).tolist(), layer.score.tolist()


def test_one_process_two_workers_and_redis_give_identical_models_and_objects(
    plain, tmp_path, redis_url, monkeypatch, run_here
):
    operators = "match_colours,threshold,opening"  # the next test compares models with a network
    overflight.train(plain.image, plain.labels, "cover", tmp_path / "here.model", operators=operators)
    overflight.detect(plain.unseen, plain.model, tmp_path / "here", tile_size=224)
    monkeypatch.setattr(given, "_SMALL_JOB_PX", 0)

    def outputs(name):
        return (tmp_path / f"{name}.model").read_bytes(), objects(tmp_path / name / "unseen.gpkg")

    def work(name, *options):
        shutil.rmtree(Path(os.environ["OVERFLIGHT_WORKSPACE"], "cache"), ignore_errors=True)
        learning = "--labels", plain.labels, "--target", "cover", "--operators", operators
        trained = run_here("train", plain.image, *learning, "--out", tmp_path / f"{name}.model", *options)
        assert trained.returncode == 0, trained.stderr
        assert re.search(r"^Trying \d+ sequences of up to 4 steps, made of 3 operators", trained.stderr, re.MULTILINE)
        mapping = "--model", plain.model, "--tile-size", 224
        done = run_here("detect", plain.unseen, *mapping, "--out", tmp_path / name, *options)
        assert done.returncode == 0, done.stderr
        return outputs(name)

    here, two = outputs("here"), work("two", "--workers", 2)
    monkeypatch.setenv("OVERFLIGHT_BROKER_URL", redis_url)
    with subprocess.Popen([COMMAND, "worker", "--workers", "2"]) as workers:
        try:
            on_redis = work("redis")
        finally:
            workers.terminate()
    assert len(here[1][0]) == len(plain.truth)
    assert here == two == on_redis
    assert [job["state"] for job in json.loads(run_here("jobs", "list", "--json").stdout)] == ["delivered"] * 4


def test_ctrl_c_leaves_nothing_and_the_same_command_ends_with_the_undisturbed_model(plain, tmp_path):
    """`plain` was trained in one process. This begins on two workers and ends on one."""
    arguments, workspace = train_arguments(plain, tmp_path / "m"), os.environ["OVERFLIGHT_WORKSPACE"]
    command = [COMMAND, *map(str, arguments), "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as first:
        # Unlike `rglob`, `walk` goes on when a folder vanishes under it.
        until(lambda: first.poll() is not None or any("network.npz" in files for *_, files in os.walk(workspace)))
        assert first.poll() is None, first.stderr.read()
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
    second = run(*arguments, "--workers", 1, env=on_more_cores)
    assert "Resuming" in second.stderr
    assert "held-out block" in second.stdout
    assert (tmp_path / "m").read_bytes() == plain.model.read_bytes()


def test_retrying_a_job_whose_outputs_were_blocked_writes_and_reports_them(plain, tmp_path, run_here):
    @contextmanager
    def then_block(job):
        with queued_runner(1)(job) as results:
            (tmp_path / "scores.json").write_text("in the way")
            yield results

    with pytest.raises(OutputError):
        overflight.evaluate(plain.unseen, plain.model, plain.unseen_labels, tmp_path, runner=then_block)
    (tmp_path / "scores.json").unlink()
    assert (
        json.loads(run_here("jobs", "retry", 1, "--json").stdout)["hits"]
        == json.loads((tmp_path / "scores.json").read_text())["hits"]
        == len(plain.truth)
    )


def test_evaluate_prints_its_scores(plain, tmp_path, run_here):
    done = run_here(
        "evaluate", plain.unseen, "--model", plain.model, "--labels", plain.unseen_labels, "--out", tmp_path
    )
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
def test_bad_input_gets_one_line_status_two_and_no_output(plain, tmp_path, run_here, case):
    arguments, cause = BAD[case]
    command = run if case == "truncated image" else run_here  # a process also shows what libraries log, and its exit
    done = command(*arguments(plain, tmp_path), "--out", tmp_path / "out")
    *progress, line = done.stderr.splitlines()  # a slow machine has time to tell of its progress first
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith("Error: ")
    assert not any(word in "".join(progress) for word in ("Error", "Warning", "Traceback"))
    assert "bad." in line
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_users_file_is_never_replaced(plain, tmp_path, run_here):
    theirs = tmp_path / "unseen.gpkg"
    theirs.write_text("hours of work")
    for arguments in (
        ("detect", plain.unseen, "--model", plain.model, "--out", tmp_path),
        train_arguments(plain, theirs),
    ):
        done = run_here(*arguments)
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
