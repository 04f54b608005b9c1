"""Opening the accounting store, and writing many rows to it at the driver's speed."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Table

from gridhost.database import Database, Schema

SCHEMA = Schema("accounting", Path(__file__).with_name("migrations"))

Row = tuple[object, ...]


def open_store(home: Path) -> closing[Database]:
    return closing(Database(home / "accounting.db", SCHEMA))


def insert_new(
    connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Row]
) -> int:
    """Insert the rows that the table lacks, and count them."""
    marks = ", ".join("?" * len(columns))
    statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})"
    return execute_many(connection, f"{statement} ON CONFLICT DO NOTHING", rows)


def execute_many(connection: Connection, statement: str, rows: Sequence[Row]) -> int:
    """Run a statement with ? marks once per row, and count the rows that it changed."""
    if not rows:
        return 0
    if connection.dialect.paramstyle != "qmark":
        statement = statement.replace("?", "%s")
    return connection.exec_driver_sql(statement, list(rows)).rowcount
