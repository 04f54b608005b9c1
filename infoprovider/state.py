"""The state of each queue, in no particular version of GLUE."""

from enum import StrEnum
from typing import NamedTuple

from gridmodel.cluster import BatchState, ClusterSnapshot
from gridmodel.errors import TryLater
from gridmodel.site.info import InfoSettings
from infoprovider.queues import Queue, published_queues, queue_of
from infoprovider.response import ResponseTimes, response_times
from infoprovider.tally import Tally


class Status(StrEnum):
    PRODUCTION = "production"
    DRAINING = "draining"
    CLOSED = "closed"


class QueueState(NamedTuple):
    queue: Queue
    status: Status
    tally: Tally
    response: ResponseTimes


def queue_states(snapshot: ClusterSnapshot, settings: InfoSettings, now: int) -> list[QueueState]:
    """Count each job exactly once, in one pass over the snapshot."""
    queues = published_queues(snapshot)
    if not queues:
        raise TryLater(
            "the batch system shows no queues", remedy="add a queue with at least one host"
        )
    tallies = {queue.name: Tally(now) for queue in queues}
    for job in snapshot.jobs:
        tallies[queue_of(job, queues).name].add(job)
    return [_state(queue, tallies[queue.name], settings) for queue in queues]


def _state(queue: Queue, tally: Tally, settings: InfoSettings) -> QueueState:
    response = response_times(queue, tally, settings.assumed_wall_time)
    return QueueState(queue, _status(queue, tally), tally, response)


def _status(queue: Queue, tally: Tally) -> Status:
    if queue.total_slots:
        return Status.PRODUCTION
    return Status.DRAINING if queue.draining and tally.jobs[BatchState.RUNNING] else Status.CLOSED
