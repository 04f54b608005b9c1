"""Database connections, brought up to the newest schema when they are opened."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, OperationalError

from gridhost.files import locked, make_directory, open_or_create
from gridmodel.errors import BadConfiguration, GridceError, Place, TryLater

BUSY_SECONDS = 30
_REVISION_FILES = "r[0-9]*.py"


class Schema(NamedTuple):
    """A store's Alembic revisions: files named like r0001_first.py, whose revision is 0001."""

    name: str
    directory: Path

    @property
    def revisions(self) -> list[str]:
        return sorted(file.name[1:5] for file in self.directory.glob(_REVISION_FILES))

    @property
    def version_table(self) -> str:
        return f"{self.name}_version"


class Database:
    """An SQLite file that several threads and processes can share."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.path = path
        make_directory(path.parent)
        os.close(open_or_create(path, os.O_RDWR, 0o600))
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            # SQLite does not wait for a rival when it switches a new file to WAL.
            with locked(path.with_name(f"{path.name}.lock")):
                self._upgrade(schema)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A consistent view, which never waits for a writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or undone if the block raises."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            kind = TryLater if isinstance(error, OperationalError) else GridceError
            raise kind(str(error.orig), place=Place(str(self.path))) from error

    def _upgrade(self, schema: Schema) -> None:
        with self.reading() as connection:
            stored = _stored_revision(connection, schema)
        if stored == schema.revisions[-1]:
            return
        if stored is not None and stored not in schema.revisions:
            raise BadConfiguration(
                f"this store has format {stored}, which a newer gridce wrote",
                place=Place(str(self.path)),
                remedy="upgrade gridce",
            )
        # Alembic takes longer to import than most commands take to run.
        from gridhost.migration import migrate

        with self.writing() as connection:
            migrate(connection, schema.directory, schema.version_table)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _stored_revision(connection: Connection, schema: Schema) -> str | None:
    if not inspect(connection).has_table(schema.version_table):
        return None
    revision: str | None = connection.scalar(
        text(f"SELECT version_num FROM {schema.version_table}")
    )
    return revision
