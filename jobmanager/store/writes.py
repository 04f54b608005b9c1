"""Changes to stored jobs. Each is guarded, so that a stale view changes nothing."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, exists, func, insert, or_, select, update

from gridmodel.causes import Cause
from gridmodel.jobspec import JobSpec
from gridmodel.states import APPLIES_TO, MOVES, NEED_A_REASON, Action, JobState
from jobmanager.store import tally
from jobmanager.store.job import Job, Move, Request
from jobmanager.store.tables import commands, history, job_ids, jobs, outbox, parents, specs

NO_REQUEST = dict.fromkeys(("request", "request_reason", "request_cause", "request_sent"))
_ENDED = {"engine": None, "commit_by": None, **NO_REQUEST}
_NOT_SUBMITTED = dict.fromkeys(("tag", "batch_id", "batch_task", "batch_tasks"))

_NEXT_IDS = update(job_ids).values(last=job_ids.c.last + bindparam("n")).returning(job_ids.c.last)
_MOVE = (
    update(jobs)
    .where(jobs.c.id == bindparam("job_id"), jobs.c.state == bindparam("old"))
    .returning(jobs.c.owner, jobs.c.vo, jobs.c.queue)
)
_ADD_JOB, _ADD_SPEC, _ADD_EVENT = insert(jobs), insert(specs), insert(history)


def allot_id(connection: Connection, count: int = 1) -> int:
    """The first of some consecutive ids that are never given again."""
    last: int = connection.execute(_NEXT_IDS, {"n": count}).scalar_one()
    return last - count + 1


def add(connection: Connection, tasks: Sequence[Job], spec: JobSpec) -> None:
    """Store one job, or all the tasks of an array."""
    first, stored = tasks[0], spec.model_dump_json(exclude_defaults=True)
    event = {"time": first.created, "state": first.state, "reason": first.reason}
    connection.execute(_ADD_JOB, [job._asdict() for job in tasks])
    connection.execute(_ADD_SPEC, [{"job_id": job.id, "spec": stored} for job in tasks])
    connection.execute(_ADD_EVENT, [{"job_id": job.id, **event} for job in tasks])
    tally.count(connection, first.owner, first.vo, first.queue, len(tasks))


def apply(connection: Connection, moves: Sequence[Move]) -> list[Move]:
    """Make each move whose job is still where it was seen, and return those that were made."""
    return [move for move in moves if _apply(connection, move)]


def begin_staging(connection: Connection, job_id: int) -> None:
    """Let a job fetch its inputs, if it has any and waits for neither a commit nor a parent."""
    free = jobs.c.commit_by.is_(None) & ~exists().where(parents.c.job_id == job_id)
    if connection.scalar(select(jobs.c.id).where(jobs.c.id == job_id, jobs.c.stages_in, free)):
        _apply(connection, Move(job_id, JobState.ACCEPTED, JobState.STAGING_IN))


def ask(connection: Connection, ids: Sequence[int], request: Request) -> list[int]:
    """Store a request for the jobs that it applies to, and return them.

    A cancel is replaced by nothing, unless it only serves an alteration.
    """
    replaceable = [jobs.c.request.is_(None), jobs.c.request != Action.CANCEL]
    if request.action is Action.CANCEL:
        replaceable.append(jobs.c.request_cause == Cause.ALTERED)
    statement = update(jobs).where(
        jobs.c.id.in_(ids), jobs.c.state.in_(APPLIES_TO[request.action]), or_(*replaceable)
    )
    return list(connection.scalars(statement.values(_columns(request)).returning(jobs.c.id)))


def mark_sent(connection: Connection, ids: Sequence[int], action: Action) -> None:
    statement = update(jobs).where(jobs.c.id.in_(ids), jobs.c.request == action)
    connection.execute(statement.values(request_sent=time.time()))


def drop_requests(connection: Connection, ids: Sequence[int], action: Action) -> None:
    statement = update(jobs).where(jobs.c.id.in_(ids), jobs.c.request == action)
    connection.execute(statement.values(NO_REQUEST))


def note_commands(connection: Connection, ids: Sequence[int], lines: Sequence[str]) -> None:
    now = time.time()
    if rows := [{"job_id": each, "time": now, "line": line} for each in ids for line in lines]:
        connection.execute(insert(commands), rows)


def _apply(connection: Connection, move: Move) -> bool:
    is_remark = move.new is move.old
    if move.old.is_final or not (is_remark or move.new in MOVES[move.old]):
        raise ValueError(f"job {move.job_id} cannot go from {move.old} to {move.new}")
    if move.new in NEED_A_REASON and not move.reason:
        raise ValueError(f"job {move.job_id} needs a reason to be {move.new}")

    now = time.time()
    values = {"state": move.new, "reason": move.reason}
    changes = {} if is_remark else {"changed": now}
    ending = {"ended": now, **_ENDED} if move.new.is_final else {}
    guard = {"job_id": move.job_id, "old": move.old}
    job = connection.execute(_MOVE, {**guard, **values, **changes, **ending, **move.facts}).first()
    if job is None:
        return False
    connection.execute(_ADD_EVENT, {"job_id": move.job_id, "time": now, **values})
    if record := move.grid_record:
        connection.execute(insert(outbox), {"file": record.log_name(), "line": record.line()})
    if move.new.is_final:
        tally.count(connection, job.owner, job.vo, job.queue, -1)
    elif move.new is JobState.ACCEPTED and not is_remark:
        take_alteration(connection, move.job_id)
    elif (move.old, move.new) == (JobState.SUBMITTING, JobState.HELD):
        drop_requests(connection, [move.job_id], Action.HOLD)  # the submit carried it out
    return True


def take_alteration(connection: Connection, job_id: int) -> None:
    """Make a job's pending spec its own, now that it is not in the batch system."""
    job = connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
    fallback = func.nullif(specs.c.fallback, specs.c.altered)
    swap = update(specs).where(specs.c.job_id == job_id)
    swap = swap.values(spec=specs.c.altered, altered=None, fallback=fallback)
    spec = JobSpec.model_validate_json(
        connection.execute(swap.returning(specs.c.spec)).scalar_one()
    )
    values: dict[str, object] = {**_NOT_SUBMITTED, "queue": spec.queue, "request_sent": None}
    # A real cancel may have come meanwhile, and must stand.
    if job.request_cause == Cause.ALTERED:
        held = Request(Action.HOLD, "still held after it was altered")
        values |= _columns(held) if spec.start_held else NO_REQUEST
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))
    tally.count(connection, job.owner, job.vo, job.queue, -1)
    tally.count(connection, job.owner, job.vo, spec.queue, 1)


def _columns(request: Request) -> dict[str, object]:
    return dict(zip(NO_REQUEST, (*request, None), strict=True))
