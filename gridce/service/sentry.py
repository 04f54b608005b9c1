"""Looking for faults, and logging each when it starts and when it ends."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from gridce.service import probes
from gridce.service.probes import Finding, Probe
from gridce.service.reloader import Reloader
from gridce.service.strays import Strays
from gridhost.line import Line
from jobmanager.engine.chore import Chore
from jobmanager.engine.engine import Engine

LOOK_SECONDS = 2
# Any of these makes batch commands fail too.
_UNDERLYING = (probes.Disk.fault, probes.Store.fault, probes.PrivilegedProcess.fault)

log = logging.getLogger(__name__)


class Sentry(Chore):
    def __init__(
        self,
        home: Path,
        engine: Engine,
        reloader: Reloader,
        line: Line | None,
        on_root_lost: Callable[[], None],
    ) -> None:
        """`on_root_lost` is called if the privileged process and its guardian have both died."""
        super().__init__("looking for faults", LOOK_SECONDS)
        self._probes: list[Probe] = [
            probes.Disk(home),
            probes.Store(engine.store),
            *([probes.PrivilegedProcess(line, on_root_lost)] if line else []),
            probes.BatchSystem(engine, lambda: any(map(self.findings.get, _UNDERLYING))),
            probes.UnreadableRows(engine),
            probes.Workers(engine.store),
            Strays(engine),
            probes.ClockStep(),
            probes.HostCertificate(reloader),
        ]
        # By fault, what is wrong now, and how often it has begun.
        self.findings: dict[str, Finding | None] = {probe.fault: None for probe in self._probes}
        self.onsets: Counter[str] = Counter()

    async def step(self) -> None:
        await asyncio.gather(*map(self._look, self._probes))

    async def _look(self, probe: Probe) -> None:
        fault, before = probe.fault, self.findings[probe.fault]
        found = self.findings[fault] = await probe.look()
        if found and found != before:
            self.onsets[fault] += not before
            level = logging.ERROR if found.grave else logging.WARNING
            log.log(level, "fault=%s %s: %s", fault, found.summary, found.detail)
        elif before and not found:
            log.warning("fault=%s is over", fault)
