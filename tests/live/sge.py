"""A private Grid Engine cell."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.live.harness import SERVICES, free_ports, public_directory, require
from tests.waiting import eventually

# Debian's /usr/bin/q* are slow shell wrappers around these.
BINARIES = Path("/usr/lib/gridengine")


class Cell:
    """One host with the queue all.q (8 slots) and the parallel environment smp."""

    def __init__(self, root, prefix=()):
        self.root = root
        self.prefix = prefix
        self.port = free_ports(2)
        self.accounting = root / "default/common/accounting"
        self.environment = {
            "SGE_ROOT": str(root),
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": str(self.port),
            "SGE_EXECD_PORT": str(self.port + 1),
            "PATH": f"{BINARIES}:{os.environ['PATH']}",
        }

    def run(self, *argv, check=True, stdin=""):
        environment = os.environ | self.environment
        done = subprocess.run(
            [*self.prefix, *argv], env=environment, input=stdin, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def clear(self):
        self.run("qdel", "-u", "*", check=False)
        eventually(lambda: not self.run("qstat", "-u", "*"))

    @contextmanager
    def qmaster_down(self):
        pid = self._qmaster_pid()
        os.kill(pid, signal.SIGTERM)
        eventually(lambda: not Path(f"/proc/{pid}/cwd").exists())
        try:
            yield
        finally:
            subprocess.run(
                [BINARIES / "sge_qmaster"], env=os.environ | self.environment, check=True
            )
            eventually(
                lambda: "<arch>" in self.run("qstat", "-f", "-xml", check=False), timeout=150
            )

    @contextmanager
    def qmaster_frozen(self):
        pid = self._qmaster_pid()
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def _qmaster_pid(self):
        return int((self.root / "spool/qmaster/qmaster.pid").read_text())


@contextmanager
def private_cell(prefix=()):
    """`prefix` is put before every command, as to enter a namespace."""
    installed = all((BINARIES / name).exists() for name in ("sge_qmaster", "sge_execd", "qsub"))
    require(installed, "Grid Engine (gridengine-master, gridengine-exec, gridengine-client)")
    with public_directory() as directory:
        cell = Cell(directory / "cell", prefix)
        cell.run(SERVICES / "sge-cell", "start", cell.root, str(cell.port))
        try:
            yield cell
        finally:
            cell.run(SERVICES / "sge-cell", "stop", cell.root, str(cell.port))


@pytest.fixture(scope="session")
def shared_cell():
    with private_cell() as cell:
        yield cell


@pytest.fixture
def cell(shared_cell, monkeypatch):
    """The shared cell, with no jobs, and with this process's environment pointing at it."""
    for name, value in shared_cell.environment.items():
        monkeypatch.setenv(name, value)
    yield shared_cell
    shared_cell.clear()
