"""The real `gridce` command, run as a user would run it."""

import json
import os
import subprocess
import sys

import yaml


class Gridce:
    def __init__(self, directory):
        self.directory = directory
        self.home = directory / "home"
        self.environment = {}
        self.home.mkdir()
        self.configure()

    def __call__(self, *arguments, stdin="", status=0):
        """Run to the end and check the exit status, unless that is None."""
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate(stdin)
        assert "Traceback" not in stderr, stderr
        assert status is None or process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-I", "-m", "gridce", *map(str, arguments)],
            cwd=self.directory,
            env=os.environ | {"GRIDCE_HOME": str(self.home)} | self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def configure(self, **settings):
        (self.home / "gridce.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
