"""`gridce translate`."""

import click

from gridce.cli.jobfile import define_option, job_argument
from gridce.cli.options import pass_installation
from gridce.installation import Installation
from gridce.localjob import place_local_job, read_local_job
from gridhost.accounts import own_account
from gridmodel.launch import TAG_LENGTH, Launch
from gridmodel.layout import Layout
from jobmanager.engine.placement import as_submitted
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
    placed = place_local_job(installation, spec)
    spec, queues = as_submitted(installation.site, *placed)
    backend = installation.backend(placed.backend)
    launch = Launch(
        job_id=0,
        tag=EXAMPLE_TAG,
        account=own_account().name,
        spec=spec,
        settings=installation.site.jobs,
        layout=Layout(installation.home),
        held=spec.start_held,
        queues=queues,
        tasks=len(spec.array.indexes) if spec.array and backend.has_arrays else 1,
        task_index=spec.array.first if spec.array else None,
    )
    click.echo(backend.wrapper(launch), nl=False)
