"""A private munged, with a key of its own."""

import os
import shutil
import subprocess

import pytest

from tests.live.harness import public_directory, require
from tests.waiting import eventually


@pytest.fixture(scope="session")
def munge_socket():
    program = shutil.which("munged", path=f"{os.environ['PATH']}:/usr/sbin")
    require(program, "MUNGE (munge)")
    with public_directory() as directory:
        (directory / "key").touch(0o600)
        (directory / "key").write_bytes(os.urandom(128))
        files = [f"--{each}-file={directory / each}" for each in ("key", "pid", "seed")]
        socket = directory / "socket"
        argv = [program, "--foreground", "--force", "--origin=127.0.0.1", f"--socket={socket}"]
        with subprocess.Popen([*argv, *files], stderr=subprocess.DEVNULL) as daemon:
            try:
                eventually(socket.exists)
                yield socket
            finally:
                daemon.terminate()
