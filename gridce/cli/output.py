"""`gridce output`."""

import codecs
import re
import sys
from collections.abc import Iterable
from typing import TextIO

import click

from gridce.cli.connection import JOB_ID, pass_client
from gridce.client import BadInput, Client

_DRIVES_A_TERMINAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@click.command()
@click.argument("job_id", metavar="ID", type=JOB_ID)
@click.argument("name", metavar="[FILE]", required=False)
@click.option("--stderr", is_flag=True, help="Its standard error instead.")
@click.option("-f", "--follow", is_flag=True, help="Go on until the job ends.")
@pass_client
def output(client: Client, job_id: int, name: str | None, stderr: bool, follow: bool) -> None:
    """Print a job's standard output, or FILE from the directory of a job with input files."""
    if name is None:
        copy(client.output(job_id, "stderr" if stderr else "stdout", follow=follow), sys.stdout)
    elif stderr or follow:
        raise click.UsageError("--stderr and --follow do not go with a FILE")
    else:
        copy(client.file(job_id, name), sys.stdout)


def copy(chunks: Iterable[bytes], target: TextIO | None) -> None:
    """Byte for byte, except that a terminal is shown control characters and does not obey them."""
    if target is None:
        raise BadInput("standard output or error is closed", remedy="send it to /dev/null instead")
    if target.isatty():
        texts = codecs.iterdecode(chunks, "utf-8", "backslashreplace")
        chunks = (_DRIVES_A_TERMINAL.sub(_escaped, text).encode() for text in texts)
    # A file of its own, so that a thread still copying at the exit holds no lock of sys.stderr.
    with open(target.fileno(), "wb", closefd=False) as file:
        for chunk in chunks:
            file.write(chunk)
            file.flush()


def _escaped(character: re.Match[str]) -> str:
    return f"\\x{ord(character[0]):02x}"
