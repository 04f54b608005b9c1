"""The text of APEL's individual job message."""

import re
from functools import lru_cache
from typing import NamedTuple

from gridmodel.fqan import FQAN
from gridmodel.site import Site
from gridmodel.site.accounting import Benchmark

HEADER = "APEL-individual-job-message: v0.3\n"
# APEL parses a record with no benchmark, but then refuses to store its whole message.
UNSCALED = Benchmark(type="HEPscore23", value=1)

# SSM sends only ASCII, and APEL ends a record at any %%.
_UNSENDABLE = re.compile(r"[^ -~]|%(?=%)")
# The width of the server's columns.
_LONGEST_TEXT = 255


class Job(NamedTuple):
    lrms: str
    batch_id: str
    task: int | None
    queue: str | None
    account: str
    ce_id: str
    dn: str | None
    fqan: str | None
    vo: str
    wall_seconds: int
    cpu_seconds: int
    processors: int
    nodes: int | None
    started: int
    ended: int
    real_memory_kb: int | None
    virtual_memory_kb: int | None


def job_record(job: Job, site: Site) -> str:
    benchmark = site.accounting.benchmark or UNSCALED
    # The server's key has no task number, so tasks that end together need ids of their own.
    local_id = job.batch_id if job.task is None else f"{job.batch_id}.{job.task}"
    return (
        f"Site: {site.name}\n"
        f"SubmitHost: {_text(job.ce_id)}\n"
        f"MachineName: {site.accounting.machine_name or site.host}\n"
        f"Queue: {_text(job.queue)}\n"
        f"LocalJobId: {_text(local_id)}\n"
        f"LocalUserId: {_text(job.account)}\n"
        f"GlobalUserName: {_text(job.dn)}\n"
        f"{_membership(job.fqan, job.vo)}"
        f"WallDuration: {job.wall_seconds}\n"
        f"CpuDuration: {job.cpu_seconds}\n"
        f"Processors: {job.processors}\n"
        f"NodeCount: {job.nodes or 0}\n"
        f"StartTime: {job.started}\n"
        f"EndTime: {job.ended}\n"
        f"InfrastructureDescription: GRIDCE-GRAM-{job.lrms.upper()}\n"
        "InfrastructureType: grid\n"
        f"{_if_known('MemoryReal', job.real_memory_kb)}"
        f"{_if_known('MemoryVirtual', job.virtual_memory_kb)}"
        f"ServiceLevelType: {benchmark.type}\n"
        f"ServiceLevel: {benchmark.value}\n"
        "%%\n"
    )


@lru_cache(maxsize=1024)
def _membership(fqan: str | None, vo: str) -> str:
    group, role = _group_and_role(fqan or "")
    return f"FQAN: {_text(fqan)}\nVO: {_text(vo)}\nVOGroup: {_text(group)}\nVORole: {_text(role)}\n"


def _group_and_role(text: str) -> tuple[str | None, str | None]:
    try:
        fqan = FQAN.parse(text)
    except ValueError:
        return None, None
    # APEL tells Role=NULL from a role that is left out.
    return fqan.group, f"Role={fqan.role or 'NULL'}" if "/Role=" in text else None


def _if_known(key: str, number: int | None) -> str:
    return "" if number is None else f"{key}: {number}\n"


@lru_cache(maxsize=4096)
def _text(value: str | None) -> str:
    return _UNSENDABLE.sub(_escaped, value[:_LONGEST_TEXT])[:_LONGEST_TEXT] if value else "None"


def _escaped(match: re.Match[str]) -> str:
    """As OpenSSL writes such bytes in a DN."""
    return "".join(f"\\x{byte:02X}" for byte in match[0].encode())
