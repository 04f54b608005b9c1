"""Reading what is new in a log. A block's records, joins and bookmark are one transaction."""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from accounting.formats import LogFormat, Record
from accounting.join import join
from accounting.logfile import BLOCK_BYTES, Block, Bookmark, files_in, open_log, rotated_copies
from accounting.store.database import insert_new
from accounting.store.tables import bad_lines, bookmarks
from gridhost.database import Database
from gridmodel.errors import BadInput, GridceError, Place
from gridmodel.text import printable


class _BadLine(NamedTuple):
    number: int
    cause: str
    content: bytes


class Ingest(Generic[Record]):
    """One reading of one kind of log, with its tally.

    Records are stored under their natural keys, so a line that is read twice, after a rotation or
    by a rival, is stored once.
    """

    def __init__(
        self, store: Database, log_format: LogFormat[Record], warn: Callable[[str], None]
    ) -> None:
        self._store = store
        self._format: LogFormat[Record] = log_format
        self._warn = warn
        self.new_records = 0
        self.new_bad_lines = 0
        # One for each file that could not be read.
        self.failures: list[GridceError] = []

    def read(self, path: Path) -> None:
        """Read a file, with whatever was rotated out of it, or the files in a directory."""
        path = path.absolute()
        with self._noting_failure(path):
            files = files_in(path) if path.is_dir() else self._with_rotated_copies(path)
            before_rotation = self._bookmark(path)
            for file in files:
                with self._noting_failure(file):
                    self._read_file(file, before_rotation)

    def _with_rotated_copies(self, path: Path) -> list[Path]:
        known = self._bookmark(path)
        copies: list[Path] = rotated_copies(path, known.modified_ns) if known else []
        # The copies go first, because reading the file itself moves the time that finds them.
        return [*copies, path] if path.exists() else copies

    def _read_file(self, path: Path, before_rotation: Bookmark | None) -> None:
        if not path.is_file():
            raise BadInput("this is not a plain file", place=_place(path))
        known = self._bookmark(path)
        with open_log(path) as log:
            for bookmark in (known, before_rotation):
                if bookmark and log.resume(bookmark):
                    break
            for block in log.blocks():
                self._read_block(path, block)
                known = block.after
        if known != log.bookmark:
            with self._store.writing() as connection:
                self._save_bookmark(connection, path, log.bookmark)
        if log.ends_mid_line:
            place = _place(path, log.bookmark.lines_read + 1)
            self._warn(f"{place}: this line has no newline yet, so it is left for the next run")

    def _read_block(self, path: Path, block: Block) -> None:
        records, bad = self._parse(block)
        if bad and not records and block.first_line == 1:
            raise BadInput(
                f"this is not a {self._format.title}: {bad[0].cause}",
                place=_place(path, bad[0].number),
                remedy="check the path and --lrms",
            )
        with self._store.writing() as connection:
            new_records = self._format.store(connection, records)
            if new_records:
                join(connection, {record.batch_id for record in records})
            new_bad = [line for line in bad if self._set_aside(connection, path, line)]
            self._save_bookmark(connection, path, block.after)
        self.new_records += new_records
        self.new_bad_lines += len(new_bad)
        for line in new_bad:
            self._warn(f"{_place(path, line.number)}: {line.cause}; the line is set aside")

    def _parse(self, block: Block) -> tuple[list[Record], list[_BadLine]]:
        records: list[Record] = []
        bad = []
        for number, content in enumerate(block.lines, block.first_line):
            try:
                if record := self._format.read(_text(content)):
                    records.append(record)
            except ValueError as error:
                bad.append(_BadLine(number, str(error), content))
        return records, bad

    def _set_aside(self, connection: Connection, path: Path, line: _BadLine) -> bool:
        digest = hashlib.sha256(line.content).hexdigest()
        row = (self._format.name, digest, _name(path), *line)
        return insert_new(connection, bad_lines, bad_lines.c.keys(), [row]) > 0

    def _bookmark(self, path: Path) -> Bookmark | None:
        query = select(*bookmarks.c[Bookmark._fields]).where(self._is_bookmark_of(path))
        with self._store.reading() as connection:
            row = connection.execute(query).first()
        return Bookmark._make(row) if row else None

    def _save_bookmark(self, connection: Connection, path: Path, bookmark: Bookmark) -> None:
        connection.execute(bookmarks.delete().where(self._is_bookmark_of(path)))
        row = (self._format.name, _name(path), *bookmark)
        insert_new(connection, bookmarks, bookmarks.c.keys(), [row])

    def _is_bookmark_of(self, path: Path) -> ColumnElement[bool]:
        return (bookmarks.c.format == self._format.name) & (bookmarks.c.file == _name(path))

    @contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self.failures.append(error)
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            self.failures.append(GridceError(f"cannot be read: {cause}", place=_place(path)))


def _text(line: bytes) -> str:
    if len(line) >= BLOCK_BYTES:
        raise ValueError(f"the line has {BLOCK_BYTES} bytes or more")
    text = line.decode(errors="backslashreplace").removeprefix("\ufeff")
    if "\0" in text:
        raise ValueError("the line holds NUL bytes, so it is damaged or is not UTF-8")
    return text


def _name(path: Path) -> str:
    return printable(str(path))


def _place(path: Path, line: int | None = None) -> Place:
    return Place(_name(path), line)
