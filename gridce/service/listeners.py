"""Accepting connections, up to a limit that counts those still in their TLS handshake."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Callable
from pathlib import Path

from gridce.homes import socket_address
from gridce.service.handshake import begin_conversation
from gridmodel.errors import BadConfiguration
from gridmodel.site.service import ServiceSettings

_BACKLOG = 1024

log = logging.getLogger(__name__)


def network_socket(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server(
            (address, port), family=family, backlog=_BACKLOG, dualstack_ipv6=address == "::"
        )
    except OSError as error:
        raise BadConfiguration(
            f"cannot listen on {address} port {port}: {os.strerror(error.errno or 0)}",
            remedy="stop what uses it, or change service.listen or service.port",
        ) from None


def local_socket(path: Path) -> socket.socket:
    """Open to every account, since the kernel tells who each caller is."""
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(path.parent) as address:
        listener.bind(address)
    path.chmod(0o666)
    listener.listen(_BACKLOG)
    return listener


class Acceptor:
    def __init__(
        self,
        listener: socket.socket,
        protocol: Callable[[], asyncio.BaseProtocol],
        settings: Callable[[], ServiceSettings],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._listener = listener
        self._protocol = protocol
        self._settings = settings
        self._tls = tls
        self._connections: set[socket.socket] = set()
        self._refusing = False

    async def accept_for_ever(self) -> None:
        loop = asyncio.get_running_loop()
        self._listener.setblocking(False)
        with self._listener:
            async with asyncio.TaskGroup() as handshakes:
                while True:
                    try:
                        connection, _ = await loop.sock_accept(self._listener)
                    except OSError as error:
                        log.error("cannot accept a connection: %s", error.strerror)
                        await asyncio.sleep(1)
                        continue
                    if self._has_room():
                        self._connections.add(connection)
                        begun = begin_conversation(connection, self._protocol, self._tls)
                        handshakes.create_task(begun)
                    else:
                        connection.close()

    def _has_room(self) -> bool:
        most = self._settings().max_connections
        if len(self._connections) >= most:
            self._connections = {each for each in self._connections if each.fileno() >= 0}
        was_refusing, self._refusing = self._refusing, len(self._connections) >= most
        if self._refusing and not was_refusing:
            log.warning("refusing new connections: service.max_connections is %d", most)
        return not self._refusing
