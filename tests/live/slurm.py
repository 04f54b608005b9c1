"""A private Slurm cluster."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.live.harness import SERVICES, free_ports, public_directory, require
from tests.waiting import eventually

PROGRAMS = ("slurmctld", "slurmd", "munged", "sbatch")


class SlurmCluster:
    """One node with 8 CPUs, in the partitions short (the default), long, stopped and closed."""

    def __init__(self, root):
        self.root = root
        self.port = free_ports(10)
        self.environment = {"SLURM_CONF": str(root / "slurm.conf")}

    def run(self, *argv, check=True, stdin=""):
        environment = os.environ | self.environment
        done = subprocess.run(argv, env=environment, input=stdin, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def jobs(self):
        return self.run("squeue", "--noheader", "--format=%A").split()

    def clear(self):
        if jobs := self.jobs():
            self.run("scancel", *jobs)
            eventually(lambda: not self.jobs())

    @contextmanager
    def controller_frozen(self):
        pid = int((self.root / "slurmctld.pid").read_text())
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)


@pytest.fixture(scope="session")
def shared_slurm():
    path = f"{os.environ['PATH']}:/usr/sbin"
    installed = all(shutil.which(program, path=path) for program in PROGRAMS)
    require(installed, "Slurm (slurmctld, slurmd, slurm-client, munge)")
    with public_directory() as directory:
        cluster = SlurmCluster(directory)
        cluster.run(SERVICES / "slurm-cluster", "start", directory, str(cluster.port))
        try:
            yield cluster
        finally:
            cluster.run(SERVICES / "slurm-cluster", "stop", directory, str(cluster.port))


@pytest.fixture
def slurm(shared_slurm, monkeypatch):
    """The shared cluster, with no jobs, and with this process's environment pointing at it."""
    for name, value in shared_slurm.environment.items():
        monkeypatch.setenv(name, value)
    yield shared_slurm
    shared_slurm.clear()
