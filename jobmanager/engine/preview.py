"""The wrapper that a job would get, with nothing stored and nothing asked of the batch system."""

import asyncio

from gridmodel.caller import Caller
from gridmodel.jobspec import JobSpec
from gridmodel.launch import TAG_LENGTH, Launch
from gridmodel.layout import Layout
from gridmodel.site import Site
from jobmanager.engine.desk import Desk, account_of
from jobmanager.engine.placement import Placement, as_submitted
from lrms.backend import AnyBackend

EXAMPLE_TAG = "g".ljust(TAG_LENGTH, "0")


async def preview(desk: Desk, caller: Caller, spec: JobSpec, backend: str | None) -> bytes:
    """Raises what submitting would."""
    placed = await desk.check(caller, spec, backend)
    lane = desk.engine.crews[placed.backend].lane
    return await asyncio.to_thread(
        example_wrapper, desk.site, placed, lane.backend, lane.spool.layout, account_of(caller)
    )


def example_wrapper(
    site: Site, placed: Placement, backend: AnyBackend, layout: Layout, account: str
) -> bytes:
    spec, queues = as_submitted(site, *placed)
    launch = Launch(
        job_id=0,
        tag=EXAMPLE_TAG,
        account=account,
        spec=spec,
        settings=site.jobs,
        layout=layout,
        held=spec.start_held,
        queues=queues,
        tasks=len(spec.array.indexes) if spec.array and backend.has_arrays else 1,
        task_index=spec.array.first if spec.array else None,
    )
    return backend.wrapper(launch)
