"""Comparing what clients were promised with what ran, what is stored and what is accounted."""

import time
from collections import Counter
from typing import NamedTuple

from gridmodel.gridrecord import GridRecord
from gridmodel.states import UNFINISHED
from tests.accounting.logs import publisher

LOG_FLUSH_SECONDS = 30


class Promise(NamedTuple):
    state: str = "done"
    exit_code: int | None = 0
    runs: int = 1


def broken_promises(head, promises):
    """In words. Call it when every job has ended."""
    jobs = head.stored_jobs()
    runs = Counter(map(int, head.runs.read_text().split()))
    problems = [f"job {each} was lost" for each in promises.keys() - jobs.keys()]
    problems += [f"job {each} ran and is not stored" for each in runs.keys() - jobs.keys()]
    for job_id, job in jobs.items():
        promise = promises.get(job_id)
        if job["state"] in UNFINISHED or not promise:
            problems.append(f"job {job_id} is {job['state']}, which nobody expected")
            continue
        if job["state"] != promise.state or promise.exit_code not in (None, job["exit_code"]):
            problems.append(f"job {job_id} is {job['state']} ({job['exit_code']}) {job['reason']}")
        if runs[job_id] != promise.runs:
            problems.append(f"job {job_id} ran {runs[job_id]} times")
    return problems + _misaccounted(head, [job for job in jobs.values() if runs[job["id"]]])


def _misaccounted(head, ran):
    # The batch system writes its log a moment after a job has left the queue.
    deadline = time.monotonic() + LOG_FLUSH_SECONDS
    while True:
        head.gridce("account", "ingest", status=None)
        rows = head.gridce.json("account", "jobs")
        joined = Counter(row["batch_id"] for row in rows if row["vo"])
        if all(joined[job["batch_id"]] for job in ran) or time.monotonic() > deadline:
            break
        time.sleep(1)
    logs = (path.read_text().splitlines() for path in head.home.glob("gridinfo/grid-jobmap_*"))
    lines = Counter(GridRecord.parse(line).grid_id for log in logs for line in log)
    problems = [
        f"job {job['id']} has {lines[str(job['id'])]} gridinfo lines"
        for job in ran
        if lines[str(job["id"])] != 1
    ]
    problems += [
        f"job {job['id']} is accounted {joined[job['batch_id']]} times"
        for job in ran
        if joined[job["batch_id"]] != 1
    ]
    problems += [f"batch job {row['batch_id']} has no grid record" for row in rows if not row["vo"]]
    head.configure(**publisher())
    head.gridce("account", "publish", "--to", head.directory / "outgoing")
    audit = head.gridce("account", "audit", status=None)
    return problems + [f"the audit says: {audit.stdout}{audit.stderr}"] * bool(audit.returncode)
