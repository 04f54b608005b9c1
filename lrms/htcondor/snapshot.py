"""A pool's machines and a schedd's jobs, from their ClassAds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gridmodel.cluster import BatchState, ClusterJob, QueueInstance
from lrms.htcondor import jobs
from lrms.htcondor.ads import Ad, number

SLOT_ATTRIBUTES = ("Machine", "SlotType", "State", "Cpus", "TotalSlotCpus", "Draining")
JOB_ATTRIBUTES = (
    *jobs.STATE_ATTRIBUTES,
    *("Owner", "RequestCpus", "GridceQueue", "QDate", "JobCurrentStartDate", "AllowedJobDuration"),
    "RequestMemory",
)


def read_instances(queue: str, slots: Iterable[Ad]) -> list[QueueInstance]:
    by_machine = defaultdict(list)
    for slot in slots:
        # A dynamic slot is a part of a partitionable one, whose Cpus are those that are left.
        if slot.get("SlotType") != "Dynamic":
            by_machine[str(slot.get("Machine"))].append(slot)
    return [_instance(queue, machine, its) for machine, its in by_machine.items()]


def read_jobs(ads: Iterable[Ad]) -> Iterator[ClusterJob]:
    for ad in ads:
        if state := jobs.batch_state(ad):
            submitted = number(ad, "QDate")
            has_started = state in (BatchState.RUNNING, BatchState.SUSPENDED)
            yield ClusterJob(
                jobs.batch_id(ad),
                str(ad.get("Owner", "")),
                state,
                number(ad, "RequestCpus", 1),
                (str(ad["GridceQueue"]),) if "GridceQueue" in ad else (),
                since=number(ad, "JobCurrentStartDate", submitted) if has_started else submitted,
                wall_seconds=number(ad, "AllowedJobDuration") or None,
                memory_bytes=_memory_per_slot(ad),
            )


def _memory_per_slot(ad: Ad) -> int | None:
    return number(ad, "RequestMemory") * 2**20 // (number(ad, "RequestCpus") or 1) or None


def _instance(queue: str, machine: str, slots: list[Ad]) -> QueueInstance:
    draining = any(slot.get("Draining") is True for slot in slots)
    usable = not draining and any(slot.get("State") != "Owner" for slot in slots)
    free = (slot for slot in slots if slot.get("State") in ("Unclaimed", "Backfill"))
    return QueueInstance(
        queue,
        machine,
        total_slots=sum(number(slot, "TotalSlotCpus") for slot in slots),
        free_slots=sum(number(slot, "Cpus") for slot in free) if usable else 0,
        usable=usable,
        draining=draining,
    )
