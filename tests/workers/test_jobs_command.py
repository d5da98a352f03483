import json
import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from overflight.errors import InputError, JobError
from overflight_dashboard.cli.jobs import app
from overflight_workers.record import jobs as recorded_jobs


def jobs(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def delivered(monkeypatch):
    """The sums handed over for delivery, which for a real plan writes the user's files."""
    sums = []
    module = SimpleNamespace(deliver=lambda job, results: sums.append(results.value("sum")["sum"]))
    monkeypatch.setitem(sys.modules, "overflight.plans.deliver", module)
    return sums


@pytest.fixture
def failed_job(desk, run):
    desk.cause("raise-1")
    with pytest.raises(JobError):
        run(desk.job(3, small=True))
    desk.cure("raise-1")


def test_an_empty_workspace_has_no_jobs():
    assert jobs() == "No jobs yet.\n"
    assert json.loads(jobs("list", "--json")) == []


@pytest.mark.usefixtures("failed_job")
def test_list_has_a_line_for_each_job(desk, run):
    run(desk.job(1, small=True))
    _, failed, delivered = jobs().splitlines()
    assert failed.split()[:2] == ["1", "failed"]
    assert failed.endswith("square 2/3  Sum [/3] squares")
    assert delivered.split()[:2] == ["2", "delivered"]
    assert [job["state"] for job in json.loads(jobs("--json"))] == ["failed", "delivered"]


@pytest.mark.usefixtures("failed_job")
def test_show_gives_counts_and_causes():
    lines = [" ".join(line.split()) for line in jobs("show", "1").splitlines()]
    assert "Squaring [/tiles] 3 2 0 1" in lines
    assert "square, tile 1 of ortho.tif: ValueError: no [bold]luck[/bold]" in lines
    shown = json.loads(jobs("show", "1", "--json"))
    assert [stage["total"] for stage in shown["stages"]] == [3, None, None]
    assert "toy_plans.py" in shown["failures"][0]["trace"]


@pytest.mark.usefixtures("failed_job")
def test_retry_redoes_only_what_failed(desk, delivered):
    assert jobs("retry", "1") == "Finished job 1: Sum [/3] squares\n"
    assert desk.indices() == [0, 1, 1, 1, 1, 2]
    assert delivered == [5]
    with pytest.raises(InputError, match="nothing to retry"):
        jobs("retry", "1")


@pytest.mark.usefixtures("failed_job")
def test_another_versions_job_is_not_retried(monkeypatch):
    monkeypatch.setattr(recorded_jobs, "version", lambda name: "99")
    with pytest.raises(InputError, match="another version"):
        jobs("retry", "1")


def test_a_cancelled_job_is_finished_by_retry_on_local_workers(desk, start):
    desk.cause("report-1")
    command = start("run", desk.folder, 3)
    desk.wait_for(1)
    assert json.loads(jobs("show", "1", "--json"))["state"] == "running"
    assert jobs("cancel", "1").startswith("Cancelled job 1.")
    assert command.wait() == 1
    with pytest.raises(InputError, match="not running: its state is cancelled"):
        jobs("cancel", "1")
    desk.cure("report-1")
    jobs("retry", "1", "--workers", "1")
    assert desk.indices() == [0, 1, 1, 2]


@pytest.mark.parametrize("verb", ["show", "cancel", "retry"])
def test_an_unknown_job_is_bad_input(verb):
    with pytest.raises(InputError, match="there is no job 7"):
        jobs(verb, "7")
