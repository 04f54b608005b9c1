"""Keeping the stored runs joined with their grid records and parts as new ones arrive."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, bindparam, func, select

from accounting.matching import Part, Run, Submission, match_parts, match_submissions
from accounting.store.database import Row, execute_many
from accounting.store.tables import grid_records, parts, runs

_IDS_PER_QUERY = 5000
_IDS = bindparam("ids", type_=runs.c.batch_id.type, expanding=True)
_RUNS = select(
    *runs.c["batch_id", "id", "lrms", "task", "account", "name"],
    func.coalesce(runs.c.submitted, runs.c.started),
    *runs.c["started", "ended", "grid_record", "part_cpu_seconds"],
).where(runs.c.batch_id.in_(_IDS))
_SUBMISSIONS = select(*grid_records.c["batch_id", "id", "logged", "ce_id"]).where(
    grid_records.c.batch_id.in_(_IDS)
)
_PARTS = select(*parts.c["batch_id", "lrms", "task", "started", "cpu_seconds"]).where(
    parts.c.batch_id.in_(_IDS)
)
# A run that changes is published again, and APEL replaces what it held.
_CHANGE = "UPDATE runs SET grid_record = ?, part_cpu_seconds = ?, message = NULL WHERE id = ?"

Item = TypeVar("Item")


def join(connection: Connection, batch_ids: Collection[str]) -> None:
    """Match afresh all that is known of these ids, so that the order of arrival cannot matter."""
    ids = sorted(batch_ids)
    for start in range(0, len(ids), _IDS_PER_QUERY):
        changes = _changes(connection, ids[start : start + _IDS_PER_QUERY])
        execute_many(connection, _CHANGE, list(changes))


def _changes(connection: Connection, ids: list[str]) -> Iterator[Row]:
    runs_of = _by_batch_id(connection, _RUNS, ids, Run._make)
    submissions_of = _by_batch_id(connection, _SUBMISSIONS, list(runs_of), Submission._make)
    parts_of = _by_batch_id(connection, _PARTS, list(runs_of), Part._make)
    for batch_id, its_runs in runs_of.items():
        records = match_submissions(its_runs, submissions_of[batch_id])
        part_cpu = match_parts(its_runs, parts_of[batch_id]) if batch_id in parts_of else {}
        for run in its_runs:
            matched = (records.get(run.id), part_cpu.get(run.id, 0))
            if matched != (run.grid_record, run.part_cpu_seconds):
                yield (*matched, run.id)


def _by_batch_id(
    connection: Connection,
    query: Select[Any],
    ids: list[str],
    make: Callable[[Iterable[Any]], Item],
) -> defaultdict[str, list[Item]]:
    found = defaultdict(list)
    for row in connection.execute(query, {"ids": ids}).all():
        found[row[0]].append(make(row[1:]))
    return found
