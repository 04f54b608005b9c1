"""Which grid record and which parallel parts belong to each run, among those of one batch id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# Some CEs stamp their records with local time, or with the job's end.
RECORD_SLACK = 86400
# Grid Engine gives a job a new submission time when it queues it again.
RERUN_SLACK = 3600
# The parts of a parallel job are timed by other hosts' clocks.
PART_SLACK = 300

_MANAGER = re.compile(r"/(?:jobmanager|cream)-(?:lcg)?([^-]+)")


class Run(NamedTuple):
    id: int
    lrms: str
    task: int
    account: str
    name: str
    submitted: int
    started: int
    ended: int
    grid_record: int | None
    part_cpu_seconds: int


class Submission(NamedTuple):
    """A grid record, as far as matching needs it."""

    id: int
    logged: int
    ce_id: str


class Part(NamedTuple):
    lrms: str
    task: int
    started: int
    cpu_seconds: int


class _Job:
    """The runs that came of one submission: its array tasks and their reruns."""

    def __init__(self, first: Run) -> None:
        self.first = first
        self.runs = [first]
        self.ended = first.ended
        self.submissions: list[Submission] = []

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self.ended = max(self.ended, run.ended)

    def could_come_of(self, submission: Submission) -> bool:
        return (
            _lrms_of(submission.ce_id) in (self.first.lrms, None)
            and self.first.submitted - RECORD_SLACK <= submission.logged
            and submission.logged <= self.ended + RECORD_SLACK
        )


def match_submissions(runs: Sequence[Run], submissions: Iterable[Submission]) -> dict[int, int]:
    """By run, its grid record. A record serves only the job that was submitted nearest to it."""
    jobs = _jobs(runs)
    for submission in submissions:
        if possible := [job for job in jobs if job.could_come_of(submission)]:
            nearest = min(possible, key=lambda job: _distance(job.first, submission))
            nearest.submissions.append(submission)
    return {
        run.id: min(job.submissions, key=lambda each: _distance(run, each)).id
        for job in jobs
        if job.submissions
        for run in job.runs
    }


def match_parts(runs: Sequence[Run], parts: Iterable[Part]) -> Counter[int]:
    """By run, the CPU time of the parts that started during it."""
    runs_of_task = defaultdict(list)
    for run in runs:
        runs_of_task[run.lrms, run.task].append(run)
    cpu_seconds: Counter[int] = Counter()
    for part in parts:
        gaps = [
            (max(run.started - part.started, part.started - run.ended), run.id)
            for run in runs_of_task[part.lrms, part.task]
        ]
        if gaps and (nearest := min(gaps))[0] <= PART_SLACK:
            cpu_seconds[nearest[1]] += part.cpu_seconds
    return cpu_seconds


def _jobs(runs: Sequence[Run]) -> list[_Job]:
    jobs = []
    latest: dict[tuple[str, str, str], _Job] = {}
    for run in sorted(runs, key=lambda run: run.submitted):
        key = (run.lrms, run.account, run.name)
        if key in latest and run.submitted <= latest[key].ended + RERUN_SLACK:
            latest[key].add(run)
        else:
            latest[key] = _Job(run)
            jobs.append(latest[key])
    return jobs


def _distance(run: Run, submission: Submission) -> int:
    return abs(run.submitted - submission.logged)


@lru_cache(maxsize=1024)
def _lrms_of(ce_id: str) -> str | None:
    match = _MANAGER.search(ce_id)
    return match[1].lower() if match else None
