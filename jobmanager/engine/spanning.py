"""Jobs that are better on one host, and that span hosts only if none is large enough."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from gridmodel.errors import GridceError
from gridmodel.jobspec import JobSpec, JobType
from lrms.backend import AnyBackend
from lrms.features import Feature

KEPT_SECONDS = 600
# The queue of a job that names none.
_UNNAMED = ""


class HostSizes:
    def __init__(self, backend: AnyBackend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._next_look = 0.0
        self._largest: dict[str, int] = {}

    def fitted(self, spec: JobSpec, queues: Sequence[str]) -> JobSpec:
        """It blocks, so it is for one of the lane's threads."""
        backend = self._backend
        if Feature.SEVERAL_HOSTS not in backend.features or backend.passes_jobs_on:
            return spec
        # Copies on several hosts need a launcher and shared files.
        is_tied = spec.host_count or spec.chunk
        if spec.job_type is JobType.MULTIPLE and spec.count > 1 and not is_tied:
            return spec if self._fits(spec, queues) else spec.model_copy(update={"chunk": 1})
        # Another system than the script's own may have to ask for this much in each chunk.
        is_native = spec.script and spec.script.system == backend.lrms
        has_host_amounts = spec.host_memory_bytes or spec.gpus or spec.disk_bytes
        if spec.may_span and has_host_amounts and not is_native and self._fits(spec, queues):
            return spec.on_one_host()
        return spec

    def _fits(self, spec: JobSpec, queues: Sequence[str]) -> bool:
        with self._lock:
            if time.monotonic() >= self._next_look:
                with suppress(GridceError):  # the submit that follows will say what is wrong
                    self._look()
        sizes = [self._largest[each] for each in queues or [_UNNAMED] if each in self._largest]
        return not sizes or spec.count <= max(sizes)

    def _look(self) -> None:
        largest: dict[str, int] = {}
        with self._backend.snapshot() as snapshot:
            for each in snapshot.instances:
                is_usual = snapshot.default_queue in (None, each.queue)
                for queue in (each.queue, _UNNAMED) if is_usual else (each.queue,):
                    largest[queue] = max(largest.get(queue, 0), each.total_slots)
        self._largest, self._next_look = largest, time.monotonic() + KEPT_SECONDS
