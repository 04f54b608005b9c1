"""A private HTCondor pool."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from gridhost.accounts import own_account
from tests.live.harness import SERVICES, free_ports, public_directory, require
from tests.waiting import eventually

BINARIES = Path("/opt/gridce-test-htcondor/bin")


class Pool:
    """One partitionable slot with 8 CPUs. Root's jobs belong to `owner`: see htcondor-pool."""

    def __init__(self, root):
        self.root = root
        self.port = free_ports(10)
        self.owner = "daemon" if os.getuid() == 0 else own_account().name
        self.environment = {
            "CONDOR_CONFIG": str(root / "condor_config"),
            "PATH": f"{root / 'bin'}:{os.environ['PATH']}",
        }

    def run(self, *argv, check=True, stdin=""):
        environment = os.environ | self.environment
        done = subprocess.run(argv, env=environment, input=stdin, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def jobs(self):
        return self.run("condor_q", "-allusers", "-af", "ClusterId").split()

    def clear(self):
        self.run("condor_rm", "-all", check=False)
        eventually(lambda: not self.jobs())

    @contextmanager
    def schedd_frozen(self):
        pid = int(self.run("condor_config_val", "-schedd", "PID"))
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)


@pytest.fixture(scope="session")
def shared_pool():
    require((BINARIES / "condor_master").exists(), "HTCondor (tests/live/packages/htcondor.sh)")
    with public_directory() as directory:
        pool = Pool(directory)
        pool.run(SERVICES / "htcondor-pool", "start", directory, str(pool.port))
        try:
            yield pool
        finally:
            pool.run(SERVICES / "htcondor-pool", "stop", directory, str(pool.port))


@pytest.fixture
def htcondor(shared_pool, monkeypatch):
    """The shared pool, with no jobs, and with this process's environment pointing at it."""
    for name, value in shared_pool.environment.items():
        monkeypatch.setenv(name, value)
    yield shared_pool
    shared_pool.clear()
