"""All the chores of one running engine, and who wakes whom."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from jobmanager.engine.chore import Chore
from jobmanager.engine.controller import Controller
from jobmanager.engine.doorman import Doorman
from jobmanager.engine.gridinfo import GridinfoWriter
from jobmanager.engine.lane import Lane
from jobmanager.engine.leases import Adopter, Roll
from jobmanager.engine.submitter import Submitter
from jobmanager.engine.watcher import Watcher
from jobmanager.store.store import JobStore


class LaneCrew:
    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.watcher = Watcher(lane)
        self.doorman = Doorman(lane, on_unclear_end=self.watcher.hurry)
        self.controller = Controller(lane, on_sent=self.watcher.hurry)
        # A request made while its job was being submitted can be sent now.
        self.submitter = Submitter(lane, on_submitted=self.controller.wake)

    @property
    def chores(self) -> list[Chore]:
        return [self.submitter, self.controller, self.doorman, self.watcher]


class Crew:
    def __init__(
        self,
        name: str,
        home: Path,
        store: JobStore,
        lanes: Mapping[str, Lane],
        can_act_as: Callable[[str], bool],
    ) -> None:
        self.lanes = {backend: LaneCrew(lane) for backend, lane in lanes.items()}
        self.gridinfo = GridinfoWriter(home, store)
        self.adopter = Adopter(name, Roll(home), store, lanes, can_act_as, self._wake_all)
        self.chores = [self.adopter, self.gridinfo]
        self.chores += [chore for crew in self.lanes.values() for chore in crew.chores]

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(chore.repeat()) for chore in self.chores]
        try:
            yield
        finally:
            for chore in self.chores:
                chore.stop()
            await asyncio.gather(*tasks)
            await self.gridinfo.attempt()
            for crew in self.lanes.values():
                crew.lane.close()

    def _wake_all(self) -> None:
        for chore in self.chores:
            chore.wake()
