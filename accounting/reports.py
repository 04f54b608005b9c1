"""The stored runs, one by one and in totals."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Select, cast, func, select

from accounting.store.tables import NO_TASK, all_runs, cpu_seconds, grid_records, runs
from gridhost.database import Database

KEYS: dict[str, ColumnElement[Any]] = {
    "vo": grid_records.c.vo,
    "user": func.coalesce(grid_records.c.dn, runs.c.account),
    "account": runs.c.account,
    "queue": runs.c.queue,
    "month": runs.c.month,
}
TOTALS = ("jobs", "wall_seconds", "cpu_seconds")


class Counts(NamedTuple):
    jobs: int
    joined: int


def jobs(store: Database) -> Iterator[dict[str, Any]]:
    """Every run, in the order of their ends."""
    query = select(
        runs.c.batch_id,
        func.nullif(runs.c.task, NO_TASK).label("task"),
        *runs.c["lrms", "name", "submitted"],
        runs.c.started.label("start"),
        runs.c.ended.label("end"),
        runs.c.wall_seconds,
        cpu_seconds.label("cpu_seconds"),
        runs.c.processors,
        *(KEYS[key].label(key) for key in ("vo", "user", "account", "queue")),
        *grid_records.c["fqan", "grid_id"],
        runs.c.message.is_not(None).label("published"),
    )
    order = runs.c["ended", "batch_id", "task", "lrms"]
    return _rows(store, query.select_from(all_runs).order_by(*order))


def totals(store: Database, keys: Sequence[str]) -> Iterator[dict[str, Any]]:
    columns = [KEYS[key].label(key) for key in keys]
    figures = (func.count(), func.sum(runs.c.wall_seconds), func.sum(cpu_seconds))
    query = select(
        *columns,
        *(cast(each, BigInteger).label(name) for each, name in zip(figures, TOTALS, strict=True)),
    )
    order = (column.nulls_last() for column in columns)
    return _rows(store, query.select_from(all_runs).group_by(*columns).order_by(*order))


def counts(store: Database) -> Counts:
    with store.reading() as connection:
        return Counts._make(
            connection.execute(select(func.count(), func.count(runs.c.grid_record))).one()
        )


def _rows(store: Database, query: Select[Any]) -> Iterator[dict[str, Any]]:
    with store.reading() as connection:
        result = connection.execute(query, execution_options={"yield_per": 1000})
        names = list(result.keys())
        for row in result:
            yield dict(zip(names, row, strict=True))
