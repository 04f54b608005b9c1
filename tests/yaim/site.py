"""A copy of the example site, and yaim run on it."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from yaim.problems import Problems
from yaim.reading.sitefiles import SiteFiles

EXAMPLE = Path(__file__).parents[1] / "samples/yaim/example-site"


class Site:
    def __init__(self, parent, root, host="ce01.example.org", source=EXAMPLE):
        self.directory = shutil.copytree(source, parent / "site")
        self.info = self.directory / "site-info.def"
        self.root, self.host = root, host

    def add(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text + "\n")

    def set(self, file="site-info.def", **variables):
        for name, value in variables.items():
            self.add(file, f"{name}={shlex.quote(str(value))}")

    def files(self, *node_types):
        return SiteFiles(self.info, node_types, self.host)

    def variables(self, *node_types):
        problems = Problems()
        values = self.files(*node_types).read(problems).values
        problems.stop_if_any()
        return {name: value.text for name, value in values.items()}

    def yaim(self, *arguments, status=0):
        argv = [sys.executable, "-I", "-m", "gridce", "yaim", "-s", self.info, "--host", self.host]
        argv += ["--root", self.root] if self.root else []
        done = subprocess.run([*argv, *arguments], capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def read(self, path):
        return (self.root / path).read_text()

    def respell(self, old, new):
        for path in filter(Path.is_file, self.directory.rglob("*")):
            path.write_text(path.read_text().replace(old, new))
