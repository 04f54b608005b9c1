"""Finished jobs: the schedd's history file, `condor_history -jsonl`, and APEL's lines with bars."""

import re

from gridmodel.batchrecord import BatchRecord, whole_number
from lrms.htcondor import jobs
from lrms.htcondor.ads import Ad, number
from lrms.jsonline import read_json

_ATTRIBUTE = re.compile(r"^(\w+) = (.*)", re.MULTILINE)
_ATTRIBUTE_START = re.compile(rb"(?:\xef\xbb\xbf)?\w+ = ")
_NUMBER = re.compile(r"-?\d+(?:\.\d+(?:E[+-]\d+)?)?")
_GLOBAL_ID = re.compile(r"(?:[^#]*#)?(\d+)(?:\.(\d+))?(?:#\d+)?")
_APEL_FIGURES = (
    *("RemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu", "JobStartDate"),
    *("EnteredCurrentStatus", "ResidentSetSize_RAW", "ImageSize_RAW", "RequestCpus"),
)
_REQUIRED = ("ClusterId", "Owner", "EnteredCurrentStatus", "RemoteWallClockTime")


def entries(lines: list[bytes]) -> list[bytes]:
    """A job has a line for each attribute and then a banner or a blank line, or only one line."""
    whole, first = [], 0
    for after, line in enumerate(lines, 1):
        if not _ATTRIBUTE_START.match(line):
            whole.append(b"\n".join(lines[first:after]))
            first = after
    return whole


def read_entry(entry: str) -> BatchRecord | None:
    entry = entry.strip()
    if _ATTRIBUTE.match(entry):
        return read_record({name: _value(text.strip()) for name, text in _ATTRIBUTE.findall(entry)})
    if not entry or entry.startswith("***"):
        return None
    return read_record(_json_ad(entry) if entry.startswith("{") else _apel_ad(entry))


def read_record(ad: Ad) -> BatchRecord | None:
    """One record for all of a job's runs. None if it never started."""
    if missing := [name for name in _REQUIRED if name not in ad]:
        raise ValueError(f"the job's record lacks {', '.join(missing)}")
    start = number(ad, "JobStartDate") or number(ad, "JobCurrentStartDate")
    if not start:
        return None
    end = number(ad, "EnteredCurrentStatus")
    if end < start:
        raise ValueError(f"the job ends at {end}, before it starts at {start}; is a field missing?")
    return BatchRecord(
        batch_id=str(number(ad, "ClusterId")),
        task=jobs.task_number(ad),
        name=str(ad.get("JobBatchName", "")),
        user=str(ad["Owner"]),
        group=None,
        queue=str(ad.get("GridceQueue", "")) or None,
        host=str(ad.get("LastRemoteHost", "")).rpartition("@")[2] or None,
        submitted=number(ad, "QDate") or None,
        start=start,
        end=end,
        wall_seconds=number(ad, "RemoteWallClockTime"),
        cpu_seconds=sum(
            max(number(ad, name), number(ad, f"Cumulative{name}"))
            for name in ("RemoteUserCpu", "RemoteSysCpu")
        ),
        processors=number(ad, "CpusProvisioned") or number(ad, "RequestCpus", 1),
        nodes=None,
        real_memory_kb=_kilobytes(ad, "ResidentSetSize"),
        virtual_memory_kb=_kilobytes(ad, "ImageSize"),
    )


def _kilobytes(ad: Ad, name: str) -> int | None:
    """The raw figure, if there is one: the other is rounded up coarsely."""
    return next((number(ad, each) for each in (f"{name}_RAW", name) if each in ad), None)


def _value(text: str) -> str | float:
    if _NUMBER.fullmatch(text):
        return float(text)
    return text[1:-1] if text.startswith('"') else text


def _json_ad(line: str) -> Ad:
    try:
        ad: Ad = read_json(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is not one job in JSON: {error}") from None
    return ad


def _apel_ad(line: str) -> Ad:
    fields = line.removesuffix("|").split("|")
    if len(fields) not in (10, 11):
        raise ValueError(f"expected 10 or 11 fields between bars, but found {len(fields)}")
    job = _GLOBAL_ID.fullmatch(fields[0])
    if not job:
        raise ValueError(f"{fields[0][:40]!r} is not a job's id")
    figures = zip(_APEL_FIGURES, fields[2:10], strict=True)
    ad: Ad = {name: whole_number(text, name) for name, text in figures}
    factor = _value(fields[10]) if fields[10:] else 1
    if isinstance(factor, str):
        raise ValueError(f"the scale factor is {factor[:40]!r}, which is not a number")
    ad |= {name: ad[name] * factor for name in _APEL_FIGURES[:3]}
    return ad | {"ClusterId": int(job[1]), "ProcId": int(job[2] or 0), "Owner": fields[1]}
