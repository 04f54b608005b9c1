"""Lines of Grid Engine's accounting file, in the colon form or as JSON."""

import json
import re
from operator import attrgetter
from typing import Any, NamedTuple

from gridmodel.batchrecord import BatchRecord, whole_number
from lrms.jsonline import read_json

_FEWEST_FIELDS = 43
_AFTER_CATEGORY = 40
_IO_WAIT = re.compile(r"\d+\.\d+")
_NO_PART = ("", "NONE")
# As seconds or as milliseconds, these would lie three thousand years ahead.
_MILLISECONDS_FROM = 10**11
_MICROSECONDS_FROM = 10**14
_FIGURES = {
    "submitted": "submission time",
    "start": "start time",
    "end": "end time",
    "wall": "wall time",
    "cpu": "CPU time",
    "slots": "slot count",
    "task": "task number",
    "real_memory_kb": "resident memory",
    "virtual_memory_bytes": "virtual memory",
}
_figure_texts = attrgetter(*_FIGURES)


class Ending(NamedTuple):
    """How a run ended. Any `failed` but 0 is Grid Engine's code for what went wrong."""

    # For an array's task, NUMBER.TASK.
    batch_id: str
    name: str
    failed: int
    exit_status: int
    started: bool


class _Fields(NamedTuple):
    """What either form holds, still unchecked."""

    queue: str
    host: str
    group: str
    user: str
    name: str
    batch_id: str
    submitted: str
    start: str
    end: str
    failed: str
    exit_status: str
    wall: str
    real_memory_kb: str
    slots: str
    task: str
    cpu: str
    part: str
    virtual_memory_bytes: str


def read_record(line: str) -> BatchRecord | None:
    """The run on a line. None for a comment or a job that never started; ValueError if bad."""
    fields = _fields(line)
    if fields is None:
        return None
    submitted, start, end, wall, cpu, slots, task, real, virtual = _figures(fields)
    if not start:
        return None
    if end >= _MILLISECONDS_FROM:
        submitted, start, end = _in_seconds(submitted), _in_seconds(start), _in_seconds(end)
    # By position, which is quicker than by name.
    return BatchRecord(
        fields.batch_id,
        task or None,
        fields.name,
        fields.user,
        fields.group or None,
        fields.queue or None,
        fields.host or None,
        submitted or None,
        start,
        end,
        wall,
        cpu,
        slots,
        None,
        real,
        virtual // 1024,
        None if fields.part in _NO_PART else fields.part,
    )


def read_ending(line: str) -> Ending | None:
    """How the job on a line ended. None for a comment or a parallel task; ValueError if bad."""
    fields = _fields(line)
    if fields is None or fields.part not in _NO_PART:
        return None
    task = whole_number(fields.task, "task number")
    return Ending(
        f"{fields.batch_id}.{task}" if task else fields.batch_id,
        fields.name,
        whole_number(fields.failed, "failure code"),
        whole_number(fields.exit_status, "exit status"),
        started=whole_number(fields.start, "start time") > 0,
    )


def _fields(line: str) -> _Fields | None:
    line = line.strip()
    if not line or line[0] == "#":
        return None
    fields = _json_fields(line) if line[0] == "{" else _colon_fields(line)
    if not fields.batch_id.isdecimal():
        raise ValueError(f"the job number is {fields.batch_id[:40]!r}, which is not a number")
    return fields


def _colon_fields(line: str) -> _Fields:
    values = line.split(":")
    if len(values) < _FEWEST_FIELDS:
        raise ValueError(
            f"expected {_FEWEST_FIELDS} or more fields between colons, but found {len(values)}"
        )
    # The category holds submit options, whose colons are not escaped. The I/O wait follows it.
    for index in range(_AFTER_CATEGORY, len(values) - 2):
        if _IO_WAIT.fullmatch(values[index]):
            break
    else:
        index = _AFTER_CATEGORY
    return _Fields._make(
        (*values[:6], *values[8:14], values[16], *values[34:37], *values[index + 1 : index + 3])
    )


def _json_fields(line: str) -> _Fields:
    try:
        return _from_object(read_json(line))
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not JSON: {error.msg} at column {error.colno}") from None
    except KeyError as error:
        raise ValueError(f"the key {error} is missing") from None
    except (TypeError, AttributeError, RecursionError):
        raise ValueError("this JSON does not have the form of an accounting record") from None


def _from_object(job: dict[str, Any]) -> _Fields:
    usage = job.get("usage", {})
    kernel, measured = usage.get("rusage", {}), usage.get("eusage", {})
    values = (
        *(job.get(key, "") for key in ("qname", "hostname", "group", "owner", "job_name")),
        job["job_number"],
        *(job.get(key, 0) for key in ("submission_time", "start_time", "end_time")),
        job.get("failed", 0),
        job.get("exit_status", 0),
        kernel.get("ru_wallclock", 0),
        kernel.get("ru_maxrss", 0),
        job.get("slots", 1),
        job.get("task_number", 0),
        measured.get("cpu", kernel.get("ru_utime", 0) + kernel.get("ru_stime", 0)),
        # The code and the manual spell this key differently.
        job.get("pe_taskid") or job.get("pe_task_id") or "",
        measured.get("maxvmem", 0),
    )
    return _Fields._make(map(str, values))


def _figures(fields: _Fields) -> list[int]:
    texts = _figure_texts(fields)
    try:
        return list(map(round, map(float, texts)))
    except (ValueError, OverflowError):
        # The slower way names the field.
        return list(map(whole_number, texts, _FIGURES.values()))


def _in_seconds(time: int) -> int:
    if time < _MILLISECONDS_FROM:
        return time
    return round(time / (1000 if time < _MICROSECONDS_FROM else 1_000_000))
