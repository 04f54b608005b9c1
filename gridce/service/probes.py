"""One probe for each fault that the service can tell apart."""

import asyncio
import os
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar, NamedTuple

from sqlalchemy import Connection, func, select

from gridce.service.reloader import Reloader
from gridhost.clock import CLOCK
from gridhost.line import Line
from gridmodel.causes import Cause
from gridmodel.errors import GridceError
from gridmodel.states import JobState
from gridmodel.times import iso_time
from jobmanager.engine.engine import Engine
from jobmanager.store.store import JobStore
from jobmanager.store.tables import history, jobs

ANSWER_SECONDS = 5
LEAST_FREE_BYTES = 4 * 2**20
LEAST_FREE_FILES = 100
# How long a worker stays suspect if it is given no other job.
SUSPECT_SECONDS = 3600
# Long enough for a scrape to see a fault that was mended at once.
NOTICE_SECONDS = 60


class Finding(NamedTuple):
    # For anybody, so it names no person, file or host.
    summary: str
    # For the log.
    detail: str
    # Whether new jobs had better go elsewhere. Otherwise it is only a warning.
    grave: bool = True


class Probe(ABC):
    fault: ClassVar[str]

    @abstractmethod
    async def look(self) -> Finding | None:
        """What is wrong now, if anything."""


class _Question:
    """Asks something that may hang, and never again while it does."""

    def __init__(self, ask: Callable[[], Awaitable[object]]) -> None:
        self._ask = ask
        self._asking: asyncio.Task[None] | None = None
        self._failure: str | None = None

    async def failure(self) -> str | None:
        if not self._asking or self._asking.done():
            self._asking = asyncio.create_task(self._try())
        if (await asyncio.wait([self._asking], timeout=ANSWER_SECONDS))[0]:
            self._asking.result()
            return self._failure
        return self._failure or f"no answer within {ANSWER_SECONDS} s"

    async def _try(self) -> None:
        try:
            await self._ask()
        except (GridceError, OSError) as error:
            self._failure = str(error)
        else:
            self._failure = None


class Disk(Probe):
    fault = "disk"

    def __init__(self, home: Path) -> None:
        self._places = (home, Path(tempfile.gettempdir()))
        self._room = _Question(lambda: asyncio.to_thread(self._require_room))

    async def look(self) -> Finding | None:
        failure = await self._room.failure()
        return Finding("a disk is full or cannot be written", failure) if failure else None

    def _require_room(self) -> None:
        for place in self._places:
            disk = os.statvfs(place)
            if disk.f_flag & os.ST_RDONLY:
                raise OSError(f"{place} is read-only")
            # A file system that has no fixed number gives 0 for it.
            if disk.f_blocks and disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES:
                raise OSError(f"{place} has less than {LEAST_FREE_BYTES >> 20} MiB free")
            if disk.f_files and disk.f_favail < LEAST_FREE_FILES:
                raise OSError(f"{place} has room for fewer than {LEAST_FREE_FILES} more files")


class Store(Probe):
    fault = "store"

    def __init__(self, store: JobStore) -> None:
        self._write = _Question(lambda: store.write(_newest_event))

    async def look(self) -> Finding | None:
        failure = await self._write.failure()
        return Finding("the job store is locked or out of reach", failure) if failure else None


class PrivilegedProcess(Probe):
    fault = "privileged-process"

    def __init__(self, line: Line, on_gone_for_good: Callable[[], None]) -> None:
        self._answer = _Question(lambda: asyncio.to_thread(line.ask, "allows", account="root"))
        self._on_gone_for_good = on_gone_for_good
        self._death = ""
        self._notice_until = 0.0
        asyncio.get_running_loop().add_reader(line.socket, self._hear_guardian, line.socket)

    async def look(self) -> Finding | None:
        if failure := await self._answer.failure():
            return Finding("the privileged process does not answer", failure)
        if time.monotonic() < self._notice_until:
            return Finding("the privileged process was started again", self._death, grave=False)
        return None

    def _hear_guardian(self, line: socket.socket) -> None:
        try:
            status = int(line.recv(16))
        except (OSError, ValueError):
            asyncio.get_running_loop().remove_reader(line)
            self._on_gone_for_good()
            return
        self._death = f"it died of signal {-status}" if status < 0 else f"it exited with {status}"
        self._notice_until = time.monotonic() + NOTICE_SECONDS


class BatchSystem(Probe):
    fault = "batch-system"

    def __init__(self, engine: Engine, others_to_blame: Callable[[], bool]) -> None:
        self._engine = engine
        self._others_to_blame = others_to_blame

    async def look(self) -> Finding | None:
        troubles = {
            name: chore.trouble
            for name, crew in self._engine.crews.items()
            for chore in (crew.controller, crew.submitter, crew.watcher)
            if chore.trouble and chore.failures > 1
        }
        if not troubles or self._others_to_blame():
            return None
        summary = f"the batch system of {', '.join(troubles)} does not answer"
        own = (not self._engine.crews[name].lane.backend.passes_jobs_on for name in troubles)
        return Finding(summary, "; ".join(troubles.values()), grave=any(own))


class UnreadableRows(Probe):
    """Only a warning, since the other jobs go on."""

    fault = "unreadable-rows"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def look(self) -> Finding | None:
        crews = self._engine.crews.items()
        rows = {name: crew.watcher.bad_rows for name, crew in crews if crew.watcher.bad_rows}
        if not rows:
            return None
        summary = f"the batch system of {', '.join(rows)} lists jobs that cannot be read"
        return Finding(summary, "; ".join(map(str, rows.values())), grave=False)


class Workers(Probe):
    """Only a warning, since any job can kill its own wrapper."""

    fault = "worker"

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._seen: int | None = None
        # By host, when it last lost a job, unless it has finished one since.
        self._suspects: dict[str, float] = {}
        self._news = _Question(self._read_news)

    async def look(self) -> Finding | None:
        await self._news.failure()  # which is the store's, and has its own probe
        since = time.monotonic() - SUSPECT_SECONDS
        self._suspects = {host: when for host, when in self._suspects.items() if when > since}
        if not self._suspects:
            return None
        return Finding("a worker lost a job", ", ".join(sorted(self._suspects)), grave=False)

    async def _read_news(self) -> None:
        self._seen, endings = await self._store.read(_endings_after, self._seen)
        for host, cause in endings:
            if cause == Cause.LOST:
                self._suspects[host] = time.monotonic()
            elif cause is None:
                self._suspects.pop(host, None)


class ClockStep(Probe):
    """Only a warning, since the step may have put the clock right."""

    fault = "clock"

    async def look(self) -> Finding | None:
        if not (step := CLOCK.step()):
            return None
        detail = f"by {step:+.0f} s; deadlines and purging wait until it is back or has settled"
        return Finding("the clock has jumped", detail, grave=False)


class HostCertificate(Probe):
    fault = "host-certificate"

    def __init__(self, reloader: Reloader) -> None:
        self._reloader = reloader

    async def look(self) -> Finding | None:
        credential = self._reloader.credential
        if not credential or credential.expires >= time.time():
            return None
        end = iso_time(credential.expires)
        detail = f"it ended at {end}; replace the file, and it is taken up without a restart"
        return Finding("the host certificate has expired", detail)


def _newest_event(connection: Connection) -> int:
    return connection.scalar(select(func.max(history.c.id))) or 0


def _endings_after(
    connection: Connection, seen: int | None
) -> tuple[int, list[tuple[str, str | None]]]:
    """The newest event, and the host and cause of each job that ran and has ended since."""
    newest = _newest_event(connection)
    query = select(jobs.c.host, jobs.c.cause).join_from(history, jobs).order_by(history.c.id)
    query = query.where(
        history.c.id.between((newest if seen is None else seen) + 1, newest),
        history.c.state.in_((JobState.DONE, JobState.FAILED)),
        jobs.c.host.is_not(None),
    )
    return newest, [(row.host, row.cause) for row in connection.execute(query)]
