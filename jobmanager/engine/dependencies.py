"""Letting a job go when its parents have succeeded, and failing it when one has not."""

from collections.abc import Callable

from sqlalchemy import Connection, bindparam, delete, select

from gridmodel.causes import Cause
from gridmodel.states import JobState
from jobmanager.engine.chore import Chore
from jobmanager.store import writes
from jobmanager.store.job import Move
from jobmanager.store.store import JobStore
from jobmanager.store.tables import jobs, parents

# A parent that has ended has no engine, and neither has one that was purged.
_SETTLED = (
    select(parents, jobs.c.state, jobs.c.exit_code)
    .outerjoin(jobs, jobs.c.id == parents.c.parent_id)
    .where(jobs.c.engine.is_(None))
    .limit(500)
)
_FORGET = delete(parents).where(
    parents.c.job_id == bindparam("child"), parents.c.parent_id == bindparam("parent")
)


class Dependencies(Chore):
    def __init__(self, store: JobStore, on_freed: Callable[[], None]) -> None:
        super().__init__("following dependencies", interval=0.5)
        self._store = store
        self._on_freed = on_freed

    async def step(self) -> None:
        while await self._store.read(lambda connection: connection.execute(_SETTLED).all()):
            await self._store.write(_settle)
            self._on_freed()


def _settle(connection: Connection) -> None:
    for row in connection.execute(_SETTLED).all():
        if (row.state, row.exit_code) != (JobState.DONE, 0):
            ending = {
                JobState.DONE: f"exited with code {row.exit_code}",
                JobState.FAILED: "failed",
                JobState.CANCELLED: "was cancelled",
            }.get(row.state, "is no longer known")
            reason = f"it was to run after job {row.parent_id}, which {ending}"
            facts = {"cause": Cause.PARENT}
            move = Move(row.job_id, JobState.ACCEPTED, JobState.FAILED, reason, facts)
            writes.apply(connection, [move])
        connection.execute(_FORGET, {"child": row.job_id, "parent": row.parent_id})
        writes.begin_staging(connection, row.job_id)
