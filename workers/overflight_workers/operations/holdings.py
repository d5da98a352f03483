"""The store's folders, held against the rows of the record."""

import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from overflight_workers.catalogue import graves
from overflight_workers.catalogue.tables import Image, Order, Project, Upload, Version
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.errors import ConflictError
from overflight_workers.operations.sequences import last_ids
from overflight_workers.record.tables import jobs

_PARTS = Image, Order, Upload, Version


class ForeignStoreError(ConflictError):
    """The store has files of which the record has never heard."""


@dataclass(frozen=True)
class Holdings:
    jobs: list[tuple[int, str]]  # the id and key of each that has files, and has or had a row
    deleted_projects: list[Path]
    strays: list[Path]  # within a project: left by a deletion, or still waiting for their row


def holdings_of(workspace: Workspace) -> Holdings:
    """Refuses a record that is empty, another store's or older than the store, to which all would seem deleted."""
    deleted = graves.folder_of(workspace)
    # Folders first, since a row is there by the time that the catalogue's one writer has finished.
    job_folders, projects = workspace.store.job_folders(), _folders_in(deleted.parent)
    parts = [path for project in projects for kind in _PARTS for path in _folders_in(project / kind.__tablename__)]
    with workspace.write() as session:
        keys = dict(session.execute(select(jobs.c.id, jobs.c.key)).all())
        last_job = last_ids(session.connection()).get(jobs.name, 0)
        own = set(session.scalars(select(Project.folder)))
        claimed = {name for kind in _PARTS for name in session.scalars(select(kind.folder))}
    rowless = [path for path in projects if path.name not in own]
    unknown = [f"projects/{path.name}" for path in rowless if not (deleted / path.name).exists()]
    if len(rowless) == len(projects):  # otherwise a project, whose folder's name is random, vouches for the record
        unknown += [f"jobs/{n}-{key}" for n, key in job_folders if n > last_job or keys.get(n, key) != key]
    if unknown:
        more = f" and {len(unknown) - 1:,} more" * (len(unknown) > 1)
        raise ForeignStoreError(
            f"The database {workspace.database.name} is not this store's: it has never heard of {unknown[0]}{more}. "
            "Check OVERFLIGHT_DATABASE_URL and OVERFLIGHT_STORE_URL. If their record is lost, move those folders away."
        )
    return Holdings(
        jobs=[(n, key) for n, key in job_folders if n <= last_job],
        deleted_projects=rowless,
        strays=[path for path in parts if path.parent.parent.name in own and path.name not in claimed],
    )


def _folders_in(folder: Path) -> list[Path]:
    """Those that the catalogue named."""
    return sorted(path for path in folder.glob("*") if re.fullmatch("[0-9a-f]{16}", path.name))
