"""What the CE knows and the batch system does not: jobs yet to be submitted, and drains."""

import json
from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, func, select

from gridmodel.states import JobState
from jobmanager.store.drains import Drain, all_drains
from jobmanager.store.tables import jobs

_NOT_SUBMITTED = (JobState.ACCEPTED, JobState.STAGING_IN, JobState.SUBMITTING)
# As text, because PostgreSQL cannot compare JSON.
_KEYS = (jobs.c.backend, jobs.c.queue, jobs.c.vo, cast(jobs.c.fqans, Text))
_COUNTS = select(*_KEYS, func.count()).where(jobs.c.state.in_(_NOT_SUBMITTED)).group_by(*_KEYS)


class Waiting(NamedTuple):
    backend: str
    queue: str | None
    vo: str | None
    # The first of their owner's.
    fqan: str | None
    jobs: int


class Backlog(NamedTuple):
    """It names no person, so any local account may see it."""

    waiting: list[Waiting]
    drains: list[Drain]

    def as_json(self) -> dict[str, list[dict[str, object]]]:
        return {
            "waiting": [each._asdict() for each in self.waiting],
            "drains": [each._asdict() for each in self.drains],
        }


def read_backlog(connection: Connection) -> Backlog:
    counts: Counter[tuple[str, str | None, str | None, str | None]] = Counter()
    for backend, queue, vo, fqans, count in connection.execute(_COUNTS):
        counts[backend, queue, vo, next(iter(json.loads(fqans)), None)] += count
    waiting = [Waiting(*key, count) for key, count in counts.items()]
    return Backlog(waiting, all_drains(connection))
