"""What every private service needs: a port, a directory, and a rule for when it is missing."""

import os
import random
import shutil
import socket
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

SERVICES = Path(__file__).parent / "services"


def require(available, what):
    """Skip the test, by name, if a service cannot run here. In CI, fail instead."""
    if os.environ.get("LIVE") == "0":
        pytest.skip(f"LIVE=0 leaves out {what}")
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def free_ports(count=1):
    """The first of some consecutive unused ports, below the range that clients draw from."""
    for _ in range(100):
        first = random.SystemRandom().randrange(10_000, 30_000)
        with ExitStack() as stack:
            try:
                for port in range(first, first + count):
                    stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            except OSError:
                continue
        return first
    raise RuntimeError(f"found no {count} free ports in a row")


@contextmanager
def public_directory():
    """A temporary directory with a short name, which other accounts can enter."""
    path = Path(tempfile.mkdtemp(prefix="gridce-"))
    path.chmod(0o755)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
