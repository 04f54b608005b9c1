"""Private stand-ins for OpenPBS and Torque, which no package registry offers."""

from contextlib import contextmanager

import pytest

from tests.live.harness import public_directory
from tests.standins.cluster import Cluster, Host, Queue
from tests.standins.pbs import OpenPBSServer
from tests.standins.torque import TorqueServer


@contextmanager
def _in_use(server_type, monkeypatch):
    """The queues workq and short (one hour), on the host wn1 (4 slots). Each test gets its own."""
    queues = {"workq": Queue(), "short": Queue(wall_seconds=3600)}
    with public_directory() as directory, Cluster(directory, queues, {"wn1": Host(4)}) as cluster:
        server = server_type(cluster)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def pbs(monkeypatch):
    with _in_use(OpenPBSServer, monkeypatch) as server:
        yield server


@pytest.fixture
def torque(monkeypatch):
    with _in_use(TorqueServer, monkeypatch) as server:
        yield server
