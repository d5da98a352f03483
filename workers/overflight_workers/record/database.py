"""Connections and transactions: all that differs between SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from sqlalchemy import Connection, Double, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, NoSuchModuleError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from overflight_workers.errors import RecordError, SettingsError, first_line
from overflight_workers.interrupts import uninterrupted

_CONNECTIONS = 20  # kept open. There is no limit, since a thread may hold one while it asks for another


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, so that leases hold between machines whose clocks differ."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_in_sqlite(element: Now, compiler: Any, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_in_postgresql(element: Now, compiler: Any, **options: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


def _tune_sqlite(connection: Any, record: Any) -> None:
    # Not WAL, which can corrupt a database before SQLite 3.51.3 and stays on for whichever version opens the file next.
    # Keeping the journal file spares each commit the creating and deleting of it.
    connection.execute("PRAGMA journal_mode = PERSIST")
    connection.execute("PRAGMA journal_size_limit = 1048576")
    connection.execute("PRAGMA foreign_keys = ON")


class Database:
    def __init__(self, url: str) -> None:
        parts = make_url(url)
        self.is_sqlite = parts.get_backend_name() == "sqlite"
        self.name = parts.database if self.is_sqlite else f"{parts.host or ''}/{parts.database or ''}"
        # With no isolation level, sqlite3 leaves it to `write` to begin transactions.
        options = {"isolation_level": None, "timeout": 60} if self.is_sqlite else {"connect_timeout": 5}
        try:
            self._engine = create_engine(
                parts, connect_args=options, pool_pre_ping=not self.is_sqlite, pool_size=_CONNECTIONS, max_overflow=-1
            )
        except (ImportError, NoSuchModuleError) as error:
            raise SettingsError(f"OVERFLIGHT_DATABASE_URL needs a driver that is not installed: {error}") from None
        # SQLite's writers poll for their turn, with ever longer sleeps. Those of one process can queue instead.
        self._turn = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self._engine, "connect", _tune_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        # An interrupt inside SQLAlchemy can strand a connection with the lock that stopping cleanly then needs.
        try:
            with uninterrupted(), self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise RecordError(f"cannot use the database {self.name}: {first_line(error.orig or error)}") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, committed if the block ends without an error."""
        with uninterrupted(), self._turn, self.read() as connection, connection.begin():
            if self.is_sqlite:
                # A transaction that starts as a reader fails at once, without waiting, when it meets another writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()
