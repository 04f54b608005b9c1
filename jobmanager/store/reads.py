"""Questions put to the job store."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select

from gridmodel.batches import batches
from gridmodel.jobspec import JobSpec
from gridmodel.states import IN_BATCH_SYSTEM, Action, JobState
from jobmanager.store.job import Event, Job
from jobmanager.store.tables import history, jobs, specs

JOBS = select(*(jobs.c[name] for name in Job._fields))
_BY_IDS = JOBS.where(jobs.c.id.in_(bindparam("keys", expanding=True)))


class Lease(NamedTuple):
    """One engine's jobs on one back end."""

    engine: str
    backend: str

    def covers(self) -> ColumnElement[bool]:
        return (jobs.c.engine == self.engine) & (jobs.c.backend == self.backend)


class Watched(NamedTuple):
    """As little of a job as a poll needs to tell that nothing has changed."""

    id: int
    batch_id: str
    state: str
    request_sent: float | None

    def matches(self, job: Job) -> bool:
        """Whether the job is still as it was, so that what the poll saw is not out of date."""
        return self == (job.id, job.batch_id, job.state, job.request_sent)


def with_ids(connection: Connection, ids: Sequence[int]) -> list[Job]:
    results = (connection.execute(_BY_IDS, {"keys": some}) for some in batches(ids))
    return [Job.from_row(row) for result in results for row in result]


def spec_of(connection: Connection, job_id: int) -> JobSpec:
    stored = connection.execute(select(specs.c.spec).where(specs.c.job_id == job_id))
    return JobSpec.model_validate_json(stored.scalar_one())


def events(connection: Connection, job_id: int, after: int = 0) -> list[Event]:
    query = select(history).where(history.c.job_id == job_id, history.c.id > after)
    rows = connection.execute(query.order_by(history.c.id))
    return [Event(row.id, job_id, row.time, JobState(row.state), row.reason) for row in rows]


def ready(connection: Connection, lease: Lease, paused: Collection[str], limit: int) -> list[Job]:
    """The oldest jobs that wait to be submitted, but for those of the paused accounts."""
    query = JOBS.where(
        lease.covers(), jobs.c.state == JobState.ACCEPTED, jobs.c.account.not_in(paused)
    )
    return [Job.from_row(row) for row in connection.execute(query.order_by(jobs.c.id).limit(limit))]


def in_doubt(connection: Connection, lease: Lease) -> list[Job]:
    """Jobs that may or may not have reached the batch system."""
    query = JOBS.where(lease.covers(), jobs.c.state == JobState.SUBMITTING)
    return [Job.from_row(row) for row in connection.execute(query.order_by(jobs.c.id))]


def watched(connection: Connection, lease: Lease) -> dict[str, Watched]:
    """By tag, the jobs that are in the batch system."""
    query = select(jobs.c.tag, *(jobs.c[name] for name in Watched._fields)).where(
        lease.covers(), jobs.c.state.in_(IN_BATCH_SYSTEM)
    )
    return {row[0]: Watched._make(row[1:]) for row in connection.execute(query)}


def with_requests(connection: Connection, lease: Lease, resend_before: float) -> list[Job]:
    """Jobs with a request that has not been sent, or a cancel that is due to be sent again."""
    overdue = (jobs.c.request == Action.CANCEL) & (jobs.c.request_sent < resend_before)
    # Chosen by id so that the database starts from the few requests, not from the lease.
    asked = select(jobs.c.id).where(
        jobs.c.request.in_(list(Action)), or_(jobs.c.request_sent.is_(None), overdue)
    )
    found = with_ids(connection, connection.scalars(asked).all())
    return [job for job in found if (job.engine, job.backend) == lease]
