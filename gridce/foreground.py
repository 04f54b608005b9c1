"""One job, seen through to its end by an engine inside the command."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from typing import BinaryIO

from gridmodel.states import Action
from jobmanager.engine.engine import Engine
from jobmanager.engine.output import follow_output
from jobmanager.store.job import Job, Request

_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Foreground:
    """Copies the job's output to ours, and turns an interruption into a cancel."""

    def __init__(self, engine: Engine, tell: Callable[[str], None]) -> None:
        self.interrupted_by: signal.Signals | None = None
        self._engine = engine
        self._tell = tell
        self._interruption = asyncio.Event()
        self._cancel_is_stored = False
        for number in _INTERRUPTIONS:
            # Under nohup, a hang-up stays ignored.
            if number is signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._interrupt, number)

    async def attend(self, job_id: int) -> Job:
        canceller = asyncio.create_task(self._cancel_if_interrupted(job_id))
        try:
            await asyncio.gather(
                self._narrate(job_id),
                self._copy(job_id, "stdout", sys.stdout.buffer),
                self._copy(job_id, "stderr", sys.stderr.buffer),
            )
        finally:
            canceller.cancel()
        return await self._engine.job(job_id)

    def _interrupt(self, number: signal.Signals) -> None:
        if self._cancel_is_stored and number is signal.SIGINT:
            self._tell("not waiting; the next gridce to use this home will finish the cancel")
            # Threads may be inside a hanging batch command, and the store is safe at any moment.
            os._exit(128 + number)
        self.interrupted_by = self.interrupted_by or number
        self._interruption.set()

    async def _cancel_if_interrupted(self, job_id: int) -> None:
        await self._interruption.wait()
        name = self.interrupted_by.name if self.interrupted_by else ""
        await self._engine.ask([job_id], Request(Action.CANCEL, f"`gridce run` received {name}"))
        self._cancel_is_stored = True
        self._tell(f"cancelling job {job_id}; press Ctrl-C again to stop waiting")

    async def _narrate(self, job_id: int) -> None:
        async for event in self._engine.follow(job_id):
            if not event.state.is_final and (event.reason or sys.stderr.isatty()):
                self._tell(f"job {job_id} is {event.state}{event.reason and ': '}{event.reason}")

    async def _copy(self, job_id: int, stream: str, target: BinaryIO) -> None:
        try:
            async for chunk in follow_output(self._engine, job_id, stream):
                await asyncio.to_thread(_write, target, chunk)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), target.fileno())
            self._interrupt(signal.SIGPIPE)


def _write(target: BinaryIO, chunk: bytes) -> None:
    target.write(chunk)
    target.flush()
