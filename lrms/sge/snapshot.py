"""A cell's queues and jobs, from one call of qstat."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain
from typing import BinaryIO

from gridmodel.cluster import ClusterJob, ClusterSnapshot, QueueInstance
from lrms.sge.qstat import Element, batch_state, read_elements, unreadable_as_try_later

# No -ext: it removes the start and submission times. -s overrides a default that would hide jobs.
QSTAT_ARGUMENTS = ("-xml", "-u", "*", "-s", "prs", "-f", "-r", "-F", "slots,h_rt,s_rt,h_cpu,s_cpu")

# The letters of a queue instance's state, as qstat(1) lists them.
_DISABLED = frozenset("dD")
_OUT_OF_SERVICE = frozenset("usSCEco")
_OVERLOADED = frozenset("aA")


def read_snapshot(xml: BinaryIO) -> ClusterSnapshot:
    """Read the queues and started jobs now, and the other jobs as the caller asks for them."""
    elements = read_elements(xml, "job_list", "Queue-List", "queue_info")
    queues = _QueueSection()
    with unreadable_as_try_later():
        for element in elements:
            if element.tag == "queue_info":
                break
            if element.tag == "job_list":
                queues.add_job(element)
            else:
                queues.add_instance(element)
    names = list(dict.fromkeys(instance.queue for instance in queues.instances))
    jobs = chain(queues.jobs.values(), _unstarted_jobs(elements, names))
    return ClusterSnapshot(queues.within_host_limits(), jobs, queues.free_in_cell)


class _QueueSection:
    """The first part of the output, in which each queue instance lists its started jobs."""

    def __init__(self) -> None:
        self.instances: list[QueueInstance] = []
        self.jobs: dict[str, ClusterJob] = {}
        self.free_in_cell: int | None = None
        self._free_on_host: dict[str, int] = {}
        self._used_on_host: Counter[str] = Counter()
        self._rows: list[ClusterJob] = []

    def add_job(self, row: Element) -> None:
        self._rows.append(_job(row))

    def add_instance(self, element: Element) -> None:
        fields = {child.tag: child.text or "" for child in element}
        queue, _, host = fields["name"].partition("@")
        total, used = int(fields["slots_total"]), int(fields["slots_used"])
        self._used_on_host[host] += used
        free = self._free_slots(element, host, total - used)
        state = set(fields.get("state", ""))
        usable = not state & (_DISABLED | _OUT_OF_SERVICE)
        limits = {each.get("name"): each.text for each in element.iterchildren("resource")}
        self.instances.append(
            QueueInstance(
                queue,
                host,
                total,
                free_slots=free if usable and not state & _OVERLOADED else 0,
                usable=usable,
                wall_seconds=_seconds(limits.get("h_rt")) or _seconds(limits.get("s_rt")),
                cpu_seconds=_seconds(limits.get("h_cpu")) or _seconds(limits.get("s_cpu")),
                draining=not usable and not state & _OUT_OF_SERVICE,
            )
        )
        self._place_rows(queue)

    def within_host_limits(self) -> list[QueueInstance]:
        sizes = {host: free + self._used_on_host[host] for host, free in self._free_on_host.items()}
        return [
            each._replace(total_slots=min(each.total_slots, sizes.get(each.host, each.total_slots)))
            for each in self.instances
        ]

    def _free_slots(self, instance: Element, host: str, unused: int) -> int:
        """qstat gives only the tightest of the queue's, the host's and the cell's figures."""
        resource = instance.find("resource[@name='slots']")
        if resource is None:
            return max(unused, 0)
        free = int(float(resource.text or ""))
        if resource.get("type") == "hc":
            self._free_on_host[host] = free
        elif resource.get("type") == "gc":
            self.free_in_cell = max(free, 0)
        return max(free, 0)

    def _place_rows(self, queue: str) -> None:
        """A parallel job has a row in each instance that it uses, with that instance's share."""
        for row in self._rows:
            earlier = self.jobs.get(row.batch_id)
            queues = tuple(dict.fromkeys((*earlier.queues, queue))) if earlier else (queue,)
            slots = row.slots + (earlier.slots if earlier else 0)
            self.jobs[row.batch_id] = (earlier or row)._replace(queues=queues, slots=slots)
        self._rows.clear()


def _unstarted_jobs(rows: Iterable[Element], queues: list[str]) -> Iterator[ClusterJob]:
    @cache
    def matching(requests: tuple[str, ...]) -> tuple[str, ...]:
        patterns = [each for request in requests for each in request.partition("@")[0].split("|")]
        return tuple(name for name in queues if any(fnmatchcase(name, each) for each in patterns))

    with unreadable_as_try_later():
        for row in rows:
            job = _job(row)
            yield job._replace(queues=matching(job.queues))


def _job(row: Element) -> ClusterJob:
    """One row. Its queues are still those that the user typed."""
    fields: dict[str | None, str] = {}
    requests: dict[str | None, str | None] = {}
    queues: tuple[str, ...] = ()
    for child in row:
        tag = child.tag
        if tag == "hard_request":
            requests[child.get("name")] = child.text
        elif tag == "hard_req_queue":
            queues += (child.text or "",)
        else:
            fields[tag] = child.text or ""
    if named := requests.get("qname"):
        queues = queues or (named,)
    number, tasks = fields["JB_job_number"], fields.get("tasks")
    since = fields.get("JAT_start_time") or fields["JB_submission_time"]
    return ClusterJob(
        f"{number}.{tasks}" if tasks else number,
        fields["JB_owner"],
        batch_state(fields["state"]),
        int(fields["slots"]),
        queues,
        int(datetime.fromisoformat(since).replace(tzinfo=UTC).timestamp()),
        _count_tasks(tasks) if tasks else 1,
        _requested_seconds(requests.get("h_rt")),
        _requested_seconds(requests.get("h_cpu")),
    )


def _count_tasks(ranges: str) -> int:
    """How many tasks a list such as `1-3:1,7-19:2,25` names."""
    count = 0
    for each in ranges.split(","):
        span, _, step = each.partition(":")
        first, _, last = span.partition("-")
        count += len(range(int(first), int(last or first) + 1, int(step or 1)))
    return count


def _seconds(time: str | None) -> int | None:
    """Seconds, or H:M:S with or without days in front. None is no limit."""
    if not time or time.lower() == "infinity":
        return None
    parts = reversed(time.split(":"))
    units = (1, 60, 3600, 86400)
    return int(sum(float(part or 0) * unit for part, unit in zip(parts, units, strict=False)))


def _requested_seconds(time: str | None) -> int | None:
    # One user's odd spelling must not hide the whole cluster.
    with suppress(ValueError, OverflowError):
        return _seconds(time)
    return None
