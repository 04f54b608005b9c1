"""The job store as the event loop sees it: reads in threads, and one writer that batches."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Connection

from gridhost.database import Database
from gridmodel.batches import batches
from gridmodel.errors import TryLater
from jobmanager.store import writes
from jobmanager.store.job import Move
from jobmanager.store.tables import SCHEMA

READERS = 4
WRITES_PER_COMMIT = 500
SHORTEST_WAIT = 0.02
# How soon a change that another process made is noticed.
FOREIGN_CHANGE_SECONDS = 1

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class _Write(NamedTuple):
    perform: Callable[[Connection], object]
    result: asyncio.Future[Any]


class JobStore:
    def __init__(self, home: Path) -> None:
        self._database = Database(home / "jobs.db", SCHEMA)
        self._readers = ThreadPoolExecutor(READERS, "store-reader")
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._waiting: list[_Write] = []
        self._draining: asyncio.Task[None] | None = None
        self._committed = asyncio.Event()

    async def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def perform() -> Result:
            with self._database.reading() as connection:
                return query(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, perform)

    async def write(
        self,
        change: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Return once the change is on disk. Changes that wait together share one commit."""
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Write(lambda connection: change(connection, *args, **kwargs), result))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await result

    async def move(self, moves: Sequence[Move]) -> list[Move]:
        """Make the moves, a few hundred to a transaction, and return those that were made."""
        made = [move for some in batches(moves) for move in await self.write(writes.apply, some)]
        for move in made:
            log.info("job=%d %s%s", move.job_id, move.new, move.reason and f": {move.reason}")
        return made

    def next_commit(self) -> asyncio.Event:
        """An event that is set when this process next commits anything."""
        return self._committed

    async def changes(self, longest_wait: float = FOREIGN_CHANGE_SECONDS) -> AsyncIterator[None]:
        """Yield now, and again whenever something may have changed since the last time."""
        while True:
            committed = self.next_commit()
            yield
            # A busy store commits all the time, and its followers must not keep up with that.
            await asyncio.sleep(SHORTEST_WAIT)
            with suppress(TimeoutError):
                async with asyncio.timeout(longest_wait):
                    await committed.wait()

    async def aclose(self) -> None:
        if self._draining:
            await self._draining
        self._readers.shutdown()
        self._writer.shutdown()
        self._database.close()

    async def _drain(self) -> None:
        while self._waiting:
            batch = self._waiting[:WRITES_PER_COMMIT]
            del self._waiting[:WRITES_PER_COMMIT]
            await self._settle(batch)
            self._committed.set()
            self._committed = asyncio.Event()

    async def _settle(self, batch: list[_Write]) -> None:
        loop = asyncio.get_running_loop()
        try:
            results = await loop.run_in_executor(self._writer, self._commit, batch)
        except Exception as error:
            # Unless the database itself is at fault, one change must not fail the others.
            alone = len(batch) == 1 or isinstance(error, TryLater)
            for write in batch:
                if not alone:
                    await self._settle([write])
                elif not write.result.cancelled():
                    write.result.set_exception(error)
            return
        for write, result in zip(batch, results, strict=True):
            with suppress(asyncio.InvalidStateError):  # its caller was cancelled
                write.result.set_result(result)

    def _commit(self, batch: list[_Write]) -> list[object]:
        with self._database.writing() as connection:
            return [write.perform(connection) for write in batch]
