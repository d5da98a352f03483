"""The embedded default, with real processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from overflight.errors import JobError
from overflight_workers.ledger import open_ledger


def state_of_job(site):
    with open_ledger(site) as ledger:
        return ledger.status(1).state


def test_two_workers_share_a_job_quietly_and_leave_nothing(desk, start, site):
    desk.cause("hang-0")
    command = start("run", desk.folder, 30, "--workers", 2)
    assert desk.wait_for(29).pid != desk.wait_for(0).pid
    desk.cure("hang-0")
    result = command.result()
    assert (result["sum"], result["skipped"]) == (8555, 0)
    assert desk.indices() == list(range(30))
    assert [line.partition(" in ")[0] for line in command.stderr.splitlines()] == [
        "Squaring [/tiles]: 30/30",
        "Summing: 100%",
    ]
    assert command.group() == []
    assert list(Path(site.store_folder, "jobs").iterdir()) == []


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "terminate", "kill"],
)
def test_a_stopped_command_leaves_no_process_and_resumes(desk, start, run, site, listener, wait_until, send, number):
    desk.cause("hang-2")
    command = start("run", desk.folder, 5)
    desk.wait_for(2)
    send(command.process.pid, number)
    assert command.wait() != 0
    if number == signal.SIGKILL:
        wait_until(lambda: not command.group())
    assert command.group() == []
    assert "Traceback" not in command.stderr
    assert state_of_job(site) == "interrupted"

    desk.cure("hang-2")
    assert run(desk.job(5, small=True))["sum"] == 30  # a small job has no sweeper, so no lease was waited out
    assert listener.notices == ["Resuming job 1, with 2 units already done."]
    assert desk.indices() == [0, 1, 2, 2, 3, 4]
    assert desk.attempts(2)[-1].checkpointed


def test_a_killed_worker_and_lost_messages_are_made_up_for(desk, start, site):
    desk.cause("hang-1")
    command = start("run", desk.folder, 6)
    victim = desk.wait_for(1).pid
    messages = list(Path(site.store_folder).glob("jobs/*/.queue/*.msg"))
    assert messages
    for message in messages:
        message.unlink()
    os.kill(victim, signal.SIGKILL)
    desk.cure("hang-1")
    assert command.result()["sum"] == 55
    assert desk.indices() == [0, 1, 1, 2, 3, 4, 5]
    assert "was killed" in command.stderr


def test_a_unit_past_its_deadline_is_ended_and_tried_again(desk, run, listener, wait_until):
    desk.cause("hang-0")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, desk.job(1, "hasty"))
        wait_until(lambda: listener.notices)
        desk.cure("hang-0")
        assert running.result() == {"sum": 0, "skipped": 0, "threads": "1"}
    assert listener.notices[0].endswith("ran past its deadline of 1 s")
    assert len({attempt.pid for attempt in desk.attempts(0)}) == 2


def test_one_unit_gets_one_worker_and_cancelling_ends_it(desk, start, site):
    desk.cause("hang-0")
    command = start("run", desk.folder, 1, "--workers", 4)
    worker = desk.wait_for(0).pid
    assert set(command.group()) == {command.process.pid, worker}
    with open_ledger(site) as ledger:
        ledger.cancel(1)
    assert command.wait() == 1
    assert command.stderr.endswith("job 1 was cancelled; the same command resumes it\n")
    assert command.group() == []


def test_two_commands_share_a_new_workspace_and_end_apart(new_desk, start):
    first, second = new_desk(), new_desk()
    first.cause("hang-1")
    second.cause("hang-1")
    stopped, survivor = start("run", first.folder, 4), start("run", second.folder, 4)
    first.wait_for(1)
    second.wait_for(1)
    os.killpg(stopped.process.pid, signal.SIGINT)
    stopped.wait()
    second.cure("hang-1")
    assert survivor.result()["sum"] == 14
    assert (first.indices(), second.indices()) == ([0, 1], [0, 1, 2, 3])


def test_workers_that_cannot_start_end_the_job(desk, run, monkeypatch, tmp_path):
    (tmp_path / "celery.py").write_text("raise SystemExit(7)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(JobError, match=r"workers keep stopping .* status 7"):
        run(desk.job(1))
