"""An open workspace: its record, and where a project's files lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from overflight_workers.catalogue.tables import Base, Image, Order, Project, Upload, Version
from overflight_workers.errors import NotFoundError, RecordError
from overflight_workers.ledger import Ledger
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record
from overflight_workers.shelves import remove_here
from overflight_workers.site import Site
from overflight_workers.staging import PROJECTS
from overflight_workers.store import Store

_WRITERS_LOCK = int.from_bytes(b"catalog")

Row = TypeVar("Row", bound=Base)
Stored = Upload | Image | Version | Order


class Workspace:
    """Rows that a session hands out stay readable after it ends."""

    def __init__(self, database: Database, site: Site) -> None:
        self.database, self.site = database, site
        self.store = Store(site)
        self.ledger = Ledger(database, site)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.database.read() as connection, Session(connection) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self.database.write() as connection, Session(connection) as session:
            if not self.database.is_sqlite:  # the catalogue's rules rely on one writer at a time, as SQLite has it
                connection.execute(select(func.pg_advisory_xact_lock(_WRITERS_LOCK)))
            yield session
            session.flush()

    def get(self, kind: type[Row], key: int) -> Row:
        with self.read() as session:
            return found(session, kind, key)

    def folder(self, project: Project, kind: type[Stored] | None = None, name: str = "") -> Path:
        """A project's folder, or that of one of its parts."""
        return Path(self.site.store_folder, PROJECTS, project.folder, kind.__tablename__ if kind else "", name)

    def folder_of(self, project: Project, part: Stored) -> Path:
        return self.folder(project, type(part), part.folder)


def found(session: Session, kind: type[Row], key: int) -> Row:
    if (row := session.get(kind, key)) is None:
        raise missing(kind, key)
    return row


def missing(kind: type[Base], key: int) -> NotFoundError:
    noun = {"orders": "job", "credentials": "token"}.get(kind.__tablename__, kind.__tablename__.removesuffix("s"))
    return NotFoundError(f"There is no {noun} {key}.")


@contextmanager
def removed_on_error(folder: Path) -> Iterator[Path]:
    """A new folder, which stays only if the block ends well."""
    folder.mkdir(parents=True)
    try:
        yield folder
    except RecordError:
        raise  # the commit may have gone through, and `overflight clean` will see
    except BaseException:
        remove_here(folder)
        raise


@contextmanager
def open_workspace(site: Site) -> Iterator[Workspace]:
    with open_record(site.database_url) as database:
        yield Workspace(database, site)
