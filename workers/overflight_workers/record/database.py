"""Connections and transactions: all that differs between SQLite and PostgreSQL."""

import select
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Double, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, DisconnectionError, InterfaceError, NoSuchModuleError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from overflight_workers.errors import RecordAwayError, RecordError, SettingsError, first_line
from overflight_workers.interrupts import uninterrupted
from overflight_workers.outages import is_full

_CONNECTIONS = 20  # kept open. There is no limit, since a thread may hold one while it asks for another
BRIEF_MS = 3000  # that a frozen or cut-off process can keep the locks of a brief transaction

# Each end of a connection gives up on a silent other within seconds. The URL's own options go before these.
_CLIENT = {
    "application_name": "overflight",
    "connect_timeout": 5,
    "keepalives_idle": 3,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 6000,
}
_SERVER = (
    "SET idle_in_transaction_session_timeout = '120s'; SET tcp_user_timeout = '9s';"
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 4"
)
_SQLITE_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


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


def _tune_postgresql(connection: Any, record: Any) -> None:
    connection.execute(_SERVER)


def _refuse_if_closed(connection: Any, record: Any, proxy: Any) -> None:
    """An idle connection has something to read only if the server has ended it. Unlike a ping, this costs no trip."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    if poll.poll(0):
        raise DisconnectionError


class Database:
    """Nothing here waits for an outage to end: it raises `RecordAwayError`."""

    def __init__(self, url: str) -> None:
        parts = make_url(url)
        self.is_sqlite = parts.get_backend_name() == "sqlite"
        self.name = f"{parts.database}" if self.is_sqlite else f"{parts.host or ''}/{parts.database or ''}"
        # Both drivers leave it to `write` to begin transactions, so a reader holds nothing.
        options: dict[str, Any] = {"isolation_level": None, "timeout": 60}
        if not self.is_sqlite:
            options = {name: value for name, value in _CLIENT.items() if name not in parts.query} | {"autocommit": True}
        try:
            self._engine = create_engine(parts, connect_args=options, pool_size=_CONNECTIONS, max_overflow=-1)
        except (ImportError, NoSuchModuleError) as error:
            raise SettingsError(f"OVERFLIGHT_DATABASE_URL needs a driver that is not installed: {error}") from None
        # SQLite's writers poll for their turn, with ever longer sleeps. Those of one process can queue instead.
        self._turn = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self._engine, "connect", _tune_sqlite)
        else:
            event.listen(self._engine, "connect", _tune_postgresql)
            event.listen(self._engine, "checkout", _refuse_if_closed)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        # An interrupt inside SQLAlchemy can strand a connection with the lock that stopping cleanly then needs.
        with uninterrupted(), self.own_errors(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, brief: bool = False) -> Iterator[Connection]:
        """One transaction, committed if the block ends without an error. A `brief` one does nothing but SQL."""
        with uninterrupted(), self._turn, self.read() as connection, connection.begin():
            if self.is_sqlite:
                # A transaction that starts as a reader fails at once, without waiting, when it meets another writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                limit = f"; SET LOCAL idle_in_transaction_session_timeout = {BRIEF_MS}" if brief else ""
                connection.exec_driver_sql(f"BEGIN{limit}")
            yield connection

    def connect_apart(self) -> Connection:
        """A connection that is really closed when it is closed. Use it within `own_errors`."""
        connection = self._engine.connect()
        connection.detach()
        return connection

    @contextmanager
    def own_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            cause = first_line(error.orig or error)
            if any(words in cause for words in ("too many clients", "too many connections", "connection slots")):
                cause = "it has no connection to spare. Each worker needs one: raise PostgreSQL's max_connections"
            if self.is_sqlite and self._may_pass(error) and is_full(Path(self.name).parent):
                cause = "its disk is full"  # which SQLite may call an I/O error
            kind = RecordAwayError if self._may_pass(error) else RecordError
            raise kind(f"cannot use the database {self.name}: {cause}") from error

    def _may_pass(self, error: DBAPIError) -> bool:
        if self.is_sqlite:
            return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _SQLITE_PASSING
        is_past_a_limit = (getattr(error.orig, "sqlstate", None) or "").startswith("54")
        return error.connection_invalidated or (
            isinstance(error, OperationalError | InterfaceError) and not is_past_a_limit
        )

    def close(self) -> None:
        self._engine.dispose()
