"""Where each job's standard output and error go, and how far they have got."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from gridmodel.states import JobState
from jobmanager.store.reads import Lease
from jobmanager.store.tables import jobs, streams

_STREAMS = select(*(streams.c[name] for name in ("job_id", "name", "url", "sent")))


class Stream(NamedTuple):
    job_id: int
    name: str
    url: str
    sent: int = 0


def add(connection: Connection, new: Sequence[Stream]) -> None:
    if new:
        connection.execute(insert(streams), [each._asdict() for each in new])


def redirect(connection: Connection, stream: Stream) -> bool:
    """False if the job has ended."""
    unfinished = update(jobs).where(jobs.c.id == stream.job_id, jobs.c.engine.is_not(None))
    if not connection.execute(unfinished.values(stages_out=True)).rowcount:
        return False
    connection.execute(delete(streams).filter_by(job_id=stream.job_id, name=stream.name))
    add(connection, [stream])
    return True


def advance(connection: Connection, stream: Stream, sent: int) -> None:
    """Does nothing if the stream has been redirected meanwhile."""
    connection.execute(update(streams).filter_by(**stream._asdict()).values(sent=sent))


def of_job(connection: Connection, job_id: int) -> list[Stream]:
    query = _STREAMS.where(streams.c.job_id == job_id).order_by(streams.c.name.desc())
    return [Stream._make(row) for row in connection.execute(query)]


def of_running(connection: Connection, lease: Lease) -> list[Stream]:
    running = select(jobs.c.id).where(
        lease.covers(), jobs.c.state == JobState.RUNNING, jobs.c.stages_out
    )
    return [
        Stream._make(row)
        for row in connection.execute(_STREAMS.where(streams.c.job_id.in_(running)))
    ]
