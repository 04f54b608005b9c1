"""Changes to the job store. Each is guarded, so that a stale view changes nothing."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, insert, or_, update

from gridmodel.jobspec import JobSpec
from gridmodel.states import APPLIES_TO, MOVES, NEED_A_REASON, Action
from jobmanager.store.job import Job, Move, Request
from jobmanager.store.tables import history, job_ids, jobs, outbox, specs

_NO_REQUEST = dict.fromkeys(("request", "request_reason", "request_cause", "request_sent"))

_NEXT_ID = update(job_ids).values(last=job_ids.c.last + 1).returning(job_ids.c.last)
_MOVE = update(jobs).where(jobs.c.id == bindparam("job_id"), jobs.c.state == bindparam("old"))
_ADD_JOB, _ADD_SPEC, _ADD_EVENT = insert(jobs), insert(specs), insert(history)


def allot_id(connection: Connection) -> int:
    job_id: int = connection.execute(_NEXT_ID).scalar_one()
    return job_id


def add(connection: Connection, job: Job, spec: JobSpec) -> None:
    event = {"job_id": job.id, "time": job.created, "state": job.state, "reason": job.reason}
    connection.execute(_ADD_JOB, job._asdict())
    connection.execute(
        _ADD_SPEC, {"job_id": job.id, "spec": spec.model_dump_json(exclude_defaults=True)}
    )
    connection.execute(_ADD_EVENT, event)


def apply(connection: Connection, moves: Sequence[Move]) -> list[Move]:
    """Make each move whose job is still where it was seen, and return those that were made."""
    return [move for move in moves if _apply(connection, move)]


def ask(connection: Connection, ids: Sequence[int], request: Request) -> list[int]:
    """Store a request for the jobs that it applies to, and return them. None replaces a cancel."""
    statement = update(jobs).where(
        jobs.c.id.in_(ids),
        jobs.c.state.in_(APPLIES_TO[request.action]),
        or_(jobs.c.request.is_(None), jobs.c.request != Action.CANCEL),
    )
    values = dict(zip(_NO_REQUEST, (*request, None), strict=True))
    return list(connection.scalars(statement.values(values).returning(jobs.c.id)))


def mark_sent(connection: Connection, ids: Sequence[int], action: Action) -> None:
    statement = update(jobs).where(jobs.c.id.in_(ids), jobs.c.request == action)
    connection.execute(statement.values(request_sent=time.time()))


def drop_requests(connection: Connection, ids: Sequence[int], action: Action) -> None:
    statement = update(jobs).where(jobs.c.id.in_(ids), jobs.c.request == action)
    connection.execute(statement.values(_NO_REQUEST))


def _apply(connection: Connection, move: Move) -> bool:
    if move.old.is_final or (move.new is not move.old and move.new not in MOVES[move.old]):
        raise ValueError(f"job {move.job_id} cannot go from {move.old} to {move.new}")
    if move.new in NEED_A_REASON and not move.reason:
        raise ValueError(f"job {move.job_id} needs a reason to be {move.new}")

    now = time.time()
    values = {"state": move.new, "reason": move.reason}
    changes = {"changed": now} if move.new is not move.old else {}
    ending = {"engine": None, "ended": now, **_NO_REQUEST} if move.new.is_final else {}
    guard = {"job_id": move.job_id, "old": move.old}
    if not connection.execute(
        _MOVE, {**guard, **values, **changes, **ending, **move.facts}
    ).rowcount:
        return False
    connection.execute(_ADD_EVENT, {"job_id": move.job_id, "time": now, **values})
    if record := move.grid_record:
        connection.execute(insert(outbox), {"file": record.log_name(), "line": record.line()})
    return True
