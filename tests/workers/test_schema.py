from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from overflight.errors import OverflightError
from overflight_workers.catalogue.tables import Base
from overflight_workers.errors import RecordAwayError
from overflight_workers.record.database import Database
from overflight_workers.record.schema import MIGRATIONS, migrate, open_record
from overflight_workers.record.tables import REVISION


def test_the_migrations_build_the_tables(on_either, database):
    assert ScriptDirectory(MIGRATIONS).get_heads() == [REVISION]
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_sqlite_does_not_use_wal(database):
    with database.read() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "persist"


def test_a_newer_schema_is_refused(database, site):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(OverflightError, match="newer Overflight"), open_record(site.database_url):
        pass


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "record").write_text("not a database, " * 100)
    with (
        pytest.raises(OverflightError, match="record: file is not a database") as caught,
        open_record(f"sqlite:///{tmp_path}/record"),
    ):
        pass
    assert not isinstance(caught.value, RecordAwayError)


def test_a_stage_that_had_its_rows_is_not_given_them_again(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/record")) as database:
        migrate(database, "0003")
        with database.write() as connection:
            connection.execute(text("INSERT INTO jobs VALUES (1, 'k', 'p', 't', 0, 'running', 0, NULL, 0, NULL, 0)"))
            connection.execute(text("INSERT INTO stages VALUES (1, 0, 'n', 't', 'w', 9, 70, 0, 0)"))
        migrate(database)
        with database.read() as connection:
            assert connection.scalar(text("SELECT made FROM stages")) == 70
