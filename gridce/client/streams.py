"""Replies that come a piece at a time, and taking them up again when they break."""

import json
import math
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from gridce.client.failures import ConnectionLost, Unreachable, WaitTimedOut
from gridce.client.records import Event
from gridce.client.transport import Reply, Transport

# An attempt that was answered and lasted this long was sound, even if it had nothing to tell.
SOUND_SECONDS = 10
LONGEST_PAUSE = 5

Item = TypeVar("Item")


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._timeout = math.inf if timeout is None else timeout
        self._end = time.monotonic() + self._timeout

    def allow(self, seconds: float) -> float:
        """As much of that time as is left. Raises when none is."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise WaitTimedOut(f"gave up waiting after {self._timeout:g} s")
        return min(seconds, left)


def resuming(
    attempt: Callable[[], Iterator[Item]], patience: float, deadline: Deadline, transport: Transport
) -> Iterator[Item]:
    """Repeat an attempt, which knows where it left off, until it ends or the CE stays away."""
    pause, last_contact, reached = 0.0, time.monotonic(), transport.answers > 0
    while True:
        began, answers = time.monotonic(), transport.answers
        try:
            for item in attempt():
                yield item
                pause, last_contact = 0.0, time.monotonic()
            return
        except Unreachable as error:
            lost = isinstance(error, ConnectionLost)
            reached = reached or lost
            if lost and transport.answers > answers and time.monotonic() - began > SOUND_SECONDS:
                pause, last_contact = 0.0, time.monotonic()
            elif not reached or time.monotonic() - last_contact >= patience:
                raise
        time.sleep(deadline.allow(pause))
        pause = min(pause * 1.5 + 0.1, LONGEST_PAUSE)


class EventReader:
    """Server-sent events. It remembers the last id, from which a new stream can go on."""

    def __init__(self, after: int | None = None) -> None:
        self.after = after

    def read(self, reply: Reply, silence: float, deadline: Deadline) -> Iterator[Event]:
        unfinished = b""
        while chunk := reply.read(deadline.allow(silence)):
            *blocks, unfinished = (unfinished + chunk).split(b"\n\n")
            for block in blocks:
                fields = dict(line.partition(b": ")[::2] for line in block.splitlines())
                if b"id" in fields:
                    self.after = int(fields[b"id"])
                if b"data" in fields:
                    yield Event.from_json(json.loads(fields[b"data"]))
