"""Every command that the manual shows, or that a message recommends, fits the command line."""

import re
import shlex
from itertools import groupby
from pathlib import PurePath

import click
import pytest

from gridce.cli.main import main
from tests.docs.pages import PAGES, ROOT, prose, shell_blocks

PROGRAMS = ("gridce", "yaim", "make")
TARGETS = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
SOURCES = [file for each in ROOT.glob("*/__init__.py") for file in each.parent.rglob("*.py")]
# A message that only begins as a command does.
NO_COMMAND = "gridce does not answer behind this gatekeeper"


def commands_in(script):
    for line in script.replace("\\\n", "").replace('"$(', "$(").replace(')"', ")").splitlines():
        if not re.search("|".join(PROGRAMS), line):
            continue
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for _, run in groupby(words, lambda word: word == "until" or word[:1] in "();<>|&"):
            program, *arguments = run
            if PurePath(program).name in PROGRAMS:
                yield [PurePath(program).name, *arguments]


def mentions_in(text):
    spans = (" ".join(span.split()) for span in re.findall("`([^`]*)`", text))
    ours = (span for span in spans if span.partition(" ")[0] in PROGRAMS and span != NO_COMMAND)
    return [span.split() for span in ours]


def check(words, *, whole):
    """Raise unless it parses. A mention need not be whole, and may have names for its values."""
    program, *arguments = words
    if program == "make":
        if unknown := [word for word in arguments if "=" not in word and word not in TARGETS]:
            raise click.UsageError(f"no such target: {unknown}")
        return
    command, arguments = main, words if program == "yaim" else arguments
    while isinstance(command, click.Group) and arguments and arguments[0][0] != "-":
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    context = click.Context(command, help_option_names=["-h", "--help"])
    lacking = [] if whole else ["VALUE"]
    values, extra, _ = command.make_parser(context).parse_args([*arguments, *lacking])
    if not whole:
        return
    if extra:
        raise click.UsageError(f"too many arguments: {extra}")
    for parameter in command.params:
        value = values.get(parameter.name)
        if parameter.required and not isinstance(value, str | tuple):
            raise click.MissingParameter(param=parameter)
        if isinstance(value, str) and isinstance(parameter.type, click.Choice):
            parameter.type.convert(value, parameter, context)


def faults(commands, *, whole):
    for words in commands:
        try:
            check(words, whole=whole)
        except click.UsageError as error:
            yield f"{shlex.join(words)}: {error.format_message()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_commands_and_files_that_exist(page):
    script = "".join(shell_blocks(page))
    files = re.findall(r"(?<![\w/])(?:\./)?((?:examples|packaging|tests)/[\w./-]+)", script)

    assert list(faults(commands_in(script), whole=True)) == []
    assert list(faults(mentions_in(prose(page)), whole=False)) == []
    assert [name for name in files if not (ROOT / name).exists()] == []


def test_messages_recommend_commands_that_exist():
    texts = (file.read_text() for file in SOURCES if not file.is_relative_to(ROOT / "tests"))
    found = [span.split() for text in texts for span in re.findall("`(gridce [a-z -]+)`", text)]

    assert ["gridce", "account", "ingest"] in found
    assert list(faults(found, whole=False)) == []


@pytest.mark.parametrize(
    "line",
    [
        "id=$(gridce sumbit job.rsl)",
        'java -cp "$(gridce drmaa build --jar)" Bulk.java',
        "true && gridce account report --by",
        "until gridce info --format xml; do :; done",
        "gridce run  # job.rsl",
        "gridce run a.rsl b.rsl",
        "/opt/gridce/bin/yaim -c --site site-info.def",
        "make tests",
    ],
)
def test_a_wrong_command_is_noticed(line):
    assert len(list(faults(commands_in(line), whole=True))) == 1
