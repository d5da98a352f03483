"""A record's rows as lines of JSON. The tables are taken as the database has them, so any schema will do."""

import base64
import json
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, MetaData, Table, delete, insert, select

from overflight_workers.operations.archive import damaged

_BATCH = 2000
_MOST_ROW_BYTES = 2**30  # neither database takes more


def tables_in(connection: Connection) -> list[Table]:
    """Each after those that it refers to."""
    found = MetaData()
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def rows_in(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
    with connection.execute(query) as rows:
        yield from map(dict, rows.mappings())


def add_rows(connection: Connection, table: Table, rows: Iterator[dict[str, Any]]) -> int:
    count = 0
    while batch := list(islice(rows, _BATCH)):
        connection.execute(insert(table), batch)
        count += len(batch)
    return count


def dump(connection: Connection, folder: Path) -> dict[str, int]:
    """Gives the number of rows in each table."""
    folder.mkdir()
    encode = json.JSONEncoder(default=lambda blob: base64.b64encode(blob).decode()).encode
    counts = {}
    for table in tables_in(connection):
        with (folder / f"{table.name}.jsonl").open("w", encoding="ascii") as file:
            counts[table.name] = sum(1 for row in rows_in(connection, table) if file.write(encode(row) + "\n"))
    return counts


def load(connection: Connection, folder: Path) -> dict[str, int]:
    """The reverse of `dump`, into a new record of the same schema."""
    counts = {}
    for table in tables_in(connection):
        connection.execute(delete(table))  # a migration may have put a row there
        counts[table.name] = add_rows(connection, table, _read(folder / f"{table.name}.jsonl", table))
    return counts


def _read(path: Path, table: Table) -> Iterator[dict[str, Any]]:
    try:
        with path.open("rb") as file:
            for row in map(json.loads, iter(partial(file.readline, _MOST_ROW_BYTES), b"")):
                if len(row) != len(table.columns):
                    raise ValueError(row)
                yield {column.name: _value(row[column.name], column) for column in table.columns}
    except (FileNotFoundError, IsADirectoryError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise damaged(f"its table {table.name} cannot be read") from error


def _value(written: Any, column: Column[Any]) -> Any:
    """SQLite would take a value of any type."""
    kind = column.type.python_type
    if written is not None and kind is bytes:
        return base64.b64decode(written, validate=True)
    if written is not None and (type(written) is not kind or (kind is int and abs(written) >= 2**63)):
        raise TypeError(written)
    return written
