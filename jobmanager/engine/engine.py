"""What doors and commands can ask of the engine."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from gridhost.access import FileAccess
from gridmodel.batches import batches
from gridmodel.caller import Caller
from gridmodel.jobspec import JobSpec
from gridmodel.launch import new_tag
from gridmodel.site import Site
from gridmodel.states import JobState
from jobmanager.engine.checks import check_job
from jobmanager.engine.chore import wait_for
from jobmanager.engine.crew import Crew
from jobmanager.engine.lane import Lane
from jobmanager.engine.leases import Roll
from jobmanager.sandbox.spool import Spool
from jobmanager.store import reads, writes
from jobmanager.store.job import Event, Job, Request
from jobmanager.store.store import JobStore
from lrms.backend import AnyBackend

# How soon a change that another process made is noticed.
FOREIGN_CHANGE_SECONDS = 1


class Engine:
    def __init__(self, name: str, store: JobStore, spool: Spool, crew: Crew) -> None:
        self.name = name
        self.store = store
        self.spool = spool
        self.crew = crew

    async def allot_id(self) -> int:
        """A job id that is never given again, for a description that may refer to it."""
        return await self.store.write(writes.allot_id)

    async def accept(
        self, job_id: int, spec: JobSpec, caller: Caller, *, patient: bool = True
    ) -> Job:
        """Take responsibility for a job. It is on disk when this returns."""
        backend, crew = next(iter(self.crew.lanes.items()))
        check_job(spec, crew.lane.backend)
        assert caller.account is not None
        now = time.time()
        job = Job(
            id=job_id,
            tag=new_tag(),
            owner=caller.owner,
            dn=caller.dn,
            fqans=caller.fqans,
            vo=caller.vo,
            account=caller.account,
            backend=backend,
            queue=spec.queue,
            patient=patient,
            created=now,
            state=JobState.ACCEPTED,
            changed=now,
            engine=self.name,
        )
        await self.store.write(writes.add, job, spec)
        crew.submitter.wake()
        return job

    async def ask(self, ids: Sequence[int], request: Request) -> list[int]:
        """Store a request, and return the jobs whose state allows it."""
        asked = []
        for some in batches(ids):
            asked += await self.store.write(writes.ask, some, request)
        for crew in self.crew.lanes.values():
            crew.controller.wake()
        return asked

    async def job(self, job_id: int) -> Job:
        [job] = await self.store.read(reads.with_ids, [job_id])
        return job

    async def follow(self, job_id: int) -> AsyncIterator[Event]:
        """A job's history from its beginning, and then as it happens, until the job ends."""
        after = 0
        while True:
            committed = self.store.next_commit()
            for event in await self.store.read(reads.events, job_id, after):
                yield event
                if event.state.is_final:
                    return
                after = event.id
            await wait_for(committed, FOREIGN_CHANGE_SECONDS)


@asynccontextmanager
async def running_engine(
    home: Path,
    site: Site,
    backends: Mapping[str, AnyBackend],
    files: FileAccess,
    can_act_as: Callable[[str], bool],
) -> AsyncIterator[Engine]:
    """An engine at work. Its jobs outlive it, and the next engine in this home adopts them."""
    store = JobStore(home)
    try:
        spool = Spool(home, files)
        with Roll(home).enrolled() as name:
            lanes = {
                each: Lane(reads.Lease(name, each), backend, site, store, spool)
                for each, backend in backends.items()
            }
            crew = Crew(name, home, store, lanes, can_act_as)
            async with crew.at_work():
                yield Engine(name, store, spool, crew)
    finally:
        await store.close()
