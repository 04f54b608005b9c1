"""The product as it is installed, away from this checkout."""

import pkgutil
import shutil
import subprocess
import sys
import zipfile
from configparser import ConfigParser
from importlib import import_module
from pathlib import Path

import click
import pytest

from gridce import cli
from gridce.cli.main import COMMANDS, main

CHECKOUT = Path(__file__).parents[1]
HEAVY = {"aiohttp", "alembic", "cryptography", "jinja2", "lxml", "pydantic", "sqlalchemy", "yaml"}


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the product's files alone."""
    setup = ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    copy = tmp_path_factory.mktemp("source")
    for package in {name.split(".")[0] for name in setup["options"]["packages"].split()}:
        shutil.copytree(CHECKOUT / package, copy / package, ignore=lambda *_: ["__pycache__"])
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", directory, source)
    return next(directory.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_packages(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert packed == {name for name in run("git", "ls-files", cwd=source).split() if "/" in name}


def test_a_job_runs_after_installing_from_the_wheel_and_from_git(source, wheel, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, gridce = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/gridce"
    for number, origin in enumerate((wheel, f"git+{source.as_uri()}")):
        run(pip, "uninstall", "--yes", "gridce")
        run(pip, "install", "--no-compile", origin)
        home = ("--home", f"home{number}", "--lrms", "fork")

        output = run(gridce, "run", *home, CHECKOUT / "examples/hello.rsl", cwd=tmp_path)

        assert output.startswith("Hello from ")
        run(gridce, "account", "ingest", *home, cwd=tmp_path)


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-I", "-X", "importtime", "-m", "gridce", "--help"],
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "account" in done.stdout
    assert "click" in loaded
    assert not loaded & HEAVY


def test_every_command_module_is_on_the_command_line():
    modules = {module.name for module in pkgutil.iter_modules(cli.__path__)}
    with_commands = {
        name
        for name in modules
        if isinstance(getattr(import_module(f"gridce.cli.{name}"), name, None), click.Command)
    }

    assert with_commands - {"main"} <= set(COMMANDS)
    assert all(main.get_command(None, name) for name in COMMANDS)
