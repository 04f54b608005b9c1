"""What the private Slurm cluster and HTCondor pool have in common."""

import os
import signal
import subprocess
from contextlib import contextmanager

from tests.live.harness import SERVICES, free_ports, public_directory


class PrivateCluster:
    """A subclass names its `script` in services/, and has an `environment` and `clear()`."""

    def __init__(self, root):
        self.root = root
        self.port = free_ports(10)
        # Variables for the script alone.
        self.settings = {}

    @classmethod
    @contextmanager
    def started(cls, *arguments, **options):
        with public_directory() as directory:
            cluster = cls(directory, *arguments, **options)
            cluster.service("start")
            try:
                yield cluster
            finally:
                cluster.service("stop")

    def service(self, verb):
        settings = map("=".join, self.settings.items())
        self.run("env", *settings, SERVICES / self.script, verb, self.root, str(self.port))

    def lent(self, monkeypatch):
        """For a fixture: point this process's environment at it, and leave it with no jobs."""
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        yield self
        self.clear()

    def run(self, *argv, check=True, stdin=""):
        environment = os.environ | self.environment
        done = subprocess.run(argv, env=environment, input=stdin, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
