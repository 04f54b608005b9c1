"""The door's ports, and the limits that keep one peer from delaying another."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import partial

from gridmodel.errors import GridceError
from gridmodel.site.service import ServiceSettings
from gridmodel.text import printable
from jobmanager.doors.gram.gsi import BROKEN, Channel

Conversation = Callable[[Channel, list[bytes]], Awaitable[None]]

log = logging.getLogger(__name__)


class Listener:
    def __init__(self, settings: Callable[[], ServiceSettings]) -> None:
        self._settings = settings
        self._servers: dict[int, asyncio.Server] = {}
        # Oldest first.
        self._connections: dict[Channel, asyncio.Task[None]] = {}

    async def open(
        self, port: int, context: Callable[[], ssl.SSLContext], converse: Conversation
    ) -> None:
        settings, accept = self._settings(), partial(self._accept, context, converse)
        # As for HTTPS, :: takes IPv4 too.
        address = None if settings.listen == "::" else settings.listen
        try:
            self._servers[port] = await asyncio.start_server(
                accept, address, port, backlog=settings.max_connections
            )
        except socket.gaierror:
            raise
        except OSError as error:
            # asyncio wraps the cause in a sentence of its own.
            raise OSError(error.errno, os.strerror(error.errno or 0)) from None

    def close(self, port: int) -> None:
        self._servers.pop(port).close()

    async def aclose(self) -> None:
        """A request that has been read still gets its answer."""
        for port in list(self._servers):
            self.close(port)
        tasks = list(self._connections.values())
        for channel, task in self._connections.items():
            if channel.awaits_peer:
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _accept(
        self,
        context: Callable[[], ssl.SSLContext],
        converse: Conversation,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        if not self._make_room():
            writer.transport.abort()
            return
        channel = Channel(reader, writer, context(), self._settings().idle_timeout)
        peer = (writer.get_extra_info("peername") or ["an unknown address"])[0]
        task = self._connections[channel] = asyncio.create_task(_attend(channel, peer, converse))
        task.add_done_callback(lambda _: self._connections.pop(channel, None))
        task.add_done_callback(lambda _: writer.transport.abort())

    def _make_room(self) -> bool:
        """At the limit, the oldest peer that keeps us waiting gives way to the new one."""
        if len(self._connections) < self._settings().max_connections:
            return True
        if slowest := next((each for each in self._connections if each.awaits_peer), None):
            self._connections.pop(slowest).cancel()
        return slowest is not None


async def _attend(channel: Channel, peer: str, converse: Conversation) -> None:
    try:
        await converse(channel, await channel.handshake())
        await channel.close()
    except (*BROKEN, GridceError) as error:
        log.info("GRAM connection from %s dropped: %s", peer, printable(str(error)))
    except Exception:
        log.exception("GRAM connection from %s failed", peer)
