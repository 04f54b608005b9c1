"""`gridce run`."""

import asyncio
import logging
import sys

import click

from gridce.cli.jobfile import define_option, job_argument
from gridce.cli.main import complain
from gridce.cli.options import pass_installation
from gridce.foreground import Foreground
from gridce.installation import Installation
from gridce.localjob import local_caller, read_local_job
from gridhost.access import OwnFiles
from gridmodel.causes import Cause
from gridmodel.errors import BadInput, TryLater
from gridmodel.states import JobState
from jobmanager.engine.checks import check_job
from jobmanager.engine.engine import running_engine
from jobmanager.languages.rsl.codes import gram_code
from jobmanager.languages.source import JobSource
from jobmanager.store.job import Job

NO_EXIT_CODE = 125

_NEVER_QUEUED = {
    Cause.REFUSED: BadInput.exit_status,
    Cause.UNKNOWN_QUEUE: BadInput.exit_status,
    Cause.UNKNOWN_PROJECT: BadInput.exit_status,
    Cause.UNSUPPORTED: BadInput.exit_status,
    Cause.UNAVAILABLE: TryLater.exit_status,
}


@click.command()
@job_argument
@define_option
@pass_installation
def run(installation: Installation, job: JobSource, defined: dict[str, str]) -> None:
    """Run the job in the file JOB (- for standard input) to its end, and print its output.

    Exits with the job's own code, with 128+N if signal N killed it, and with 125 if it has no
    code, as when it did not run. Ctrl-C cancels the job.
    """
    # A first reading, before any id is spent on it.
    request = read_local_job(job, defined, installation.site)
    check_job(request.spec, installation.backend())
    if request.dry_run:
        complain("the job is in order; it is a dry run, so nothing was submitted")
        return
    logging.basicConfig(format="gridce: %(message)s")
    sys.exit(asyncio.run(_run(installation, job, defined)))


async def _run(installation: Installation, source: JobSource, defined: dict[str, str]) -> int:
    site, name, backend = installation.site, installation.backend_name, installation.backend()
    async with running_engine(
        installation.home, site, {name: backend}, OwnFiles(), backend.runner.can_act_as
    ) as engine:
        foreground = Foreground(engine, complain)
        job_id = await engine.allot_id()
        spec = read_local_job(source, defined, site, job_id).spec
        await engine.accept(job_id, spec, local_caller(site), patient=False)
        job = await foreground.attend(job_id)
    if job.state is JobState.CANCELLED:
        complain(f"job {job.id} was cancelled: {job.reason}")
    elif job.cause:
        complain(f"job {job.id} failed: {job.reason} (GRAM error {gram_code(job.cause)})")
    return 128 + foreground.interrupted_by if foreground.interrupted_by else _exit_status(job)


def _exit_status(job: Job) -> int:
    if job.signal:
        return 128 + job.signal
    if job.cause is None and job.exit_code is not None:
        return job.exit_code
    return _NEVER_QUEUED.get(job.cause or Cause.LOST, NO_EXIT_CODE)
