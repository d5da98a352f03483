import os
import time
import uuid
from pathlib import Path

import pytest
from sqlalchemy import update

from overflight.plans.plan import Job
from overflight_workers.catalogue import projects, uploads
from overflight_workers.catalogue.credentials import DAY_S
from overflight_workers.catalogue.orders import Draft
from overflight_workers.catalogue.tables import Image, Upload, new_folder
from overflight_workers.operations.cleaning import clean
from overflight_workers.operations.holdings import ForeignStoreError
from overflight_workers.operations.scratch import scratch_folder
from overflight_workers.record import jobs, tables
from overflight_workers.store import Store

WEEK_S = 7 * DAY_S


def job(workspace, state, days_ago=30, served=False):
    """Its key, and its folder, which has a file."""
    made, then = Job("probe", {"word": uuid.uuid4().hex}, "A job"), time.time() - days_ago * DAY_S
    with workspace.database.write() as connection:
        job_id = jobs.create(connection, made, key := jobs.key_of(made), served=served)
        times = {"created_at": then, "ended_at": None if state == "running" else then}
        connection.execute(update(tables.jobs).filter_by(id=job_id).values(state=state, **times))
        if state == "deleted":
            jobs.forget(connection, job_id)
    return key, file_in(workspace.store.files(job_id, key).root).parent


def file_in(folder, days_ago=0):
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / uuid.uuid4().hex).write_bytes(bytes(100_000))
    for each in (path, folder):
        os.utime(each, (time.time() - days_ago * DAY_S,) * 2)
    return path


def removed(workspace, older_than_s):
    paths = {litter.path for litter in clean(workspace, older_than_s)}
    assert not any(map(Path.exists, paths))
    return paths


def test_only_the_files_of_spent_jobs_go(opened):
    workspace = opened()
    spent = {job(workspace, state, days_ago=0)[1] for state in ("delivered", "deleted")}
    old = {job(workspace, state)[1] for state in ("failed", "cancelled", "interrupted", "running")}
    key, attended = job(workspace, "running")
    recent, waiting = job(workspace, "failed", 6)[1], job(workspace, "computed")[1]
    dashboards = job(workspace, "running", served=True)[1]
    with workspace.ledger.locks.hold(key, "its command"):
        assert removed(workspace, None) == spent
        assert removed(workspace, WEEK_S) == old
        assert removed(workspace, 0) == {recent}
    assert all(any(folder.iterdir()) for folder in (attended, waiting, dashboards))


def test_what_a_kill_left_of_a_project_goes_and_its_neighbours_stay(opened, new_project, monkeypatch):
    project, gone = new_project(workspace := opened()), new_project(workspace)
    with monkeypatch.context() as killed:
        killed.setattr(Store, "remove", lambda store, path: None)
        projects.delete(workspace, gone)
    draft = Draft(workspace, project, None)
    with workspace.write() as session:
        draft.place(session, "detect", Job("probe", {}, "A detection"))
    result = file_in(draft.folder, 30)
    stray, in_the_making = (file_in(workspace.folder(project, Image, new_folder()), days) for days in (30, 0))
    stale, fresh = (uploads.begin(workspace, project, "a.tif", 9) for _ in range(2))
    with workspace.write() as session:
        session.get(Upload, stale.id).created_at -= 3 * DAY_S
    unused, used = (file_in(workspace.store.cache, days) for days in (8, 6))

    assert removed(workspace, None) == {workspace.folder(gone), workspace.folder_of(project, stale)}
    assert removed(workspace, WEEK_S) == {stray.parent, unused}
    assert removed(workspace, 0) == {used}
    assert all(map(Path.exists, (result, in_the_making, uploads.path_of(workspace, project, fresh))))


def test_a_backup_keeps_its_scratch_folder_for_as_long_as_it_lives(opened):
    with scratch_folder((workspace := opened()).site) as folder:
        (abandoned := folder.parent.with_name("killed")).mkdir()
        (abandoned / "in-use").touch()
        assert (removed(workspace, 0), folder.exists()) == ({abandoned}, True)


@pytest.mark.parametrize("has_projects", [False, True])
def test_a_record_that_is_not_the_stores_removes_nothing(opened, new_project, has_projects):
    own = opened()
    kept = own.folder(new_project(own)) if has_projects else job(own, "failed")[1]
    other = opened("other", store_url=own.site.store_folder)
    for _ in range(2):  # empty, and then with a history of its own
        with pytest.raises(ForeignStoreError, match=kept.name):
            list(clean(other, 0))
        projects.delete(other, new_project(other))
        job(other, "delivered")
    assert kept.exists()


def test_the_command_lists_first_and_then_removes(opened, command, monkeypatch):
    _, folder = job(workspace := opened(), "failed", 3)
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", workspace.site.store_folder)
    listed = command("clean", "--dry-run", "--older-than", 2).stdout
    assert (listed, folder.exists()) == (f"jobs/{folder.name}  0.1 MB  job 1 failed\nWould remove 0.1 MB.\n", True)
    assert (command("clean", "--older-than", 2).stdout.endswith("Removed 0.1 MB.\n"), folder.exists()) == (True, False)
