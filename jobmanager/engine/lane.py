"""What the chores of one back end share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from gridmodel.gridrecord import GridRecord
from gridmodel.site import Site
from gridmodel.states import JobState
from jobmanager.sandbox.spool import Spool
from jobmanager.store.job import Job, Move
from jobmanager.store.reads import Lease
from jobmanager.store.store import JobStore
from lrms.backend import AnyBackend

THREADS = 8

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Lane:
    """A back end with threads of its own, so that one that hangs delays no other."""

    def __init__(
        self, lease: Lease, backend: AnyBackend, site: Site, store: JobStore, spool: Spool
    ) -> None:
        self.lease = lease
        self.backend = backend
        self.site = site
        self.store = store
        self.spool = spool
        self._threads = ThreadPoolExecutor(THREADS, lease.backend)

    async def call(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))

    def entered(
        self, job: Job, batch_id: str, when: float, state: JobState, reason: str = ""
    ) -> Move:
        """The move that ties a job to a batch job, with the gridinfo record that says so."""
        record = GridRecord(
            timestamp=int(when),
            dn=job.dn,
            fqans=job.fqans or ((f"/{job.vo}",) if job.vo else ()),
            ce_id=self.site.ce_id(self.backend.lrms, job.queue or "default"),
            grid_id=str(job.id),
            batch_id=batch_id,
            local_user=job.account,
        )
        return Move(job.id, job.state, state, reason, {"batch_id": batch_id}, record)

    def close(self) -> None:
        self._threads.shutdown()
