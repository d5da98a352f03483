"""Opening the record, with its schema brought up to date."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from overflight_workers.errors import NewerRecordError
from overflight_workers.record.database import Database
from overflight_workers.record.tables import REVISION

MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = int.from_bytes(b"overfly")  # any number will do, if every process uses the same


@contextmanager
def open_record(url: str) -> Iterator[Database]:
    with closing(Database(url)) as database:
        if known_revision(database) != REVISION:
            migrate(database)
        yield database


def known_revision(database: Database) -> str:
    """The record's revision, unless it is one that this code might misread."""
    with database.read() as connection:
        revision = revision_of(connection)
    if revision > REVISION:
        raise NewerRecordError(
            f"the database {database.name} was written by a newer Overflight (schema {revision}, and this one "
            f"knows up to {REVISION}): upgrade Overflight, or use another workspace"
        )
    return revision


def revision_of(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(text("SELECT version_num FROM alembic_version")) or ""


def migrate(database: Database, revision: str = REVISION) -> None:
    # Alembic is slow to import, and is needed once in a workspace's life.
    from alembic import command
    from alembic.config import Config

    # Of two commands that start together, the second waits for this lock and then finds nothing to do.
    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, revision)
