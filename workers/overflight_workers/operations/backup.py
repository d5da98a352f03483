"""Backing up a workspace as it stood at one moment, while it is in use."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import IO

from sqlalchemy import URL, Connection, select

from overflight_workers.catalogue.tables import Image, Project, Upload, Version
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.errors import NotFoundError
from overflight_workers.operations import archive, rows
from overflight_workers.operations.archive import PROJECTS, RECORD, Manifest
from overflight_workers.operations.scratch import scratch_folder
from overflight_workers.operations.sequences import last_ids
from overflight_workers.record.database import Database
from overflight_workers.record.schema import revision_of
from overflight_workers.site import Site


def back_up(site: Site, file: IO[bytes], notice: Callable[[str], None] = lambda text: None) -> Manifest:
    """The record is not migrated, so a new version can take the backup that should come before its own upgrade."""
    with closing(Database(site.database_url)) as database, scratch_folder(site) as folder:
        with database.read() as connection:
            if not revision_of(connection):
                raise NotFoundError(f"The database {database.name} holds no record, so there is nothing to back up.")
        workspace = Workspace(database, site)
        workspace.store.bring_back()
        with _moment(workspace, folder, partial(_link_projects, workspace, folder / PROJECTS)) as connection:
            manifest = Manifest(
                kind="overflight backup",
                version=version("overflight"),
                revision=revision_of(connection),
                rows=rows.dump(connection, folder / RECORD),
                last_ids=last_ids(connection),
                files=archive.count_files(folder),
            )
            if manifest.rows.get(Project.__tablename__):
                _look_for_files(connection, site, folder / PROJECTS, notice)
        archive.pack(folder, manifest, file)
    return manifest


def _look_for_files(connection: Connection, site: Site, projects: Path, notice: Callable[[str], None]) -> None:
    """A backup from the wrong store would seem whole. One lost file must not keep the labels from being saved."""
    ready = select(Project.folder, Image.folder).join(Image).where(Image.facts.is_not(None))
    wanted = [
        Path(project, kind.__tablename__, name)
        for kind, query in ((Image, ready), (Version, select(Project.folder, Version.folder).join(Version)))
        for project, name in connection.execute(query)
    ]
    lost = [path for path in wanted if not (projects / path).is_dir()]
    if lost and lost == wanted:
        raise NotFoundError(
            f"{site.bucket_url or site.store_folder} has none of the record's images and models. "
            "Check OVERFLIGHT_STORE_URL and OVERFLIGHT_WORKSPACE."
        )
    for path in lost:
        notice(f"The store lacks {PROJECTS}/{path}, so the backup does too.")


def sqlite_in(folder: Path) -> Database:
    return Database(URL.create("sqlite", database=str(folder / "record.sqlite")).render_as_string())


@contextmanager
def _moment(workspace: Workspace, folder: Path, keep_files: Callable[[], None]) -> Iterator[Connection]:
    """The record as it is now. `keep_files` runs before the catalogue can change again.

    Files are written before their row and deleted after it, so every row of this moment has its files.
    """
    database = workspace.database
    if database.is_sqlite:  # where a long reader would hold up every writer
        with workspace.write(), database.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(folder / "record.sqlite"),))
            keep_files()
        with closing(sqlite_in(folder)) as copy, copy.read() as connection:
            yield connection
        return
    with database.write() as connection:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        with workspace.write() as others_wait:
            others_wait.connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(1))  # the first query fixes what the transaction sees
            keep_files()
        yield connection


def _link_projects(workspace: Workspace, copy: Path) -> None:
    """Links take an instant, and keep what is deleted or replaced afterwards."""
    workspace.store.bring_back()  # what a dashboard on another machine has added meanwhile
    _link_folder(Path(workspace.site.store_folder, PROJECTS), copy)


def _link_folder(source: Path, copy: Path, depth: int = 0) -> None:
    copy.mkdir()
    with suppress(FileNotFoundError), os.scandir(source) as entries:
        for entry in entries:
            # An upload that has a second link takes no more pieces.
            if entry.name.startswith(".draft-") or (depth == 1 and entry.name == Upload.__tablename__):
                continue
            if entry.is_dir():
                _link_folder(source / entry.name, copy / entry.name, depth + 1)
                continue
            with suppress(FileNotFoundError):  # its row went before this moment
                try:
                    os.link(entry.path, copy / entry.name)
                except OSError:  # another disk or owner
                    shutil.copyfile(entry.path, copy / entry.name)
