"""LSF's queues on its hosts, from the records of bqueues and bhosts."""

import re
from collections.abc import Sequence

from gridmodel.cluster import QueueInstance
from lrms.lsf.records import Record, number, seconds

QUEUE_FIELDS = "queue_name status max_runlimit max_cpulimit hosts"
HOST_FIELDS = "host_name status max njobs"

_WORKING = ("ok", "closed_Full", "closed_Busy", "closed_Excl", "closed_Cu_excl")
_CLOSED_BY_HAND = ("closed_Adm", "closed_Lock", "closed_Wind")
# The slash after a group, and the marks of preference.
_MARKS = re.compile(r"[/!]|\+\d+")


def host_names(queue: Record) -> tuple[str, ...] | None:
    """The hosts and host groups that a queue uses, or None for all."""
    names = tuple(_MARKS.sub("", queue["HOSTS"]).split())
    if not names or {"all", "others", "-"} & set(names):
        return None
    return () if names == ("none",) else names


def instances(queue: Record, hosts: Sequence[Record]) -> list[QueueInstance]:
    hostless = QueueInstance(
        queue["QUEUE_NAME"],
        host="",
        total_slots=0,
        free_slots=0,
        usable=False,
        wall_seconds=seconds(queue["MAX_RUNLIMIT"], unit=60),
        cpu_seconds=seconds(queue["MAX_CPULIMIT"], unit=60),
    )
    is_open = queue["STATUS"] == "Open:Active"
    return [_on_host(hostless, is_open, host) for host in hosts] or [hostless]


def _on_host(queue: QueueInstance, is_open: bool, host: Record) -> QueueInstance:
    status = host["STATUS"]
    used = number(host["NJOBS"]) or 0
    total = number(host["MAX"]) or used
    return queue._replace(
        host=host["HOST_NAME"],
        total_slots=total,
        free_slots=max(total - used, 0) if status == "ok" else 0,
        usable=is_open and status in _WORKING,
        draining=status in _CLOSED_BY_HAND or (not is_open and status in _WORKING),
    )
