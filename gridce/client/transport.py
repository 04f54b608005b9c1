"""HTTP exchanges with one CE, on connections that are kept open. No redirect is followed."""

import json
import select
import socket
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import BadStatusLine, HTTPConnection, HTTPException, HTTPResponse, IncompleteRead
from ssl import SSLEOFError
from typing import Any, NamedTuple
from urllib.parse import urlencode

from gridce.client.endpoints import Endpoint
from gridce.client.failures import ConnectionLost, Unreachable, refusal
from gridmodel.errors import GridceError, OutcomeUnknown
from gridmodel.text import one_line

CHUNK_BYTES = 2**18
RETRY_PAUSES = (0, 0.2, 0.5, 1, 2, 4, 8)
# Well under the time after which a CE closes an idle connection.
REUSE_SECONDS = 5

_LONGEST_FAILURE = 2**16


class Request(NamedTuple):
    method: str
    path: str
    query: Mapping[str, object] = {}
    headers: Mapping[str, str] = {}
    # It is read again for each try.
    body: bytes | Iterable[bytes] | None = None


class Reply:
    def __init__(self, response: HTTPResponse, line: socket.socket, endpoint: Endpoint) -> None:
        self._response = response
        self._line = line
        self._endpoint = endpoint

    def read(self, timeout: float | None = None) -> bytes:
        """What has come, as soon as anything has. Nothing means the proper end."""
        with _noticing_loss(self._endpoint):
            if timeout and not self._response.isclosed():
                self._line.settimeout(timeout)
            chunk = self._response.read1(CHUNK_BYTES)
            if not chunk and self._response.length:
                raise IncompleteRead(b"")
        return chunk

    def json(self) -> Any:
        content = b"".join(iter(self.read, b""))
        try:
            return json.loads(content) if content else None
        except ValueError:
            raise GridceError(f"{self._endpoint.name} does not answer as a CE does") from None


class Transport:
    """Threads may share it, since each exchange has a connection to itself."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.answers = 0
        self._idle: deque[tuple[HTTPConnection, float]] = deque()
        self._busy: set[socket.socket] = set()
        self._is_closed = False

    def close(self) -> None:
        """Exchanges that other threads are in the middle of fail."""
        self._is_closed = True
        for line in self._busy.copy():
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)  # beneath TLS, which is in use
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()
        self.endpoint.close()

    def ask(self, request: Request, *, if_unknown: str = "") -> Any:
        """The reply's JSON. A request that must not be repeated blindly says what to do instead."""
        repeatable = request.method == "GET" or "Idempotency-Key" in request.headers
        pauses = iter(RETRY_PAUSES if repeatable else ())
        lost: Unreachable | None = None
        while True:
            try:
                with self.exchange(request) as reply:
                    return reply.json()
            except Unreachable as error:
                # A CE that is down from the start is reported at once.
                if not (lost or isinstance(error, ConnectionLost)):
                    raise
                lost = lost or error
            if (pause := next(pauses, None)) is None:
                if request.method == "GET":
                    raise lost
                problem = f"{lost.problem}, so the request may or may not have been carried out"
                raise OutcomeUnknown(problem, remedy=if_unknown)
            time.sleep(pause)

    @contextmanager
    def exchange(self, request: Request) -> Iterator[Reply]:
        """One try."""
        headers = {"Host": self.endpoint.host, **self.endpoint.headers(), **request.headers}
        query = {name: value for name, value in request.query.items() if value is not None}
        parameters = urlencode(query, doseq=True, errors="replace")
        target = f"{self.endpoint.prefix}/api/v1{request.path}{parameters and '?'}{parameters}"
        self._require_open()
        connection, reusable = self._connection(), False
        self._busy.add(line := connection.sock)
        try:
            self._require_open()
            with _noticing_loss(self.endpoint):
                # A CE that refuses a large request says why before it has had all of it.
                with suppress(ConnectionError, SSLEOFError):
                    connection.request(request.method, target, request.body, headers)
                response = connection.getresponse()
            self.answers += 1
            with response:
                if response.status >= 300:
                    raise self._refusal(response)
                yield Reply(response, line, self.endpoint)
                reusable = response.length == 0 and not response.will_close
        finally:
            self._busy.remove(line)
            if reusable and not self._is_closed:
                self._idle.append((connection, time.monotonic()))
            else:
                connection.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise GridceError(f"the client of {self.endpoint.name} has been closed")

    def _connection(self) -> HTTPConnection:
        with suppress(IndexError):
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < REUSE_SECONDS and not _has_hung_up(connection.sock):
                    connection.sock.settimeout(self.timeout)
                    return connection
                connection.close()
        connection = HTTPConnection("localhost")
        connection.auto_open = False  # it would open a connection of its own, without TLS
        try:
            connection.sock = self.endpoint.connect(self.timeout)
        except GridceError:
            self._require_open()  # another thread's close is the truer reason
            raise
        return connection

    def _refusal(self, response: HTTPResponse) -> GridceError:
        with _noticing_loss(self.endpoint):
            content = response.read(_LONGEST_FAILURE)
        try:
            message = str(json.loads(content)["message"])
        except (ValueError, KeyError, TypeError):
            message = f"{self.endpoint.name} answered {response.status} {response.reason}"
            if location := response.getheader("Location"):
                message += f", and its redirect to {location} is not followed"
        return refusal(response.status, message)


def _has_hung_up(line: socket.socket) -> bool:
    poll = select.poll()
    poll.register(line, select.POLLIN)
    return bool(poll.poll(0))


@contextmanager
def _noticing_loss(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException) as error:
        if type(error) is BadStatusLine and not str(error).startswith("H"):
            remedy = "check that this is the CE's HTTPS port, and not GRAM's"
            raise GridceError(f"{endpoint.name} does not speak HTTP", remedy=remedy) from None
        why = "cut short" if isinstance(error, IncompleteRead) else str(error)
        raise endpoint.diagnose(error) or ConnectionLost(
            f"the connection to {endpoint.name} was lost ({one_line(why.encode(), 100)})"
        ) from None
