"""A cell's queues and jobs, from one call of qstat."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from gridmodel.cluster import ClusterJob, ClusterSnapshot, Offer, QueueInstance, Slots
from lrms.sge.qstat import Element, children_of, read_elements, unreadable_as_try_later
from lrms.sge.rows import RowReader, queues_matching
from lrms.sge.values import bytes_in, seconds_in

# The letters of a queue instance's state, as qstat(1) lists them.
_DISABLED = frozenset("dD")
_OUT_OF_SERVICE = frozenset("usSCEco")
_OVERLOADED = frozenset("aA")


def qstat_arguments(memory_resource: str, resources: Collection[str]) -> tuple[str, ...]:
    # No -ext: it removes the start and submission times. -s overrides a default that hides jobs.
    shown = dict.fromkeys(("slots", "h_rt", "s_rt", "h_cpu", "s_cpu", memory_resource, *resources))
    return ("-xml", "-u", "*", "-s", "prs", "-f", "-r", "-F", ",".join(shown))


def read_snapshot(
    xml: BinaryIO, memory_resource: str = "h_vmem", resources: Collection[str] = ()
) -> ClusterSnapshot:
    """Read the queues and started jobs now, and the other jobs as the caller asks for them."""
    elements = read_elements(xml, "job_list", "Queue-List", "queue_info")
    reader = RowReader(memory_resource, resources)
    section = _QueueSection(memory_resource, resources)
    with unreadable_as_try_later():
        for element in elements:
            tag = element.tag
            if tag == "job_list":
                section.rows.append(reader.job(element))
            elif tag == "Queue-List":
                section.add_instance(element)
            else:
                break
    names = tuple(dict.fromkeys(instance.queue for instance in section.instances))
    jobs = chain(section.started_jobs(names), _unstarted_jobs(map(reader.job, elements), names))
    hosts = section.limited_hosts()
    instances = [_within(each, hosts.get(each.host)) for each in section.instances]
    return ClusterSnapshot(instances, jobs, section.free_in_cell, hosts)


class _QueueSection:
    """The first part of the output, in which each queue instance lists its started jobs."""

    def __init__(self, memory_resource: str, resources: Collection[str]) -> None:
        self.instances: list[QueueInstance] = []
        # Those of the instance that is being read.
        self.rows: list[ClusterJob] = []
        self.free_in_cell: int | None = None
        self._memory_resource = memory_resource
        self._resources = resources
        self._started: dict[str, tuple[ClusterJob, tuple[str, ...], int]] = {}
        self._free_on_host: dict[str, int] = {}
        self._used_on_host: Counter[str] = Counter()

    def add_instance(self, element: Element) -> None:
        fields = {child.tag: child.text or "" for child in children_of(element)}
        # A resource's type says where it is set (global, host, queue), and if it is consumable.
        shown = {
            each.get("name"): (each.text or "", each.get("type") or "")
            for each in element.iterchildren("resource")
        }
        limits = {name: value for name, (value, _) in shown.items()}
        queue, _, host = fields["name"].partition("@")
        total, used = int(fields["slots_total"]), int(fields["slots_used"])
        self._used_on_host[host] += used
        free = self._free_slots(host, *shown.get("slots", (str(total - used), "qc")))
        state = set(fields.get("state", ""))
        usable = not state & (_DISABLED | _OUT_OF_SERVICE)
        memory, memory_type = shown.get(self._memory_resource, ("", ""))
        self.instances.append(
            QueueInstance(
                queue,
                host,
                total,
                free_slots=free if usable and not state & _OVERLOADED else 0,
                usable=usable,
                wall_seconds=seconds_in(limits.get("h_rt")) or seconds_in(limits.get("s_rt")),
                cpu_seconds=seconds_in(limits.get("h_cpu")) or seconds_in(limits.get("s_cpu")),
                draining=not usable and not state & _OUT_OF_SERVICE,
                # What is left of a consumable is no limit on a job.
                memory_bytes=bytes_in(memory) if memory_type.endswith("f") else None,
                offers={
                    name: Offer(shown[name][0], consumable=shown[name][1].endswith("c"))
                    for name in self._resources
                    if name in shown
                },
            )
        )
        self._place_rows(queue)

    def limited_hosts(self) -> dict[str, Slots]:
        return {
            host: Slots(free + self._used_on_host[host], max(free, 0))
            for host, free in self._free_on_host.items()
        }

    def started_jobs(self, names: tuple[str, ...]) -> Iterator[ClusterJob]:
        for job, queues, slots in self._started.values():
            asked = queues_matching(job.queues, names)
            # As job._replace(), in a third of the time.
            yield ClusterJob._make((*job[:3], slots, queues, *job[5:-1], asked))

    def _free_slots(self, host: str, figure: str, kind: str) -> int:
        """qstat gives only the tightest of the queue's, the host's and the cell's figures."""
        free = int(float(figure))
        if kind == "hc":
            self._free_on_host[host] = free
        elif kind == "gc":
            self.free_in_cell = max(free, 0)
        return max(free, 0)

    def _place_rows(self, queue: str) -> None:
        """A parallel job has a row in each instance that it uses, with that instance's share."""
        for row in self.rows:
            job, queues, slots = self._started.get(row.batch_id, (row, (), 0))
            queues = queues if queue in queues else (*queues, queue)
            self._started[row.batch_id] = job, queues, slots + row.slots
        self.rows.clear()


def _within(instance: QueueInstance, host: Slots | None) -> QueueInstance:
    if host is None or instance.total_slots <= host.total:
        return instance
    return instance._replace(total_slots=host.total)


def _unstarted_jobs(jobs: Iterable[ClusterJob], names: tuple[str, ...]) -> Iterator[ClusterJob]:
    with unreadable_as_try_later():
        for job in jobs:
            queues = queues_matching(job.queues, names)
            yield job if queues == job.queues else job._replace(queues=queues)
