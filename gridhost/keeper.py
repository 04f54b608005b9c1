"""The privileged process: the only part of the service that keeps root's rights.

It trusts nothing that the service sends. It has one thread, so that it can borrow an account's
identity, and it forks for whatever may take long.
"""

import json
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from gridhost.access import OwnFiles
from gridhost.accounts import Account, acting_as, become
from gridhost.privileged import receive
from gridhost.process import Streams, run_process
from gridhost.runner import FIXED_ENVIRONMENT
from gridmodel.errors import BadInput, TryLater

# An account can read the environment of its own processes, so it gets little of root's.
_INHERITED = ("PATH", "LANG", "LD_LIBRARY_PATH", "X509_CERT_DIR", "X509_VOMS_DIR", "TMPDIR")
_INHERITED_PREFIXES = ("SGE_", "PBS_", "LSF_", "LSB_", "SLURM_", "CONDOR_", "_CONDOR_", "COBALT_")


class Rules(Protocol):
    """What root's own configuration allows."""

    def account(self, name: str) -> Account:
        """The account, or BadConfiguration if it may not run jobs."""

    def take_lease(self, pool: str, lease: str) -> str: ...

    def host_credential(self) -> tuple[str, str]: ...


class Keeper:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._operations: dict[str, Callable[..., object]] = {
            "allows": self._allows,
            "open": self._open,
            "make_directory": self._make_directory,
            "take_lease": rules.take_lease,
            "host_credential": rules.host_credential,
        }

    def serve(self, line: socket.socket) -> None:
        """Answer until the service has gone. Signals are for the service, which still needs us."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while descriptors := socket.recv_fds(line, 1, 4)[1]:
            with ExitStack() as stack:
                connection = stack.enter_context(socket.socket(fileno=descriptors[0]))
                files = [stack.enter_context(os.fdopen(each, "rb")) for each in descriptors[1:]]
                if request := receive(connection)[0]:
                    operation, arguments = json.loads(request)
                    if operation == "run":
                        self._run_aside(line, connection, files, arguments)
                    else:
                        _answer(connection, self._operations[operation], **arguments)

    def _run_aside(
        self,
        line: socket.socket,
        connection: socket.socket,
        files: Sequence[BinaryIO],
        arguments: dict[str, Any],
    ) -> None:
        name = arguments.pop("account")
        try:
            account = self._rules.account(name)
            if os.fork():
                return
        except (BadInput, OSError) as error:
            _refuse(connection, error)
            return
        try:
            line.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _answer(connection, _run, account, Streams(*files), **arguments)
        finally:
            os._exit(0)

    def _allows(self, account: str) -> bool:
        with suppress(BadInput):
            return bool(self._rules.account(account))
        return False

    def _open(self, account: str, path: str, flags: int, mode: int) -> BinaryIO:
        with acting_as(self._rules.account(account)):
            return OwnFiles().open(account, Path(path), flags, mode)

    def _make_directory(self, account: str, path: str) -> None:
        with acting_as(self._rules.account(account)):
            OwnFiles().make_directory(account, Path(path))


def _run(
    account: Account, streams: Streams, argv: list[str], environment: dict[str, str], timeout: float
) -> int:
    become(account)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith(_INHERITED_PREFIXES)
    }
    own = {"HOME": str(account.home), "USER": account.name, "LOGNAME": account.name}
    return run_process(argv, inherited | own | environment | FIXED_ENVIRONMENT, streams, timeout)


def _answer(
    connection: socket.socket, operation: Callable[..., object], *args: object, **kwargs: object
) -> None:
    try:
        result: Any = operation(*args, **kwargs)
    except (OSError, ValueError, BadInput, TryLater) as error:
        _refuse(connection, error)
        return
    with suppress(OSError):  # the asker has gone
        if hasattr(result, "fileno"):
            with result:
                socket.send_fds(connection, [b"[null, null]"], [result.fileno()])
        else:
            connection.sendall(json.dumps([None, result]).encode())


def _refuse(connection: socket.socket, error: Exception) -> None:
    answer: tuple[str, object]
    if isinstance(error, TimeoutError | TryLater):
        answer = type(error).__name__, str(error)
    elif isinstance(error, OSError):
        answer = "OSError", (error.errno, error.strerror, error.filename and str(error.filename))
    else:
        answer = "BadConfiguration", str(error)
    with suppress(OSError):
        connection.sendall(json.dumps(answer).encode())
