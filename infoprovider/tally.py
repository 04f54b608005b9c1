"""Running totals over a stream of jobs, so that no job has to be kept."""

from collections import Counter

from gridmodel.cluster import BatchState, ClusterJob


class Tally:
    def __init__(self, now: int) -> None:
        self.jobs: Counter[BatchState] = Counter()
        self.slots: Counter[BatchState] = Counter()
        self._ages: Counter[BatchState] = Counter()
        self._now = now

    def add(self, job: ClusterJob) -> None:
        self.jobs[job.state] += job.tasks
        self.slots[job.state] += job.tasks * job.slots
        self._ages[job.state] += job.tasks * max(self._now - job.since, 0)

    def mean_age(self, state: BatchState) -> float:
        """How long the jobs in this state have been running or waiting, in seconds."""
        return self._ages[state] / (self.jobs[state] or 1)
