from dataclasses import replace

import pytest
from sqlalchemy import update

from overflight_workers import build
from overflight_workers.build import Build, channel_for, channels_of, mismatch, this_build
from overflight_workers.record import jobs, tables

OURS = Build("1+a", ("the operator blur",), {"toy": "the plan toy"})


def test_a_job_is_known_by_its_plan_its_spec_and_the_version(desk, monkeypatch):
    job = desk.job(3)
    key = jobs.key_of(job)
    assert key == jobs.key_of(replace(job, spec=dict(reversed(job.spec.items())), title="other", small=True))
    assert key not in (jobs.key_of(desk.job(4)), jobs.key_of(desk.job(3, "hasty")))
    monkeypatch.setattr(jobs, "version", lambda name: "99")
    assert key != jobs.key_of(job)


@pytest.mark.parametrize(
    ("plan", "change", "reason"),
    [
        ("toy", {}, None),
        ("detect", {"plans": {}}, None),
        ("toy", {"plans": {}}, "it lacks the plan toy"),
        ("detect", {"version": "1+b"}, "it has Overflight 1+b, and the job needs Overflight 1+a"),
        ("detect", {"operators": ()}, "it lacks the operator blur"),
        ("detect", {"operators": (*OURS.operators, "x")}, "it has x, which the job's command lacks"),
    ],
)
def test_a_worker_hears_of_just_the_jobs_that_it_can_do(database, monkeypatch, plan, change, reason):
    theirs = replace(OURS, **change)
    monkeypatch.setattr(build, "this_build", lambda: theirs)
    assert mismatch(OURS.needs(plan), theirs.parts) == reason
    assert (channel_for(database, OURS.needs(plan)) in channels_of(database)) == (reason is None)


def test_two_records_share_no_channel(database):
    before = channels_of(database)
    with database.write() as connection:
        connection.execute(update(tables.record).values(identity="another"))
    assert not set(before) & set(channels_of(database))


def test_other_source_under_the_same_number_is_another_build(tmp_path, monkeypatch):
    (info := tmp_path / "blurs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: blurs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[overflight.operators]\nblur = blurs:blur\n")
    (tmp_path / "blurs.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("OVERFLIGHT_BUILD")
    needs = []
    for source in ("raise SystemExit(1)", "raise SystemExit(2)"):
        (tmp_path / "blurs.py").write_text(source)
        needs.append(this_build.__wrapped__().needs("squares"))
    assert "the operator blur (blurs, source " in mismatch(*needs)
