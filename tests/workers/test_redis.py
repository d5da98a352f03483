"""Commands and workers that meet only at a real Redis server and the record."""

import os
import signal

import psutil
import pytest
import redis

from overflight_workers.ledger import open_ledger


@pytest.fixture(autouse=True)
def _broker(monkeypatch, redis_url):
    monkeypatch.setenv("OVERFLIGHT_BROKER_URL", redis_url)


def test_a_job_waits_for_workers_and_outlives_an_emptied_broker(desk, start, redis_url, wait_until):
    desk.cause("hang-0")
    command = start("run", desk.folder, 30, "--small")
    wait_until(lambda: "No worker is taking this job" in command.stderr)
    assert command.group() == [command.process.pid]
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()

    workers = start("worker", "--workers", 2)
    assert desk.wait_for(29).pid != desk.wait_for(0).pid
    desk.cure("hang-0")
    assert command.result()["sum"] == 8555
    assert desk.indices() == list(range(30))

    os.killpg(workers.process.pid, signal.SIGINT)
    assert workers.wait() == 0
    assert workers.group() == []
    assert [line.split()[0] for line in workers.stderr.splitlines()] == ["Started", "Stopped."]


def test_cancelling_frees_workers_whether_or_not_their_units_report(desk, start, run, site, wait_until):
    desk.cause("report-0", "hang-1")
    start("worker", "--workers", 2)
    command = start("run", desk.folder, 2)
    polite, deaf = desk.wait_for(0).pid, desk.wait_for(1).pid
    with open_ledger(site) as ledger:
        ledger.cancel(1)
    assert command.wait() == 1
    wait_until(lambda: not psutil.pid_exists(deaf))
    assert psutil.pid_exists(polite)

    desk.cure("report-0", "hang-1")
    assert run(desk.job(2))["sum"] == 1
    assert desk.indices() == [0, 0, 1, 1]
