"""The locks that give each job one attendant at a time, and the workspace one dashboard.

They live with the record. However a holder's process ends, they are freed: by the system with SQLite, whose users are
all on one machine, and with PostgreSQL by the end of the holder's connection.
"""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, text

from overflight.errors import JobError
from overflight_workers.errors import RecordAwayError, RecordError
from overflight_workers.record.database import Database

SERVER = "server"  # the key of the lock that a running dashboard holds
_LOCK_PATIENCE_S = 0.5  # `is_held` may take the lock for an instant, which must not turn a command away
_KEEP_S = 0.5

_IS_HELD = text(
    "SELECT count(*) > 0 FROM pg_locks JOIN pg_database ON pg_database.oid = database "
    "WHERE datname = current_database() AND locktype = 'advisory' AND objsubid = 2 "
    "AND classid = CAST(:high AS int) AND objid = CAST(:low AS int)"
)


class Locks:
    def __init__(self, database: Database) -> None:
        self._keeper = _Files(Path(f"{database.name}.locks")) if database.is_sqlite else _Session(database)

    @contextmanager
    def hold(self, key: str, title: str) -> Iterator[None]:
        give_up = time.monotonic() + _LOCK_PATIENCE_S
        while not self._keeper.take(key):
            if time.monotonic() > give_up:
                raise JobError(f"another command is already running this job ({title}); see `overflight jobs`")
            time.sleep(0.05)
        try:
            yield
        finally:
            self._keeper.free(key)

    def is_held(self, key: str) -> bool:
        """By any process."""
        return self._keeper.is_held(key)

    def confirm(self, key: str) -> None:
        """Within `hold`, raises unless the lock is in hand. An outage takes it away, and another may then get it."""
        if key not in self._keeper.taken:
            raise RecordAwayError("the connection to the database was lost, and its lock is not yet regained")


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.taken: dict[str, IO[str]] = {}

    def take(self, key: str) -> bool:
        try:
            self._folder.mkdir(exist_ok=True)
            file = (self._folder / key).open("a")
        except OSError as error:
            raise RecordAwayError(f"cannot write in {self._folder}: {error.strerror}") from error
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have unlinked the file between our opening and locking it.
            if os.path.samestat(os.fstat(file.fileno()), (self._folder / key).stat()):
                self.taken[key] = file
                return True
        file.close()
        return False

    def free(self, key: str) -> None:
        with self.taken.pop(key):
            (self._folder / key).unlink(missing_ok=True)

    def is_held(self, key: str) -> bool:
        try:
            with suppress(FileNotFoundError), (self._folder / key).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False


class _Session:
    """Advisory locks on one connection, which a thread replaces if it breaks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Connection | None = None
        self._turn = threading.Lock()
        self._is_kept = False
        self._wanted: set[str] = set()
        self.taken: set[str] = set()

    def take(self, key: str) -> bool:
        with self._turn:
            if key not in self._wanted and self._ask("pg_try_advisory_lock", key):
                self._wanted.add(key)
                self.taken.add(key)
                if not self._is_kept:
                    self._is_kept = True
                    threading.Thread(target=self._keep, name="locks", daemon=True).start()
                return True
            if not self._wanted:
                self._disconnect()
            return False

    def free(self, key: str) -> None:
        with self._turn:
            self._wanted.remove(key)
            if key in self.taken:
                self.taken.remove(key)
                with suppress(RecordError):
                    self._ask("pg_advisory_unlock", key)
            if not self._wanted:
                self._disconnect()

    def is_held(self, key: str) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(_IS_HELD, _numbers(key)))

    def _keep(self) -> None:
        while True:
            time.sleep(_KEEP_S)
            with self._turn, suppress(RecordError):
                if not self._wanted:
                    self._is_kept = False
                    return
                self._ask("greatest", SERVER)  # any question shows whether the connection lives
                for key in self._wanted - self.taken:
                    if self._ask("pg_try_advisory_lock", key):
                        self.taken.add(key)

    def _ask(self, function: str, key: str) -> bool:
        try:
            with self._database.own_errors():
                self._connection = self._connection or self._database.connect_apart()
                query = text(f"SELECT {function}(CAST(:high AS int), CAST(:low AS int))")
                return bool(self._connection.scalar(query, _numbers(key)))
        except BaseException:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self.taken.clear()
        if connection:
            with suppress(RecordError), self._database.own_errors():
                connection.close()


def _numbers(key: str) -> dict[str, int]:
    digest = hashlib.sha256(key.encode()).digest()
    return {"high": int.from_bytes(digest[:4]) >> 1, "low": int.from_bytes(digest[4:8]) >> 1}
