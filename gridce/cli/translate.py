"""`gridce translate`."""

import click

from gridce.cli.jobfile import define_option, job_argument
from gridce.cli.options import pass_installation
from gridce.installation import Installation
from gridce.localjob import read_local_job
from gridhost.accounts import own_account
from gridmodel.launch import TAG_LENGTH, Launch
from gridmodel.layout import Layout
from jobmanager.engine.checks import check_job
from jobmanager.languages.source import JobSource

EXAMPLE_TAG = "g".ljust(TAG_LENGTH, "0")


@click.command()
@job_argument
@define_option
@click.option("--json", "as_json", is_flag=True, help="Print the JobSpec instead.")
@pass_installation
def translate(
    installation: Installation, job: JobSource, defined: dict[str, str], as_json: bool
) -> None:
    """Print the script that `gridce run JOB` would submit, without asking the batch system."""
    spec = read_local_job(job, defined, installation.site).spec
    if as_json:
        click.echo(spec.model_dump_json(indent=2))
        return
    backend = installation.backend()
    check_job(spec, backend)
    launch = Launch(
        job_id=0,
        tag=EXAMPLE_TAG,
        account=own_account().name,
        spec=spec,
        settings=installation.site.jobs,
        layout=Layout(installation.home),
        queues=(spec.queue,) if spec.queue else (),
    )
    click.echo(backend.wrapper(launch), nl=False)
