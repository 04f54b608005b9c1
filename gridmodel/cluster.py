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
    # Not usable only because it was told to start no more jobs. Those that it has run on.
    draining: bool = False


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
    # The limits that it asked for.
    wall_seconds: int | None = None
    cpu_seconds: int | None = None


class ClusterSnapshot(NamedTuple):
    # In the batch system's own order of preference.
    instances: Sequence[QueueInstance]
    # May be a stream: read it once, and expect TryLater if its source was cut short.
    jobs: Iterable[ClusterJob]
    # Free slots in all, if the cluster has a limit of its own beside those of its hosts.
    free_slots: int | None = None
