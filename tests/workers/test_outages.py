"""Outages in one process: how they are known, and what a command and the conductor do about them."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from overflight.errors import JobError, OutageError, OutputError
from overflight_workers import errands, outages
from overflight_workers.conductor import Conductor
from overflight_workers.crew import Crew
from overflight_workers.errors import DiskFullError, RecordAwayError
from overflight_workers.executor import Advancer, Executor
from overflight_workers.job_files import JobFiles
from overflight_workers.outages import Patience, minding_the_disk, outage_in
from overflight_workers.record import jobs, leases, units
from overflight_workers.record.status import job_status, totals
from overflight_workers.runner import run_job
from overflight_workers.store import Store


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    for module in (outages, errands):
        monkeypatch.setattr(module, "RETRY_S", 0.02)


def caused(error, cause):
    error.__cause__ = cause
    return error


def failing_once(step, error, after_it=False):
    calls = []

    def stand_in(*arguments, **options):
        calls.append(arguments)
        if len(calls) > 1 or after_it:
            result = step(*arguments, **options)
        if len(calls) == 1:
            raise error
        return result

    return stand_in


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (OSError(errno.EDQUOT, "over"), DiskFullError),
        (caused(OutputError("cannot write a.gpkg"), OSError(errno.ENOSPC, "")), DiskFullError),
        (RuntimeError("sqlite3_exec(COMMIT) failed: database or disk is full"), DiskFullError),
        (caused(KeyError(), RecordAwayError("away")), RecordAwayError),
        (OSError(errno.EACCES, "Permission denied"), type(None)),
    ],
)
def test_an_outage_is_known_however_it_is_wrapped(error, kind):
    assert type(outage_in(error)) is kind


def test_a_full_sqlite_is_a_full_disk(database):
    def overfill():
        with database.write() as connection:
            connection.execute(text("PRAGMA max_page_count = 1"))
            connection.execute(text("UPDATE record SET identity = zeroblob(1000000)"))

    with pytest.raises(RecordAwayError) as caught:
        overfill()
    assert isinstance(outage_in(caught.value), DiskFullError)


@pytest.mark.parametrize(
    ("free", "error", "kind"),
    [(0, None, DiskFullError), (2 << 20, RuntimeError(), DiskFullError), (1 << 30, RuntimeError(), RuntimeError)],
)
def test_a_write_that_ends_on_a_full_disk_is_not_trusted(tmp_path, monkeypatch, free, error, kind):
    def write():
        with minding_the_disk(tmp_path):
            monkeypatch.setattr(shutil, "disk_usage", lambda folder: (1 << 40, 0, free))
            if error:
                raise error

    with pytest.raises(kind):
        write()


@pytest.mark.parametrize("small", [True, False])
def test_a_laptop_with_a_full_disk_stops_and_resumes(desk, run, database, small):
    desk.cause("fill-1")
    with pytest.raises(
        DiskFullError, match=r"^a disk is full \(No space left on device\)\. Free some space, and run .* resume$"
    ):
        run(desk.job(3, small=small))
    desk.cure("fill-1")
    assert run(desk.job(3, small=True))["sum"] == 5
    assert (len(desk.attempts(0)), totals(database).failures) == (1, 0)


def test_a_store_that_is_away_is_waited_for_and_uses_no_try(desk, run, listener, database):
    desk.cause("cut-0")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, desk.job(1, small=True))
        desk.wait_for(0, times=units.TRIES + 1)
        desk.cure("cut-0")
        assert running.result()["sum"] == 0
    assert listener.notices == ["Waiting: the bucket does not answer", "Going on."]
    assert totals(database).failures == 0


@pytest.mark.parametrize("step", ["claim", "finish"])
def test_a_commit_whose_answer_is_lost_is_safe(desk, run, monkeypatch, step):
    monkeypatch.setattr(units, step, failing_once(getattr(units, step), RecordAwayError("lost"), after_it=True))
    assert run(desk.job(12, small=True))["sum"] == 506
    assert desk.indices() == list(range(12))


def test_a_commands_delivery_waits_for_the_store(desk, site, listener, monkeypatch):
    with run_job(desk.job(3, small=True), site, 1, listener) as results:
        monkeypatch.setattr(JobFiles, "finished", failing_once(JobFiles.finished, OutageError("away")))
        assert (results.folder("square", 2) / "square").read_text() == "4"


def test_a_job_whose_files_are_deleted_while_it_runs_fails(desk, run, site, database):
    desk.cause("cut-0")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, desk.job(1, small=True))
        desk.wait_for(0)
        (Store(site).files(1, job_status(database, 1).key).root / "inputs.json").unlink()
        with pytest.raises(JobError, match="its files were deleted"):
            running.result()


def test_the_conductor_stages_and_delivers_again_after_an_outage(desk, site, database, monkeypatch, wait_until):
    def work_until_delivered():
        for ticket in leases.sweep(database, [job_id], -1):
            executor.run(ticket.unit_id)
        return job_status(database, job_id).state == "delivered"

    monkeypatch.setattr(Crew, "grow_to", lambda crew, size: None)  # this process is the worker
    monkeypatch.setattr(JobFiles, "stage", failing_once(JobFiles.stage, OutageError("away")))
    executor = Executor(Advancer(database, Store(site), lambda tickets: None, ["local"]), Patience(print))
    filed, job = [], desk.job(2)
    with database.write() as connection:
        job_id = jobs.create(connection, job, key := jobs.key_of(job), served=True)
    Store(site).files(job_id, key).start_afresh()
    file = failing_once(lambda job_id, deliver: filed.append(job_id), OSError(errno.ENOSPC, ""))
    with Conductor(database, site, file).running(1):
        wait_until(work_until_delivered)
    assert (filed, desk.indices()) == ([job_id], [0, 1])
