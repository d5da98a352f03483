"""What only a database server can do wrong, and the locks of attendants."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from overflight.errors import JobError
from overflight_workers.errors import RecordAwayError
from overflight_workers.locks import Locks
from overflight_workers.record import database as connections
from overflight_workers.record.database import Database
from overflight_workers.record.status import totals


def test_a_frozen_process_cannot_keep_its_locks(on_postgres, database, monkeypatch):
    def count_one():
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE record SET done = done + 1")

    def freeze():
        with database.write(brief=True) as frozen, ThreadPoolExecutor() as pool:
            try:
                frozen.exec_driver_sql("UPDATE record SET done = 100")
            finally:
                pool.submit(count_one).result()

    monkeypatch.setattr(connections, "BRIEF_MS", 200)
    with pytest.raises(RecordAwayError):
        freeze()
    assert totals(database).done == 1


def test_too_few_connections_are_named(on_postgres, database, site):
    with database.write() as connection:
        connection.exec_driver_sql("CREATE ROLE latecomer LOGIN CONNECTION LIMIT 0")
    with (
        closing(Database(site.database_url.replace("//overflight@", "//latecomer:hunter2@"))) as refused,
        pytest.raises(RecordAwayError, match=r"no connection to spare.*max_connections") as caught,
    ):
        totals(refused)
    assert "hunter2" not in str(caught.value)


def test_a_lock_has_one_holder(on_either, database):
    ours, theirs = Locks(database), Locks(database)
    with ours.hold("b", "B"):
        with ours.hold("a", "A"):
            assert [theirs.is_held(key) for key in "abc"] == [True, True, False]
            with pytest.raises(JobError, match=r"already running this job \(A\)"), theirs.hold("a", "A"):
                pass
        assert [theirs.is_held(key) for key in "ab"] == [False, True]


def test_locks_and_connections_outlive_a_restart(on_postgres, postgres, database, wait_until):
    def is_confirmed():
        with suppress(RecordAwayError):
            locks.confirm("a")
            return True

    with (locks := Locks(database)).hold("a", "A"):
        totals(database)
        postgres.stop()
        try:
            wait_until(lambda: not is_confirmed())
        finally:
            postgres.start()
        wait_until(is_confirmed)
        assert Locks(database).is_held("a")
