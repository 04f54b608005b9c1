"""`gridce info`: the state of the queues, for a BDII, a person or a program."""

import time

import click

from gridce.cli.listing import print_json_array, print_table
from gridce.cli.options import pass_installation
from gridce.installation import Installation
from gridmodel.cluster import BatchState
from infoprovider.glue1 import ce_entry
from infoprovider.state import QueueState, queue_states
from templates.ldif import render_ldif
from templates.units import clock_time


@click.command()
@click.option(
    "--glue",
    type=click.Choice(["1.3"]),
    expose_value=False,
    help="The version of GLUE in which LDIF is written.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["ldif", "table", "json"], case_sensitive=False),
    default="ldif",
    show_default=True,
    help="LDIF for a BDII, a table for people, or JSON for programs.",
)
@pass_installation
def info(installation: Installation, form: str) -> None:
    """Publish each queue's jobs, slots, limits and state."""
    site, backend = installation.site, installation.backend()
    with backend.snapshot() as snapshot:
        states = queue_states(snapshot, site.info, int(time.time()))
    if form == "ldif":
        click.echo(render_ldif(ce_entry(site, backend.lrms, each) for each in states), nl=False)
    elif form == "json":
        print_json_array(
            _json_row(site.ce_id(backend.lrms, each.queue.name), each) for each in states
        )
    else:
        headings = ["queue", "status", "slots", "free", *_JOB_COLUMNS, "max-wall", "est-wait"]
        print_table(headings, map(_table_row, states))


_JOB_COLUMNS = (
    BatchState.RUNNING,
    BatchState.WAITING,
    BatchState.HELD,
    BatchState.SUSPENDED,
    BatchState.ERROR,
)


def _json_row(ce_id: str, state: QueueState) -> dict[str, object]:
    return {
        "queue": state.queue.name,
        "ce_id": ce_id,
        "status": state.status,
        "total_slots": state.queue.total_slots,
        "free_slots": state.queue.free_slots,
        **{kind.value: state.tally.jobs[kind] for kind in _JOB_COLUMNS},
        "max_wall_seconds": state.queue.wall.highest,
        "max_cpu_seconds": state.queue.cpu.highest,
        "estimated_wait_seconds": state.response.estimated,
        "worst_wait_seconds": state.response.worst,
    }


def _table_row(state: QueueState) -> list[object]:
    queue, wait = state.queue, state.response.estimated
    return [
        queue.name,
        state.status,
        queue.total_slots,
        queue.free_slots,
        *(state.tally.jobs[kind] for kind in _JOB_COLUMNS),
        "none" if queue.wall.highest is None else clock_time(queue.wall.highest),
        None if wait is None else clock_time(wait),
    ]
