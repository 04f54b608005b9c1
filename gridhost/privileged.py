"""The service's end of the line to its privileged process."""

import errno
import json
import os
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from gridhost.access import REMOVE_TREE, as_file
from gridhost.process import Streams
from gridhost.runner import Command, LocalRunner
from gridmodel.errors import BadConfiguration, OutcomeUnknown, TryLater

REMOVAL_SECONDS = 3600
_ERRORS = {kind.__name__: kind for kind in (TimeoutError, TryLater, BadConfiguration)}


class Line:
    """Each request gets a socket of its own, sent down the line, so threads never wait in turn."""

    def __init__(self, line: socket.socket) -> None:
        self.socket = line

    def ask(self, operation: str, files: Sequence[int] = (), **arguments: object) -> Any:
        """The operation's result. That of `open` is a file descriptor."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    socket.send_fds(self.socket, [b"?"], [theirs.fileno(), *files])
                ours.sendall(json.dumps([operation, arguments]).encode())
                ours.shutdown(socket.SHUT_WR)
            except OSError:
                raise TryLater("the privileged process has gone") from None
            answer, descriptors = receive(ours)
        if not answer:
            raise OutcomeUnknown("the privileged process did not answer")
        error, result = json.loads(answer)
        if error == "OSError":
            raise OSError(*result)
        if error:
            raise _ERRORS[error](result)
        return descriptors[0] if descriptors else result


class PrivilegedRunner(LocalRunner):
    """Runs a job's commands as its account, and all others as the service."""

    def __init__(self, line: Line) -> None:
        super().__init__()
        self._line = line

    def can_act_as(self, account: str) -> bool:
        return bool(self._line.ask("allows", account=account))

    def execute(self, command: Command, streams: Streams) -> int:
        if command.account is None:
            return super().execute(command, streams)
        status: int = self._line.ask(
            "run",
            [stream.fileno() for stream in streams],
            account=command.account,
            argv=list(command.argv),
            environment=dict(command.environment),
            timeout=command.timeout,
        )
        return status


class PrivilegedFiles:
    """A FileAccess that touches each file with the rights of the account that is named."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._runner = PrivilegedRunner(line)

    def open(self, account: str, path: Path, flags: int, mode: int = 0o600) -> BinaryIO:
        return as_file(self._touch("open", account, path, flags=flags, mode=mode), flags)

    def make_directory(self, account: str, path: Path) -> None:
        self._touch("make_directory", account, path)

    def remove(self, account: str, path: Path) -> None:
        command = Command([*REMOVE_TREE, str(path)], account=account, timeout=REMOVAL_SECONDS)
        reply = self._runner.run(command)
        if reply.status:
            raise OSError(reply.words)

    def _touch(self, operation: str, account: str, path: Path, **others: int) -> Any:
        try:
            return self._line.ask(operation, (), account=account, path=str(path), **others)
        except BadConfiguration as error:
            raise PermissionError(errno.EACCES, str(error), str(path)) from None


def receive(connection: socket.socket) -> tuple[bytes, list[int]]:
    """All that the other end sends until it stops, and any file descriptor that comes with it."""
    try:
        start, descriptors, _, _ = socket.recv_fds(connection, 4096, 1)
        rest = b"".join(iter(lambda: connection.recv(2**16), b""))
    except OSError:
        return b"", []
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return start + rest, descriptors
