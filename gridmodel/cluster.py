"""A batch system's queues and jobs at one moment, in words common to all batch systems."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple


class BatchState(StrEnum):
    WAITING = "waiting"
    HELD = "held"
    ERROR = "error"  # will not start until an operator steps in
    RUNNING = "running"
    SUSPENDED = "suspended"


class QueueInstance(NamedTuple):
    """One queue on one host. A limit of None is no limit."""

    queue: str
    host: str
    total_slots: int
    free_slots: int
    usable: bool = True
    wall_seconds: int | None = None
    cpu_seconds: int | None = None


class ClusterJob(NamedTuple):
    """A job, one started task of an array, or several of an array's tasks that have not started."""

    batch_id: str
    owner: str
    state: BatchState
    slots: int
    # Where it runs, or the queues that it asked for.
    queues: tuple[str, ...]
    # When it started or, if it has not, when it was submitted.
    since: int
    tasks: int = 1


class ClusterSnapshot(NamedTuple):
    instances: Sequence[QueueInstance]
    jobs: Iterable[ClusterJob]
