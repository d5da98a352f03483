"""`test_stack.py` has the round trip of a real project."""

import io
import json
import stat
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import func, select, text

from overflight.errors import OutputError
from overflight.plans.plan import Job
from overflight_workers.catalogue import projects, uploads
from overflight_workers.catalogue.orders import Draft
from overflight_workers.catalogue.tables import Labeling, Project, Upload, Version
from overflight_workers.errors import ConflictError, NotFoundError
from overflight_workers.locks import SERVER
from overflight_workers.operations import archive
from overflight_workers.operations.archive import ArchiveError
from overflight_workers.operations.backup import back_up
from overflight_workers.operations.restore import restore
from overflight_workers.record.database import Database
from overflight_workers.record.schema import migrate, revision_of
from overflight_workers.settings import Settings


def backed_up(site, path):
    with path.open("wb") as file:
        back_up(site, file)
    return path


def names(workspace):
    with workspace.read() as session:
        return session.scalars(select(Project.name).order_by(Project.id)).all()


@pytest.fixture
def backup(opened, new_project, tmp_path):
    new_project(workspace := opened("old"))
    return backed_up(workspace.site, tmp_path / "backup.zip")


def test_a_backup_is_private_and_restores_from_a_pipe(opened, new_project, command, tmp_path, monkeypatch):
    project, file = new_project(opened("old")), tmp_path / "backup.zip"
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", str(tmp_path / "old"))
    assert "projects: 1" in command("backup", file).stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not list((tmp_path / "old" / "scratch").iterdir())
    with pytest.raises(OutputError, match="exists"):
        command("backup", file)
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", str(tmp_path / "new"))
    assert command("restore", "-", input=file.read_bytes()).exit_code == 0
    assert (opened("new").folder(project) / "kept").read_bytes() == b"precious"


def test_what_is_deleted_while_the_archive_is_written_is_still_in_it(opened, new_project, tmp_path, monkeypatch):
    project, pack = new_project(old := opened("old")), archive.pack
    monkeypatch.setattr(archive, "pack", lambda *given: projects.delete(old, project) or pack(*given))
    restore((new := opened("new")).site, backed_up(old.site, tmp_path / "backup.zip"))
    assert (names(old), names(new), (new.folder(project) / "kept").read_bytes()) == ([], ["Town"], b"precious")


def test_ids_are_not_used_again_and_unfinished_work_is_settled(opened, new_project, tmp_path):
    project = new_project(old := opened("old"))
    projects.delete(old, new_project(old, "Gone"))
    uploads.begin(old, project, "half.tif", 10)
    with old.write() as session:
        job_id = Draft(old, project, None).place(session, "round", Job("probe", {}, "A round"))
        session.add(Labeling(project_id=project.id, round_job_id=job_id))
    restore((new := opened("new")).site, backed_up(old.site, tmp_path / "backup.zip"))
    assert new_project(new).id == 3
    assert "unfinished when the backup was taken" in new.ledger.cause(job_id)
    with new.read() as session:
        labeling = session.get(Labeling, project.id)
        assert (labeling.round_job_id, labeling.wants_round, session.scalar(func.count(Upload.id))) == (None, True, 0)


def test_an_old_schema_is_backed_up_as_it_is_and_restored_as_the_new(opened, tmp_path):
    site = Settings(workspace=tmp_path / "old").site()
    with pytest.raises(NotFoundError, match="nothing to back up"):
        backed_up(site, tmp_path / "backup.zip")
    with closing(Database(site.database_url)) as database:
        migrate(database, "0002")
        with database.write() as connection:
            columns = "name, target, description, folder, versions, created_at"
            connection.execute(text(f"INSERT INTO projects ({columns}) VALUES ('Old', 'roofs', '', 'ab', 0, 1)"))
        restore((new := opened("new")).site, backed_up(site, tmp_path / "backup.zip"))
        with database.read() as connection:
            assert (revision_of(connection), names(new)) == ("0002", ["Old"])


def test_lost_files_are_named_and_a_store_that_has_none_is_refused(opened, new_project):
    project, said = new_project(workspace := opened()), []
    with workspace.write() as session:
        session.add_all(Version(project_id=project.id, number=n, folder=name) for n, name in enumerate(("aa", "bb")))
    with pytest.raises(NotFoundError, match="none of the record's images and models"):
        back_up(workspace.site, io.BytesIO())
    workspace.folder(project, Version, "aa").mkdir(parents=True)
    assert back_up(workspace.site, io.BytesIO(), said.append).rows["models"] == 2
    assert said == [f"The store lacks projects/{project.folder}/models/bb, so the backup does too."]


def test_a_workspace_in_use_is_refused_and_left_as_it_is(opened, new_project, backup, tmp_path):
    with (served := opened("served")).ledger.locks.hold(SERVER, ""), pytest.raises(ConflictError, match="Stop it"):
        restore(served.site, backup)
    project = new_project(served, "Mine")
    with pytest.raises(ConflictError, match="holds accounts, projects or jobs"):
        restore(served.site, backup)
    with pytest.raises(ConflictError, match="holds files"):
        restore(opened("other", store_url=served.site.store_folder).site, backup)
    assert (names(served), list(served.folder(project).parent.iterdir())) == (["Mine"], [served.folder(project)])


def changed(name, /, **fields):
    return lambda files: files | {name: json.dumps(json.loads(files[name]) | fields)}


def without(ending):
    return lambda files: {name: content for name, content in files.items() if not name.endswith(ending)}


FAULTS = {
    "newer Overflight": changed("backup.json", revision="9999"),
    "no valid backup.json": without("backup.json"),
    "0 of its 1 files": without("kept"),
    "table labels cannot be read": without("labels.jsonl"),
    "not those that it lists": lambda files: files | {"record/projects.jsonl": ""},
    "table projects cannot be read": changed("record/projects.jsonl", id="one"),
    "NOT NULL": changed("record/projects.jsonl", name=None),
    "folder that Overflight did not make": changed("record/projects.jsonl", folder="../../old"),
    "it holds 'projects/../../out'": lambda files: files | {"projects/../../out": "x"},
    "it holds 'secret'": lambda files: files | {"secret": "x"},
    "both a file and a folder": lambda files: files | {"record/projects.jsonl/x": "x"},
}


def test_a_damaged_or_hostile_archive_is_refused_and_leaves_nothing(opened, backup, tmp_path):
    new, bad, whole = opened("new"), tmp_path / "bad.zip", backup.read_bytes()
    with zipfile.ZipFile(backup) as good:
        files = {name: good.read(name) for name in good.namelist()}
    for words, spoil in FAULTS.items():
        with zipfile.ZipFile(bad, "w") as spoiled:
            for name, content in spoil(files).items():
                spoiled.writestr(name, content)
        with pytest.raises(ArchiveError, match=words):
            restore(new.site, bad)
    for content in (b"", whole[:-40], whole[40:], whole.replace(b"precious", b"precioux")):
        bad.write_bytes(content)
        with pytest.raises(ArchiveError, match="damaged"):
            restore(new.site, bad)
    assert not list(Path(new.site.store_folder).glob("[ps]*/*"))
    restore(new.site, backup)
    assert names(new) == ["Town"]
