"""The commands that change jobs: cancel, hold, release, suspend, resume, alter and fail."""

import math
from collections.abc import Callable, Sequence

import click

from gridce.cli import quantities
from gridce.cli.connection import JOB_ID, chosen_backend, exit_with, pass_client
from gridce.cli.jobtable import print_jobs
from gridce.cli.main import complain
from gridce.cli.options import json_option
from gridce.cli.status import array_option, ids_argument, look_up
from gridce.client import Action, BadInput, Client, GridceError, Job
from gridmodel.states import APPLIES_TO

_REMOVE = "none"

reason_option = click.option("--reason", default="", help="Why, for the job's history.")


def _command(action: Action, summary: str) -> click.Command:
    later = "The request is stored, and the state changes when the batch system confirms it."

    @click.command(action.value, help=f"{summary}\n\n{later}")
    @click.argument("ids", metavar="[ID]...", type=JOB_ID, nargs=-1)
    @click.option("--all", "every", is_flag=True, help="All your own jobs that it applies to.")
    @array_option
    @reason_option
    @json_option
    @pass_client
    def command(
        client: Client, ids: Sequence[int], every: bool, array: bool, reason: str, as_json: bool
    ) -> None:
        if every == bool(ids):
            raise click.UsageError("give either job ids or --all")
        unknown: list[GridceError] = []
        if every or array:
            jobs, unknown = (_own(client, action), []) if every else look_up(client, ids, array)
            ids = [job.id for job in jobs if job.state in APPLIES_TO[action]]
            if not (ids or unknown):
                complain(f"there is no job to {action}")
        refusals = client.control(action, dict.fromkeys(ids), reason)
        if as_json:
            print_jobs((client.job(each) for each in ids if each not in refusals), as_json)
        exit_with([*unknown, *refusals.values()])

    return command


def _own(client: Client, action: Action) -> list[Job]:
    # An admin sees everybody's jobs, and surely does not mean those.
    owner = client.whoami().owner
    return list(client.jobs(states=APPLIES_TO[action], owner=owner, backend=chosen_backend()))


cancel = _command(Action.CANCEL, "End jobs.")
hold = _command(Action.HOLD, "Keep waiting jobs from starting.")
release = _command(Action.RELEASE, "Let held jobs start.")
suspend = _command(Action.SUSPEND, "Pause running jobs.")
resume = _command(Action.RESUME, "Let suspended jobs go on.")


def _limit(parse: Callable[[str], float]) -> Callable[[str], int | str]:
    return lambda text: _REMOVE if text.lower() == _REMOVE else math.ceil(parse(text))


_TIME, _SIZE = _limit(quantities.duration), _limit(quantities.size)


@click.command()
@ids_argument
@click.option("--queue", metavar="NAME", help="Move it to this queue.")
@click.option("--wall-time", "wall_seconds", metavar="TIME", type=_TIME, help="Such as 90m.")
@click.option("--cpu-time", "cpu_seconds", metavar="TIME", type=_TIME, help="For each slot.")
@click.option("--min-memory", "min_memory_bytes", metavar="SIZE", type=_SIZE, help="Such as 2G.")
@click.option("--max-memory", "max_memory_bytes", metavar="SIZE", type=_SIZE, help="For each slot.")
@array_option
@json_option
@pass_client
def alter(
    client: Client, ids: Sequence[int], array: bool, as_json: bool, **given: str | int | None
) -> None:
    """Change the queue or limits of jobs that have not started. They rejoin the queue's end.

    The value `none` removes a request.
    """
    changes = {name: None if v == _REMOVE else v for name, v in given.items() if v is not None}
    if not changes:
        raise click.UsageError("give a queue or a limit to change")
    _change_each(client, ids, array, as_json, lambda job_id: client.alter(job_id, **changes))


@click.command()
@ids_argument
@array_option
@reason_option
@json_option
@pass_client
def fail(client: Client, ids: Sequence[int], array: bool, reason: str, as_json: bool) -> None:
    """For admins: end jobs as failed now, without waiting for the batch system."""
    _change_each(client, ids, array, as_json, lambda job_id: client.fail(job_id, reason))


def _change_each(
    client: Client, ids: Sequence[int], array: bool, as_json: bool, change: Callable[[int], Job]
) -> None:
    changed: list[Job] = []
    refusals: list[GridceError] = []
    if array:
        tasks, refusals = look_up(client, ids, array)
        ids = [task.id for task in tasks if not task.state.is_final]
    for job_id in dict.fromkeys(ids):
        try:
            changed.append(change(job_id))
        except BadInput as error:
            named = f"job {job_id}" in str(error)
            refusals.append(error if named else BadInput(f"job {job_id}: {error}"))
    if as_json:
        print_jobs(changed, as_json)
    exit_with(refusals)
