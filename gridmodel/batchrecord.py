"""One finished run, as a batch system's accounting log tells it."""

from typing import NamedTuple


class BatchRecord(NamedTuple):
    """Times are seconds since the epoch."""

    batch_id: str
    task: int | None
    name: str
    user: str
    group: str | None
    queue: str | None
    host: str | None
    submitted: int | None
    start: int
    end: int
    wall_seconds: int
    cpu_seconds: int
    processors: int
    nodes: int | None
    real_memory_kb: int | None
    virtual_memory_kb: int | None
