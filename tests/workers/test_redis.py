"""Commands and workers that meet only at real Redis and PostgreSQL servers."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import redis
from sqlalchemy import update

from overflight.errors import JobError
from overflight_workers import queued
from overflight_workers.attendance import NO_WORKER
from overflight_workers.broker import celery_app
from overflight_workers.ledger import Ledger
from overflight_workers.record import leases, roster, tables
from overflight_workers.record.status import job_status, totals


@pytest.fixture(autouse=True)
def _cluster(monkeypatch, redis_url, on_postgres):
    monkeypatch.setenv("OVERFLIGHT_BROKER_URL", redis_url)
    monkeypatch.setattr(leases, "lose", lambda *given: [])  # this process does not give up on a worker that stalls


@pytest.fixture
def submit(run, listener, monkeypatch):
    """Runs a job in the background, until the test ends at the latest."""
    with ThreadPoolExecutor() as pool:
        yield lambda job: pool.submit(run, job)
        monkeypatch.setattr(listener, "progress", lambda status: pytest.fail("the test is over"))


def test_a_job_waits_for_workers_and_outlives_both_servers(
    desk, start, submit, listener, database, redis_url, postgres, wait_until, monkeypatch
):
    monkeypatch.setattr(queued, "_UNATTENDED_S", 0)
    desk.cause("hang-0")
    running = submit(desk.job(12))
    wait_until(lambda: NO_WORKER in listener.notices)
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()
    worker = start("worker", "--workers", 1, OVERFLIGHT_LOG_FORMAT="json")
    desk.wait_for(0)

    postgres.stop()
    try:
        desk.cure("hang-0")
        wait_until(lambda: "cannot use the database" in worker.stderr)
        wait_until(lambda: any(notice.startswith("Waiting: ") for notice in listener.notices))
    finally:
        postgres.start()
    assert running.result()["sum"] == 506
    assert (set(desk.indices()), totals(database).failures) == (set(range(12)), 0)

    os.killpg(worker.process.pid, signal.SIGINT)
    assert (worker.wait(), worker.group()) == (0, [])
    lines = [json.loads(line) for line in worker.stderr.splitlines()]
    done = next(line for line in lines if line.get("outcome") == "done")
    assert (done["job"], done["stage"], done["attempt"] > 0, done["seconds"] >= 0) == (1, "square", True, True)
    assert int(done["worker"].split(":")[1]) in {attempt.pid for attempt in desk.attempts(done["unit"])}


def test_cancelling_frees_workers_and_monitors_see_each_unit(
    desk, start, submit, database, site, redis_url, wait_until
):
    desk.cause("report-0", "hang-1", "stumble-2")
    start("worker", "--workers", 2)
    running = submit(desk.job(2))
    desk.wait_for(0)
    deaf = desk.wait_for(1).pid
    Ledger(database, site).cancel(1)
    with pytest.raises(JobError, match="was cancelled"):
        running.result()
    wait_until(lambda: not psutil.pid_exists(deaf))
    wait_until(lambda: not any(worker.job_id for worker in roster.at_work(database)))

    desk.cure("report-0", "hang-1")
    app, seen = celery_app(redis_url), {}
    with app.connection_for_read() as connection, redis.Redis.from_url(redis_url) as client:
        events = app.events.Receiver(connection, handlers={"*": lambda event: seen.update({event["type"]: event})})
        with events.consumer_context(wakeup=False) as (listening, *_):

            def has_heard(*kinds):
                with suppress(TimeoutError):
                    listening.drain_events(timeout=0.02)
                return seen.keys() >= set(kinds)

            wait_until(lambda: has_heard() and client.client_list("pubsub"))
            assert submit(desk.job(3)).result()["sum"] == 5
            wait_until(lambda: has_heard("task-received", "task-started", "task-succeeded", "task-failed"))
    assert seen["task-received"]["name"] in ("generate_candidates", "stitch")
    assert "Job 2, square 2: failed" in seen["task-failed"]["exception"]


def test_sigterm_lets_a_unit_end_and_a_second_hands_the_rest_back(desk, start, submit, database, wait_until):
    desk.cause("hang-0", "hang-1")
    worker = start("worker", "--workers", 2, "--grace", 600)
    submit(desk.job(5))
    leaving = desk.wait_for(0).pid
    desk.wait_for(1)
    os.killpg(worker.process.pid, signal.SIGTERM)
    wait_until(lambda: [each.draining for each in roster.at_work(database)] == [True, True])
    desk.cure("hang-0")
    wait_until(lambda: not psutil.pid_exists(leaving))
    assert (desk.indices(), totals(database).done, worker.process.poll()) == ([0, 1], 1, None)

    worker.process.terminate()
    assert (worker.wait(), worker.group(), roster.at_work(database)) == (0, [], [])
    assert (job_status(database, 1).current.running, totals(database).failures) == (0, 0)


def test_a_job_goes_on_without_its_command_after_a_workers_death(desk, start, database, site, wait_until):
    def is_taken_again():
        with database.write() as connection:  # as if time had passed
            connection.execute(update(tables.units).values(lease_until=0).filter_by(number=0, attempt=1))
        return desk.attempts(0)[1:]

    desk.cause("report-0")
    doomed, command = start("worker", "--workers", 1), start("run", desk.folder, 1)
    desk.wait_for(0)
    assert Ledger(database, site).status(1).state == "running"
    for process in (doomed.process, command.process):
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: Ledger(database, site).status(1).state == "interrupted")
    heir = start("worker", "--workers", 1, "--grace", 0)
    assert wait_until(is_taken_again)[0].checkpointed

    heir.process.terminate()
    assert heir.wait() == 0
    assert (job_status(database, 1).current.running, totals(database).failures) == (0, 0)


def test_workers_of_another_build_or_schema_or_without_the_store_say_why_they_refuse(
    desk, start, submit, listener, database, tmp_path, wait_until
):
    def is_told(words):
        return any(words in notice for notice in listener.notices)

    def set_revision(revision):
        with database.write() as connection:
            connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")

    other = start("worker", "--workers", 1, OVERFLIGHT_BUILD="other")
    blind = start("worker", "--workers", 1, OVERFLIGHT_STORE_URL=str(tmp_path))
    submit(desk.job(3))
    wait_until(lambda: is_told("+other, and the job needs Overflight ") and is_told("refuses this job: cannot see "))
    wait_until(lambda: "refuses job 1: it has Overflight" in other.stderr and "cannot see" in blind.stderr)
    assert (desk.indices(), totals(database).failures) == ([], 0)

    try:
        set_revision("9999")
        wait_until(lambda: "refuses all work" in blind.stderr and is_told("was written by a newer Overflight"))
        assert blind.group() == [blind.process.pid]
    finally:
        set_revision(tables.REVISION)
