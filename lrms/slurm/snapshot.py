"""A cluster's partitions and jobs, from sinfo and squeue."""

from collections.abc import Iterable, Iterator

from gridmodel.cluster import BatchState, ClusterJob, QueueInstance
from gridmodel.errors import TryLater
from lrms.slurm import states
from lrms.slurm.durations import seconds_in

SINFO_ARGUMENTS = ("--noheader", "--all", "--Node", "--format=%P|%N|%a|%l|%C|%T")
# None of these fields is a user's free text.
SQUEUE_ARGUMENTS = (
    *("--noheader", "--all", "--array", "--states=all"),
    "--format=%i|%u|%T|%C|%P|%V|%S|%l|%r",
)

_IN_SERVICE = ("idle", "mixed", "allocated", "completing", "planned")
# After a node's state: it does not respond, or is reserved for maintenance.
_OUT_OF_SERVICE = ("*", "$")


def read_instances(sinfo: bytes) -> list[QueueInstance]:
    """Each node of each partition, the default partition first."""
    rows = [line.split("|") for line in sinfo.decode(errors="replace").splitlines()]
    rows.sort(key=lambda row: not row[0].endswith("*"))
    try:
        return [_instance(row) for row in rows]
    except ValueError as error:
        raise TryLater(f"cannot read sinfo's output: {error}") from None


def read_jobs(squeue: Iterable[bytes]) -> Iterator[ClusterJob]:
    try:
        for line in squeue:
            if job := _job(line.decode(errors="replace").rstrip().split("|", 8)):
                yield job
    except ValueError as error:
        raise TryLater(f"cannot read squeue's output: {error}") from None


def _instance(row: list[str]) -> QueueInstance:
    partition, node, availability, limit, cpus, state = row
    _, idle, _, total = map(int, cpus.split("/"))
    in_service = state.startswith(_IN_SERVICE) and not state.endswith(_OUT_OF_SERVICE)
    usable = in_service and availability == "up"
    alive = in_service or state in ("draining", "drained")
    return QueueInstance(
        partition.removesuffix("*"),
        node,
        total,
        free_slots=idle if usable else 0,
        usable=usable,
        wall_seconds=seconds_in(limit),
        draining=alive and not usable,
    )


def _job(row: list[str]) -> ClusterJob | None:
    batch_id, owner, word, cpus, partitions, submitted, start, limit, reason = row
    if word in states.ENDED:
        return None
    state = states.batch_state(word, reason)
    # A pending job's start time is a forecast.
    has_started = state in (BatchState.RUNNING, BatchState.SUSPENDED) and start.isdecimal()
    return ClusterJob(
        batch_id,
        owner,
        state,
        int(cpus),
        tuple(partitions.split(",")),
        since=int(start if has_started else submitted),
        wall_seconds=seconds_in(limit),
    )
