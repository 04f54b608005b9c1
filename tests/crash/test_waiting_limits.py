"""Each time-out, with rlimits: a second under it, a second over, and against an hour's silence."""

import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

import pytest

from accounting.sending.ams import Ams
from accounting.sending.stomp import Stomp
from gridce.broker.pools import SeveralCEs
from gridce.client import Client
from gridce.forwarding.line import PeerClient
from gridhost.runner import Command, LocalRunner
from gridhost.ssh import SshRunner
from gridmodel.site import Site
from gridmodel.site.accounting import Endpoint
from jobmanager.identity.issuerkeys import DiscoveredKeys
from tests.crash.head import new_head
from tests.crash.limits import CPU_SECONDS, MEGABYTES, Limit, each_of
from tests.jobmanager.staging.scene import fork_scene
from yaim.reading.bash import READING_SECONDS, run_bash

# Of each time-out that a site can set.
SECONDS = 4
HOUR = 3600


def timeout(attempt, seconds, words, other=""):
    def a_second_early(*arguments):
        return attempt(*arguments[:-1], arguments[-1] - 1)

    return Limit(a_second_early, seconds, HOUR, words, step=2, other=other, is_long=True)


@pytest.fixture(scope="module")
def head():
    with new_head(gram={"spare_keys": 0}, service={"idle_timeout": SECONDS}) as head:
        head.hooks.append(("hooks", "capped", MEGABYTES, CPU_SECONDS))
        head.ports = {
            "https": urlsplit(head.url).port,
            "gram": int(head.environment["GRAM_CONTACT"].partition(":")[2]),
        }
        yield head.start()


def silent_client(door, said, head, seconds):
    """With `said`, it first shakes hands and sends that."""
    connection = socket.create_connection(("127.0.0.1", head.ports[door]))
    if said is not None:
        connection = head.tls.wrap_socket(connection, server_hostname="localhost")
        connection.sendall(said)
    with connection, suppress(TimeoutError):
        connection.settimeout(seconds)
        with suppress(ConnectionError, ssl.SSLError):
            while (heard := connection.recv(4096)) and not heard.startswith(b"HTTP/1.1 408"):
                pass
        return "given up"
    return ""


@contextmanager
def silent_server(seconds):
    """Its port. It says nothing to each client, and then hangs up."""

    def serve():
        while not done.is_set():
            with listener.accept()[0]:
                done.wait(seconds)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = threading.Event()
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            done.set()


def batch_command(_path, seconds):
    LocalRunner().run(Command(["sleep", str(seconds)], timeout=SECONDS))


def site_files(path, seconds):
    run_bash(path, [f"sleep {seconds}"], READING_SECONDS)


async def transfer(path, seconds):
    quick = {"transfer_timeout": SECONDS, "retry_transfers_for": 0.1}
    with silent_server(seconds) as port:
        async with fork_scene(path.parent, **quick) as scene:
            return (await scene.run(stdin=f"http://127.0.0.1:{port}/input", ending="failed")).reason


def issuer(_path, seconds):
    with silent_server(seconds) as port, mock.patch("urllib.request.getproxies", dict):
        DiscoveredKeys(f"https://127.0.0.1:{port}").find("key", "", 0)


def apel_endpoint(sender, _path, seconds):
    identity = SimpleNamespace(tls=ssl.create_default_context(), sign=bytes)
    with silent_server(seconds) as port:
        where = {"host": "127.0.0.1", "port": port, "token_port": port, "destination": "d"}
        endpoint = Endpoint(protocol=sender.__name__, timeout=SECONDS, **where)
        sender(endpoint, identity).deliver(SimpleNamespace(name="m", body=bytes))


def broker(path, seconds):
    connect = partial(Client, token="none", ca_directory=path.parent, patience=0)
    with silent_server(seconds) as port:
        pool = SeveralCEs([f"https://127.0.0.1:{port}"], connect)
        return "".join(pool.survey()[1].values())


def peer(path, seconds):
    site = Site(host="ce", forwarding={"timeout": SECONDS}, identity={"ca_directory": path.parent})
    with silent_server(seconds) as port, mock.patch("gridce.forwarding.line.load_credential"):
        PeerClient(f"https://127.0.0.1:{port}", site, bytes).queues()


def carrying(settings, _path, seconds):
    command = Command(["sleep", str(seconds)], timeout=SECONDS)
    SshRunner(settings, LocalRunner()).feed(command, lambda _: None)


def client_that_says(door, said, seconds):
    return timeout(partial(silent_client, door, said), seconds, "given up")


PART = b"POST /api/v1/jobs HTTP/1.1\r\nHost: ce\r\nContent-Length: 9\r\n\r\n&"
FOR_CLIENTS = {
    "A client's TLS handshake": client_that_says("https", None, 10),
    "Its silence before a request": client_that_says("https", b"", SECONDS),
    "Its silence within one": client_that_says("https", PART, SECONDS),
    "A GRAM client's handshake": client_that_says("gram", None, SECONDS),
    "Its request": client_that_says("gram", b"0POST ", SECONDS),
}
FOR_OTHERS = {
    "A batch command": timeout(batch_command, SECONDS, f"within {SECONDS} s"),
    "One try at staging a file": timeout(transfer, SECONDS, f"more than {SECONDS} s", "curl"),
    "A token issuer's answer": timeout(issuer, 5, "timed out", "cannot get the keys"),
    "AMS's answer": timeout(partial(apel_endpoint, Ams), SECONDS, "timed out", "cannot reach"),
    "A STOMP broker's": timeout(
        partial(apel_endpoint, Stomp), SECONDS, "timed out", "cannot reach"
    ),
    "A CE's answer to a broker": timeout(broker, 10, "within 10 s", "CE at"),
    "A peer's answer to a forwarder": timeout(peer, SECONDS, "timed out", "CE at"),
    "Reading yaim's site files": timeout(site_files, 20, "within 20 s"),
}
OVER_SSH = {"Carrying a sandbox over SSH": timeout(carrying, SECONDS, f"took over {SECONDS} s")}
LIMITS = FOR_CLIENTS | FOR_OTHERS | OVER_SSH


@each_of(FOR_CLIENTS)
def test_a_wait_for_a_client(head, limit):
    limit.check(partial(limit.attempt, head))

    assert head.http("GET", "/healthz").status == 200


@each_of(FOR_OTHERS)
def test_a_wait_for_a_server_or_program(tmp_path, limit):
    limit.check_in_children(tmp_path)


@each_of(OVER_SSH)
def test_a_wait_over_ssh(tmp_path, ssh_settings, limit):
    limit._replace(attempt=partial(limit.attempt, ssh_settings)).check_in_children(tmp_path)
