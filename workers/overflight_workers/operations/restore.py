"""Restoring a backup into an empty workspace, on either database.

Its rows first go into a scratch record of the schema that they were written in. That is checked, and brought up to
date by the same migrations as any record, so an old backup needs no code of its own.
"""

import re
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.exc import IntegrityError

from overflight_workers.catalogue.tables import Credential, Image, Labeling, Order, Project, Upload, User, Version
from overflight_workers.catalogue.workspace import Workspace, open_workspace
from overflight_workers.errors import ConflictError, RecordError, first_line
from overflight_workers.locks import SERVER
from overflight_workers.operations import archive, rows
from overflight_workers.operations.archive import PROJECTS, RECORD, ArchiveError, Manifest, damaged
from overflight_workers.operations.backup import sqlite_in
from overflight_workers.operations.scratch import scratch_folder
from overflight_workers.operations.sequences import go_on_from, last_ids
from overflight_workers.record import jobs, tables
from overflight_workers.record.database import Database
from overflight_workers.record.schema import migrate
from overflight_workers.record.tables import REVISION, JobState, metadata
from overflight_workers.site import Site

_OF_THE_SITE = tables.workers, tables.record  # the new place has its own
_IN_PATHS = (Project.folder, Image.folder, Version.folder, Order.folder, tables.jobs.c.key)
_UNFINISHED = "It was unfinished when the backup was taken. Start it anew."


def restore(site: Site, path: Path) -> Manifest:
    """All or nothing."""
    manifest = archive.manifest_of(path)
    if manifest.revision > REVISION:
        raise ArchiveError(
            f"This backup was taken from a newer Overflight (schema {manifest.revision}, and this one knows up to "
            f"{REVISION}). Upgrade Overflight first."
        )
    with open_workspace(site) as workspace, ExitStack() as stack:
        if workspace.ledger.locks.is_held(SERVER):
            raise ConflictError("`overflight serve` is running on this workspace. Stop it first.")
        stack.enter_context(workspace.ledger.locks.hold(SERVER, "a restore"))
        with workspace.database.read() as connection:
            _refuse_used(workspace, connection)
        projects = _empty_projects(workspace)
        folder = stack.enter_context(scratch_folder(site))
        archive.unpack(path, manifest, folder)
        source = stack.enter_context(closing(sqlite_in(folder)))
        _rebuild(source, folder / RECORD, manifest)
        with ExitStack() as undo:
            projects.mkdir(exist_ok=True)
            for own in sorted((folder / PROJECTS).iterdir()):
                undo.callback(workspace.store.remove, own.rename(projects / own.name))
            workspace.store.keep(projects)
            with source.read() as old, workspace.write() as session:
                _refuse_used(workspace, session.connection())
                _copy(old, session.connection())
                undo.pop_all()  # a commit whose answer is lost may still have counted
    return manifest


def _refuse_used(workspace: Workspace, connection: Connection) -> None:
    if any(connection.scalar(select(ids).limit(1)) for ids in (User.id, Project.id, tables.jobs.c.id)):
        raise ConflictError(
            f"The database {workspace.database.name} holds accounts, projects or jobs. Restore into an empty one."
        )


def _empty_projects(workspace: Workspace) -> Path:
    projects = Path(workspace.site.store_folder, PROJECTS)
    if workspace.store.has_projects():
        raise ConflictError(
            f"{workspace.site.bucket_url or projects} holds files. Restore into an empty workspace and store."
        )
    return projects


def _rebuild(record: Database, folder: Path, manifest: Manifest) -> None:
    if manifest.revision < "0001":
        raise damaged(f"there is no schema {manifest.revision}")
    migrate(record, manifest.revision)
    try:
        with record.write() as connection:
            if rows.load(connection, folder) != manifest.rows or not manifest.last_ids.keys() <= manifest.rows.keys():
                raise damaged("its rows are not those that it lists")
            go_on_from(connection, manifest.last_ids)
    except RecordError as error:
        if isinstance(cause := error.__cause__, IntegrityError):
            raise damaged(first_line(cause.orig or cause)) from error
        raise
    migrate(record)
    with record.write() as connection:
        _settle(connection)
        for column in _IN_PATHS:
            if not all(re.fullmatch("[0-9a-f]+", name) for name in connection.scalars(select(column))):
                raise damaged("a row names a folder that Overflight did not make")


def _settle(connection: Connection) -> None:
    """A backup has neither uploads nor the files of unfinished jobs. The labeling loops place theirs again."""
    connection.execute(delete(Upload))
    unfinished = tables.jobs.c.state.in_([JobState.RUNNING, JobState.COMPUTED])
    for job_id in connection.scalars(select(tables.jobs.c.id).where(unfinished)).all():
        jobs.halt_locked(connection, job_id, JobState.CANCELLED, _UNFINISHED)
    connection.execute(update(Labeling).where(Labeling.round_job_id.is_not(None)).values(wants_round=True))
    connection.execute(update(Labeling).values(round_job_id=None, advice_job_id=None))


def _copy(old: Connection, new: Connection) -> None:
    new.execute(delete(Credential))  # the link for a first account, if a server has run here
    for table in metadata.sorted_tables:
        if table not in _OF_THE_SITE:
            rows.add_rows(new, table, rows.rows_in(old, table))
    go_on_from(new, last_ids(old))
