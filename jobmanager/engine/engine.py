"""A running engine: its chores, and who wakes whom."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from gridhost.access import FileAccess
from gridmodel.errors import TryLater
from gridmodel.site import Site
from gridmodel.states import JobState
from jobmanager.engine.chore import Chore
from jobmanager.engine.controller import Controller
from jobmanager.engine.deadlines import Deadlines
from jobmanager.engine.dependencies import Dependencies
from jobmanager.engine.doorman import Doorman
from jobmanager.engine.gridinfo import GridinfoWriter
from jobmanager.engine.lane import Lane
from jobmanager.engine.leases import Adopter, Roll
from jobmanager.engine.purger import Purger
from jobmanager.engine.stager import Stager
from jobmanager.engine.submitter import Submitter
from jobmanager.engine.watcher import Watcher
from jobmanager.sandbox.spool import Spool
from jobmanager.store.job import Job
from jobmanager.store.reads import Lease
from jobmanager.store.store import JobStore
from lrms.backend import AnyBackend


class LaneCrew:
    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.watcher = Watcher(lane)
        self.doorman = Doorman(lane, on_unclear_end=self.watcher.hurry)
        self.controller = Controller(lane, on_sent=self.watcher.hurry)
        self.submitter = Submitter(lane, on_submitted=self._follow_up)
        self.stager = Stager(lane, on_staged_in=self.submitter.wake)
        lane.on_staging = self.stager.wake

    @property
    def chores(self) -> list[Chore]:
        return [self.submitter, self.controller, self.doorman, self.watcher, self.stager]

    def attend_to(self, job: Job) -> None:
        """Wake the chore that takes this job further."""
        if job.state is JobState.ACCEPTED:
            self.submitter.wake()
        else:
            self.stager.nudge(job.id)

    def _follow_up(self) -> None:
        self.doorman.hurry()
        # A request made while its job was being submitted can be sent now.
        self.controller.wake()


class Engine:
    """Sees stored jobs through. Doors reach it through the Desk."""

    def __init__(
        self,
        name: str,
        home: Path,
        site: Site,
        store: JobStore,
        spool: Spool,
        can_act_as: Callable[[str], bool],
    ) -> None:
        self.name = name
        self.site = site
        self.store = store
        self.spool = spool
        self.crews: dict[str, LaneCrew] = {}
        self.gridinfo = GridinfoWriter(home, store)
        self.adopter = Adopter(name, Roll(home), store, self.crews, can_act_as, self._wake_crews)
        self.purger = Purger(lambda: self.site, store, spool, can_act_as)
        self._tasks: dict[Chore, asyncio.Task[None]] = {}

    @property
    def chores(self) -> list[Chore]:
        return list(self._tasks)

    def crew_of(self, job: Job) -> LaneCrew:
        if job.backend not in self.crews:
            raise TryLater(f"the back end {job.backend} of job {job.id} is not configured")
        return self.crews[job.backend]

    def configure(self, site: Site, backends: Mapping[str, AnyBackend]) -> None:
        """Work by these settings from now on. A back end that is left out finishes its jobs."""
        self.site = site
        for name, backend in backends.items():
            if name not in self.crews:
                lane = Lane(Lease(self.name, name), backend, site, self.store, self.spool)
                self.crews[name] = LaneCrew(lane)
                if self._tasks:
                    self._start(*self.crews[name].chores)
            self.crews[name].lane.use(backend)
        for crew in self.crews.values():
            crew.lane.site = site
        self.purger.wake()

    async def start(self) -> None:
        # First, so that even a short-lived engine takes one step for each job that it adopts.
        await self.adopter.attempt()
        for crew in self.crews.values():
            self._start(*crew.chores)
        dependencies = Dependencies(self.store, on_freed=self._wake_submitters)
        deadlines = Deadlines(self.store, on_cancel=self._wake_crews)
        self._start(self.adopter, self.gridinfo, dependencies, deadlines, self.purger)

    async def stop(self) -> None:
        for chore in self._tasks:
            chore.stop()
        await asyncio.gather(*self._tasks.values())
        await self.gridinfo.attempt()
        for crew in self.crews.values():
            await crew.stager.aclose()
            crew.lane.close()

    def _start(self, *chores: Chore) -> None:
        self._tasks |= {chore: asyncio.create_task(chore.repeat()) for chore in chores}

    def _wake_crews(self) -> None:
        for crew in self.crews.values():
            crew.submitter.search_now()
            crew.controller.wake()
            crew.watcher.hurry()
            crew.stager.wake()

    def _wake_submitters(self) -> None:
        for crew in self.crews.values():
            crew.submitter.wake()
            crew.stager.wake()


@asynccontextmanager
async def running_engine(
    home: Path,
    site: Site,
    backends: Mapping[str, AnyBackend],
    files: FileAccess,
    can_act_as: Callable[[str], bool],
) -> AsyncIterator[Engine]:
    """An engine at work. Its jobs outlive it, and the next engine in this home adopts them."""
    async with aclosing(JobStore(home)) as store:
        with Roll(home).enrolled() as name:
            engine = Engine(name, home, site, store, Spool(home, files), can_act_as)
            engine.configure(site, backends)
            await engine.start()
            try:
                yield engine
            finally:
                await engine.stop()
