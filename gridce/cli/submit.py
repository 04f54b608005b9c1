"""`gridce submit`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TextIO, TypeVar

import click

from gridce.cli.connection import chosen_backend, pass_client
from gridce.cli.jobfile import define_option, job_argument
from gridce.cli.jobtable import print_jobs
from gridce.cli.main import complain
from gridce.cli.options import json_option
from gridce.cli.output import copy
from gridce.cli.status import exit_as, wait_for
from gridce.client import Client, Job, NotFound
from jobmanager.languages.source import JobSource

Result = TypeVar("Result")


@click.command()
@job_argument
@define_option
@click.option(
    "-i",
    "--input",
    "inputs",
    metavar="FILE",
    multiple=True,
    type=click.Path(readable=False, path_type=Path),
    help="Send it to the directory that the job runs in. May be repeated.",
)
@click.option("--backend", metavar="NAME", help="The back end, by its name in the configuration.")
@click.option("--key", help="Submissions with the same key give the same job.")
@click.option("-w", "--wait", is_flag=True, help="Wait for its end, and exit with its code.")
@click.option("-f", "--follow", is_flag=True, help="As --wait, and print its output meanwhile.")
@json_option
@pass_client
def submit(
    client: Client,
    job: JobSource,
    defined: dict[str, str],
    inputs: Sequence[Path],
    backend: str | None,
    key: str | None,
    wait: bool,
    follow: bool,
    as_json: bool,
) -> None:
    """Submit the job in the file JOB (- for standard input), and print its id.

    JOB holds RSL, or a JobSpec in JSON. For an array, the id is that of its first task.
    """
    if follow and as_json:
        raise click.UsageError("--follow prints the job's output, so it does not go with --json")
    backend = backend or chosen_backend()
    first = client.submit(
        job.text, inputs=inputs, define=defined, backend=backend, key=key, source=job.name
    )
    if follow:
        complain(f"submitted job {first.id}")
        exit_as([_follow(client, task) for task in client.tasks(first)])
    if not as_json:
        click.echo(first.id)
    if wait:
        jobs = wait_for(client, client.tasks(first))
        if as_json:
            print_jobs(jobs, as_json)
        exit_as(jobs)
    if as_json:
        print_jobs(client.tasks(first), as_json)


def _follow(client: Client, job: Job) -> Job:
    errors = _in_background(
        lambda: _pass_on(client.output(job.id, "stderr", follow=True), sys.stderr)
    )
    ended = _in_background(lambda: wait_for(client, [job]))
    _pass_on(client.output(job.id, follow=True), sys.stdout)
    errors.result()
    return ended.result()[0]


def _pass_on(chunks: Iterable[bytes], target: TextIO) -> None:
    try:
        copy(chunks, target)
    except NotFound as elsewhere:
        complain(str(elsewhere))


def _in_background(work: Callable[[], Result]) -> Future[Result]:
    """In a thread that, unlike a pool's, does not keep an interrupted command alive."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
