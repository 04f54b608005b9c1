"""A back end's batch queues, remembered for a while. It blocks, so it is for a lane's threads."""

import threading
import time
from collections.abc import Sequence

from lrms.backend import AnyBackend

KEPT_SECONDS = 600


class BatchQueues:
    def __init__(self, backend: AnyBackend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._next_look = 0.0
        # By queue, the slots of its largest host.
        self._largest: dict[str, int] = {}
        self._default: str | None = None

    def usual(self) -> list[str]:
        """Those that a job may enter if it names none."""
        self._refresh()
        return [self._default] if self._default else list(self._largest)

    def largest_host(self, queues: Sequence[str]) -> int | None:
        """Its slots, for a job that names these queues. None if none of them is known."""
        self._refresh()
        sizes = (self._largest.get(each.partition("@")[0]) for each in queues or self.usual())
        return max(filter(None, sizes), default=None)

    def _refresh(self) -> None:
        with self._lock:
            if time.monotonic() < self._next_look:
                return
            largest: dict[str, int] = {}
            with self._backend.snapshot() as snapshot:
                for each in snapshot.instances:
                    largest[each.queue] = max(largest.get(each.queue, 0), each.total_slots)
            self._largest, self._default = largest, snapshot.default_queue
            self._next_look = time.monotonic() + KEPT_SECONDS
