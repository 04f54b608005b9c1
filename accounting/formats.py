"""The two kinds of log: how a line is read, and how its record is stored."""

import time
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Protocol, TypeVar

from sqlalchemy import Connection

from accounting.store.database import insert_new
from accounting.store.tables import NO_TASK, grid_records, parts, runs
from gridmodel.batchrecord import BatchRecord
from gridmodel.gridrecord import GridRecord

Record = TypeVar("Record", BatchRecord, GridRecord)

_YEAR_10000 = 253_402_300_800
# Far above any true figure, and low enough for sums to fit 64 bits.
_LARGEST_FIGURE = 10**13
_figures = attrgetter(
    *("task", "submitted", "start", "wall_seconds", "cpu_seconds", "processors", "nodes"),
    *("real_memory_kb", "virtual_memory_kb"),
)
_RUN_COLUMNS = (
    *("lrms", "month", "batch_id", "task", "name", "account", "unix_group", "queue", "host"),
    *("submitted", "started", "ended", "wall_seconds", "own_cpu_seconds", "processors", "nodes"),
    *("real_memory_kb", "virtual_memory_kb"),
)
_GRID_COLUMNS = ("batch_id", "logged", "ce_id", "grid_id", "dn", "fqan", "vo")


class LogFormat(Protocol[Record]):
    name: str
    title: str

    def read(self, line: str) -> Record | None:
        """None if the line holds no record; ValueError, with the cause, if it is bad."""

    def store(self, connection: Connection, records: Sequence[Record]) -> int:
        """Keep the records that are new, and count them."""


class BatchLog:
    def __init__(self, lrms: str, title: str, reader: Callable[[str], BatchRecord | None]) -> None:
        self.name = lrms
        self.title = f"{title} accounting log"
        self._reader = reader

    def read(self, line: str) -> BatchRecord | None:
        record = self._reader(line)
        if record is None:
            return None
        if record.end < record.start:
            raise ValueError(f"the job ends at {record.end}, before it starts at {record.start}")
        if record.end >= _YEAR_10000:
            raise ValueError("the end time is out of range")
        for figure in _figures(record):
            if figure is not None and not 0 <= figure <= _LARGEST_FIGURE:
                raise ValueError(f"the figure {figure:.15g} is out of range")
        return record

    def store(self, connection: Connection, records: Sequence[BatchRecord]) -> int:
        run_rows = [
            (self.name, _month(each.end), each.batch_id, _task(each), *each[2:-1])
            for each in records
            if each.part is None
        ]
        part_rows = [self._part_row(each) for each in records if each.part is not None]
        new_runs = insert_new(connection, runs, _RUN_COLUMNS, run_rows)
        return new_runs + insert_new(connection, parts, parts.c.keys(), part_rows)

    def _part_row(self, part: BatchRecord) -> tuple[object, ...]:
        identity = (part.batch_id, self.name, _task(part), part.part, part.host or "")
        return (*identity, part.start, part.end, part.cpu_seconds)


class GridLog:
    name = "gridinfo"
    title = "gridinfo log"

    def __init__(self, vo_without_fqan: str) -> None:
        self._vo_without_fqan = vo_without_fqan

    def read(self, line: str) -> GridRecord | None:
        return GridRecord.parse(line)

    def store(self, connection: Connection, records: Sequence[GridRecord]) -> int:
        return insert_new(connection, grid_records, _GRID_COLUMNS, list(map(self._row, records)))

    def _row(self, record: GridRecord) -> tuple[object, ...]:
        fqan = record.fqans[0] if record.fqans else None
        # Some CEs log a bare VO name in place of an FQAN.
        vo = (fqan or "").lstrip("/").partition("/")[0] or self._vo_without_fqan
        identity = (record.batch_id, record.timestamp, record.ce_id, record.grid_id)
        return (*identity, record.dn or None, fqan, vo)


def _task(record: BatchRecord) -> int:
    return NO_TASK if record.task is None else record.task


def _month(epoch: int) -> str:
    return time.strftime("%Y-%m", time.gmtime(epoch))
