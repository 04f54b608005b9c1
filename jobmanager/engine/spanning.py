"""Letting a job with a copy in each slot span hosts, if no host is large enough for it."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from gridmodel.errors import GridceError
from gridmodel.jobspec import JobSpec, JobType
from lrms.backend import AnyBackend
from lrms.features import Feature

KEPT_SECONDS = 600


class HostSizes:
    """One host is preferred, since copies on several need a launcher and shared files."""

    def __init__(self, backend: AnyBackend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._next_look = 0.0
        # By queue. None is that of a job which names none.
        self._largest: dict[str | None, int] = {}

    def fitted(self, spec: JobSpec, queues: Sequence[str]) -> JobSpec:
        """It blocks, so it is for one of the lane's threads."""
        is_free = spec.job_type is JobType.MULTIPLE and not (spec.host_count or spec.chunk)
        can_span = Feature.SEVERAL_HOSTS in self._backend.features
        if spec.count == 1 or not (is_free and can_span) or self._backend.passes_jobs_on:
            return spec
        with self._lock:
            if time.monotonic() >= self._next_look:
                with suppress(GridceError):  # the submit that follows will say what is wrong
                    self._look()
        sizes = [self._largest[each] for each in queues or [None] if each in self._largest]
        too_large = sizes and spec.count > max(sizes)
        return spec.model_copy(update={"chunk": 1}) if too_large else spec

    def _look(self) -> None:
        largest: dict[str | None, int] = {}
        with self._backend.snapshot() as snapshot:
            for each in snapshot.instances:
                is_usual = snapshot.default_queue in (None, each.queue)
                for queue in (each.queue, None) if is_usual else (each.queue,):
                    largest[queue] = max(largest.get(queue, 0), each.total_slots)
        self._largest, self._next_look = largest, time.monotonic() + KEPT_SECONDS
