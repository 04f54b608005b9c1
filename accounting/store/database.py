"""Opening the accounting store, and writing many rows to it at the driver's speed."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table

from gridhost.database import Database, Schema
from gridmodel.batches import batches

SCHEMA = Schema("accounting", Path(__file__).with_name("migrations"))

_VALUES_PER_QUERY = 5000

Row = tuple[Any, ...]


def open_store(home: Path) -> closing[Database]:
    return closing(Database(home / "accounting.db", SCHEMA))


def marks(values: Sized) -> str:
    return ", ".join("?" * len(values))


def insert_new(
    connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Row]
) -> int:
    """Insert the rows that the table lacks, and count them."""
    statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks(columns)})"
    return execute_many(connection, f"{statement} ON CONFLICT DO NOTHING", rows)


def select_among(connection: Connection, query: str, values: Sequence[str]) -> Iterator[Row]:
    """The rows of a query that ends in IN, as the driver's own tuples."""
    for some in batches(values, _VALUES_PER_QUERY):
        with connection.exec_driver_sql(f"{query} ({marks(some)})", tuple(some)) as result:
            yield from result.cursor.fetchall()


def execute_many(connection: Connection, statement: str, rows: Sequence[Row]) -> int:
    """Run a statement with ? marks once per row, and count the rows that it changed."""
    if not rows:
        return 0
    return connection.exec_driver_sql(statement, list(rows)).rowcount
