"""Finding jobs and events for people."""

import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, func, select

from gridmodel.jobspec import Frozen, JobId
from gridmodel.states import JobState
from jobmanager.store.job import Event, Job
from jobmanager.store.reads import JOBS
from jobmanager.store.tables import history, jobs

MAX_PAGE = 1000

Moment = Annotated[float, Field(allow_inf_nan=False)]

_NOT_STARTED = (JobState.ACCEPTED, JobState.SUBMITTING, JobState.QUEUED, JobState.HELD)
_EXACT = ("owner", "dn", "account", "vo", "queue", "backend", "host", "batch_id", "tag", "array_id")


class JobFilter(Frozen):
    """A job must fit all that is given. Times are seconds since the epoch."""

    state: tuple[JobState, ...] = Field((), description="Any of these states.")
    owner: str | None = None
    dn: str | None = None
    account: str | None = None
    vo: str | None = None
    queue: str | None = None
    backend: str | None = None
    host: str | None = Field(None, description="The worker that it started on.")
    batch_id: str | None = None
    tag: str | None = Field(None, description="Its name in the batch system.")
    array_id: JobId | None = Field(None, description="The tasks of this array.")
    since: Moment | None = Field(None, description="Had not ended before this time.")
    until: Moment | None = Field(None, description="Was accepted by this time.")
    stuck: Moment | None = Field(None, description="Has waited to start for this many seconds.")
    before: JobId | None = Field(None, description="Ids below this: `next` of the page before.")
    limit: int = Field(100, ge=1, le=MAX_PAGE)


def matching(connection: Connection, wanted: JobFilter) -> list[Job]:
    """Newest first."""
    query = JOBS.where(*_conditions(wanted)).order_by(jobs.c.id.desc()).limit(wanted.limit)
    return [Job.from_row(row) for row in connection.execute(query)]


def events_after(connection: Connection, after: int, owner: str | None) -> tuple[list[Event], int]:
    """A page of one owner's events, or everybody's, and the id to go on from."""
    query = select(history, jobs.c.owner).join(jobs).where(history.c.id > after)
    rows = connection.execute(query.order_by(history.c.id).limit(MAX_PAGE)).all()
    events = [Event.from_row(row) for row in rows if owner in (None, row.owner)]
    return events, rows[-1].id if rows else after


def last_event_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(history.c.id))) or 0


def census(connection: Connection) -> list[tuple[str, str | None, str | None, int]]:
    """How many stored jobs there are of each state, queue and VO."""
    keys = (jobs.c.state, jobs.c.queue, jobs.c.vo)
    rows = connection.execute(select(*keys, func.count()).group_by(*keys))
    return [(state, queue, vo, count) for state, queue, vo, count in rows]


def _conditions(wanted: JobFilter) -> Iterator[ColumnElement[bool]]:
    for name in _EXACT:
        if (value := getattr(wanted, name)) is not None:
            yield jobs.c[name] == value
    if wanted.state:
        yield jobs.c.state.in_(wanted.state)
    if wanted.since is not None:
        yield jobs.c.engine.is_not(None) | (jobs.c.changed >= wanted.since)
    if wanted.until is not None:
        yield jobs.c.created <= wanted.until
    if wanted.stuck is not None:
        yield jobs.c.state.in_(_NOT_STARTED) & (jobs.c.changed <= time.time() - wanted.stuck)
    if wanted.before is not None:
        yield jobs.c.id < wanted.before
