"""The last id that each table has given out. Ids are never used again, so these count as much as the rows do."""

from collections.abc import Mapping

from sqlalchemy import Connection, text

_IN_SQLITE = text("SELECT name, seq FROM sqlite_sequence")
_IN_POSTGRESQL = text(
    "SELECT table_name, pg_sequence_last_value(pg_get_serial_sequence(quote_ident(table_name), column_name)) "
    "FROM information_schema.columns WHERE table_schema = current_schema() AND column_name = 'id'"
)


def last_ids(connection: Connection) -> dict[str, int]:
    rows = connection.execute(_IN_SQLITE if connection.dialect.name == "sqlite" else _IN_POSTGRESQL)
    return {table: last for table, last in rows if last}


def go_on_from(connection: Connection, ids: Mapping[str, int]) -> None:
    """Give out only higher ids than these from now on."""
    own = last_ids(connection)
    for table, last in ids.items():
        values = {"table": table, "last": max(last, own.get(table, 0))}
        if connection.dialect.name == "sqlite":
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
        else:
            connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)
