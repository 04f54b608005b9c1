"""Extra Unix accounts that exist only inside a mount namespace."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.live.harness import public_directory, require

FIRST_ID = 61000


@contextmanager
def private_accounts(*names):
    """Yield the prefix of commands that see these accounts. The host's own files are untouched."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to make accounts in a mount namespace")
    require(shutil.which("unshare") and shutil.which("nsenter"), "unshare and nsenter (util-linux)")
    with public_directory() as directory:
        passwd, group = Path("/etc/passwd").read_text(), Path("/etc/group").read_text()
        for number, name in enumerate(names, FIRST_ID):
            (directory / name).mkdir(0o700)
            os.chown(directory / name, number, number)
            passwd += f"{name}:x:{number}:{number}::{directory / name}:/bin/sh\n"
            group += f"{name}:x:{number}:\n"
        (directory / "passwd").write_text(passwd)
        (directory / "group").write_text(group)
        script = (
            "mount --bind passwd /etc/passwd && mount --bind group /etc/group && echo && exec cat"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script], cwd=directory, **pipes
        ) as holder:
            require(holder.stdout.readline(), "the right to make a mount namespace")
            yield ("nsenter", f"--target={holder.pid}", "--mount")
