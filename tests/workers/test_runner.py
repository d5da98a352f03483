"""What holds however a job runs, shown on small jobs, which need no workers."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from overflight.errors import InputError, JobError
from overflight.plans.loop import run_in_loop
from overflight_workers import store
from overflight_workers.ledger import open_ledger
from overflight_workers.record.tickets import FAILED_UNITS_LIMIT
from overflight_workers.record.units import TRIES
from overflight_workers.runner import run_job
from overflight_workers.site import Site


def test_the_result_is_the_plain_loops_and_nothing_is_left(desk, run, site):
    with run_in_loop(desk.job(20)) as results:
        assert run(desk.job(20, small=True)) == results.value("sum")
    assert list(Path(site.store_folder, "jobs").iterdir()) == []


def test_a_small_job_imports_neither_celery_nor_alembic(desk, start, database):
    assert start("run", desk.folder, 3, "--small").result()["imported"] == []


def test_a_delivered_job_is_not_reused(desk, run, listener):
    run(desk.job(2, small=True))
    run(desk.job(2, small=True))
    assert desk.indices() == [0, 0, 1, 1]
    assert listener.notices == []


def test_results_that_could_not_be_delivered_are_kept(desk, run, site, listener):
    with pytest.raises(OSError, match="disk full"), run_job(desk.job(3, small=True), site, 1, listener):
        raise OSError("disk full")
    assert run(desk.job(3, small=True))["sum"] == 5
    assert desk.indices() == [0, 1, 2]
    assert listener.notices == ["Resuming job 1, with 4 units already done."]


def test_a_job_whose_files_were_deleted_starts_again(desk, run, site):
    desk.cause("refuse-1")
    with pytest.raises(InputError):
        run(desk.job(3, small=True))
    desk.cure("refuse-1")
    shutil.rmtree(Path(site.store_folder, "jobs"))
    assert run(desk.job(3, small=True))["sum"] == 5


def test_a_passing_fault_is_tried_again_with_its_checkpoints(desk, run):
    desk.cause("stumble-1")
    assert run(desk.job(3, small=True))["sum"] == 5
    assert [attempt.checkpointed for attempt in desk.attempts(1)] == [0, 1]


def test_a_lasting_fault_names_its_unit_and_spares_the_rest(desk, run):
    desk.cause("raise-1")
    with pytest.raises(JobError, match=r"^job 1 failed at square, tile 1 of ortho.tif, .*ValueError: no .*luck.*$"):
        run(desk.job(12, small=True))
    assert desk.indices() == sorted([*range(12), *[1] * (TRIES - 1)])
    desk.cure("raise-1")
    assert run(desk.job(12, small=True))["sum"] == 506
    assert len(desk.attempts()) == 12 + TRIES


def test_a_job_stops_early_when_every_unit_fails(desk, run):
    desk.cause(*(f"raise-{index}" for index in range(100)))
    with pytest.raises(JobError, match=f"and {FAILED_UNITS_LIMIT - 1} more"):
        run(desk.job(100, small=True))
    assert max(desk.indices()) < 50


def test_bad_input_fails_the_job_at_once(desk, run):
    desk.cause("refuse-1")
    with pytest.raises(InputError, match=r"^ortho\.tif is truncated$"):
        run(desk.job(20, small=True))
    assert desk.indices() == [0, 1]


def test_a_stage_that_cannot_be_counted_fails_the_job(desk, run):
    with pytest.raises(InputError, match=r"^there are no images$"):
        run(desk.job(-1, small=True))
    with pytest.raises(JobError, match="could not start: TypeError"):
        run(desk.job(None, small=True))


def test_cancelling_stops_a_unit_when_it_reports(desk, run, site, listener, wait_until):
    desk.cause("report-1")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, desk.job(3, small=True))
        wait_until(lambda: any(status.stages[0].partial == 0.5 for status in listener.statuses))
        with open_ledger(site) as ledger:
            ledger.cancel(1)
        with pytest.raises(JobError, match="job 1 was cancelled"):
            running.result()
    assert desk.indices() == [0, 1]


def test_the_same_job_twice_at_once_is_refused(desk, run, site, listener):
    with run_job(desk.job(3, small=True), site, 1, listener) as results:
        with pytest.raises(JobError, match="another command is already running"):
            run(desk.job(3, small=True))
        assert (results.folder("square", 2) / "square").read_text() == "4"


def test_the_cache_keeps_what_was_used_last(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_CACHE_BYTES", 2500)
    own = store.Store(Site("", str(tmp_path), None))
    own.cache.mkdir()
    for age, name in enumerate("bcad"):
        (own.cache / name).write_bytes(bytes(1000))
        os.utime(own.cache / name, (0, 100 - age))
    own.trim_cache()
    assert {path.name for path in own.cache.iterdir()} == {"b", "c"}
