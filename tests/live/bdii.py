"""A private resource BDII: Debian's slapd and bdii-update, which updates every second."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.harness import SERVICES, free_ports, public_directory, require
from tests.waiting import eventually

PROGRAMS = ("/usr/sbin/bdii-update", "/usr/sbin/slapd", "/usr/bin/ldapsearch")


class BDII:
    def __init__(self, root):
        self.root = root
        self.port = free_ports()
        self.url = f"ldap://127.0.0.1:{self.port}"

    def control(self, action):
        command = [SERVICES / "bdii-up", action, self.root, str(self.port)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def install(self, kind, *arguments):
        """Have `gridce ARGUMENTS` run as a `provider` or a `plugin`, with this environment."""
        variables = [f"{name}={value}" for name, value in os.environ.items() if _is_ours(name)]
        command = ["env", *variables, sys.executable, "-I", "-m", "gridce", *map(str, arguments)]
        self.put(f"{kind}/gridce", f"#!/bin/sh\nexec {shlex.join(command)}\n")

    def put(self, name, text):
        draft = self.root / "draft"
        draft.write_text(text)
        draft.chmod(0o755)
        draft.replace(self.root / name)

    def await_update(self):
        """Wait for an update that began after this call."""
        begun = self._logged("Starting Update\n")
        eventually(lambda: self._logged("Sleeping for") > begun)

    def search(self):
        """As ldapsearch prints all that is published."""
        command = ["ldapsearch", "-LLL", "-x", "-H", self.url, "-b"]
        return "".join(
            subprocess.check_output([*command, base], text=True) for base in ("o=grid", "o=glue")
        )

    def _logged(self, words):
        return (self.root / "bdii-update.log").read_text(errors="replace").count(words)


def _is_ours(name):
    return name.startswith(("SGE_", "SLURM_", "CONDOR_")) or name == "PATH"


@pytest.fixture
def bdii():
    installed = all(Path(program).exists() for program in PROGRAMS)
    require(installed, "a BDII (bdii, glue-schema, slapd, ldap-utils)")
    with public_directory() as directory:
        server = BDII(directory)
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop")
