"""What a published queue offers, and which queue each job is counted in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gridmodel.cluster import ClusterJob, ClusterSnapshot, QueueInstance


class Limit(NamedTuple):
    """A time limit in seconds, which may differ between hosts. None is no limit."""

    lowest: int | None
    highest: int | None

    def allows(self, seconds: int | None) -> bool:
        return seconds is None or self.highest is None or seconds <= self.highest


class Queue(NamedTuple):
    name: str
    draining: bool
    total_slots: int
    free_slots: int
    wall: Limit
    cpu: Limit


def published_queues(snapshot: ClusterSnapshot) -> list[Queue]:
    """One for each batch queue, in the batch system's order."""
    members: defaultdict[str, list[QueueInstance]] = defaultdict(list)
    for instance in snapshot.instances:
        members[instance.queue].append(instance)
    return [_queue(name, instances, snapshot.free_slots) for name, instances in members.items()]


def queue_of(job: ClusterJob, queues: Sequence[Queue]) -> Queue:
    """Of the queues that a job names, or else of all, the first where it is likeliest to run."""
    named = [queue for queue in queues if queue.name in job.queues]
    if len(named) == 1:
        return named[0]
    return max(named or queues, key=lambda queue: (_fits(job, queue), queue.total_slots > 0))


def _fits(job: ClusterJob, queue: Queue) -> bool:
    return queue.wall.allows(job.wall_seconds) and queue.cpu.allows(job.cpu_seconds)


def _queue(name: str, instances: Sequence[QueueInstance], free_in_cluster: int | None) -> Queue:
    usable = [each for each in instances if each.usable]
    free = sum(each.free_slots for each in usable)
    return Queue(
        name,
        draining=not usable and any(each.draining for each in instances),
        total_slots=sum(each.total_slots for each in usable),
        free_slots=free if free_in_cluster is None else min(free, free_in_cluster),
        wall=_limit(each.wall_seconds for each in usable or instances),
        cpu=_limit(each.cpu_seconds for each in usable or instances),
    )


def _limit(on_each_host: Iterable[int | None]) -> Limit:
    limits = set(on_each_host)
    finite = [seconds for seconds in limits if seconds is not None]
    return Limit(min(finite, default=None), None if None in limits else max(finite))
