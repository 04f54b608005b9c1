"""Giving one bundle to the batch system: its wrapper, its sandboxes and the submit command."""

from gridmodel.errors import TryLater
from gridmodel.jobspec import JobSpec
from gridmodel.launch import Launch
from jobmanager.engine.bundles import Bundle
from jobmanager.engine.checks import check_environments
from jobmanager.engine.lane import Lane
from jobmanager.engine.placement import as_submitted
from jobmanager.engine.remote import furnish, remote_for
from jobmanager.engine.spanning import fitted_to_hosts
from jobmanager.sandbox.uploads import uploads_of


def launch_bundle(lane: Lane, bundle: Bundle, stored: JobSpec, held: bool) -> str:
    """Return the batch id. It blocks, so it is for one of the lane's threads."""
    first = bundle[0]
    check_environments(stored, lane.site)
    spec, queues = as_submitted(lane.site, lane.lease.backend, stored)
    spec = fitted_to_hosts(lane, spec, queues)
    # Tasks that were cancelled while in doubt keep their places, and will run nothing.
    skipped = (first.batch_task or 1) - 1
    indexes = spec.array.indexes if spec.array else ()
    remote = remote_for(lane, first, spec.origin)
    # With no shared home, each task fetches the uploads to a directory on its worker.
    shared = uploads_of(lane.spool, first, spec.origin) if indexes[1:] and not remote else None
    launch = Launch(
        job_id=first.id - skipped,
        tag=first.tag or "",
        account=first.account,
        spec=spec,
        settings=lane.site.jobs,
        layout=lane.spool.layout,
        sandbox_suffix=first.sandbox_suffix,
        held=held,
        remote=remote,
        task_inputs=shared.names if shared else (),
        has_proxy=first.proxy_expires is not None,
        queues=queues,
        tasks=first.batch_tasks or 1,
        task_index=indexes[indexes.index(first.task or 0) - skipped] if indexes else None,
    )
    try:
        launch = lane.ferry.send_uploads(launch, bundle) if lane.ferry else launch
        wrapper = lane.backend.wrapper(launch)
        for sandbox in map(lane.spool.sandbox, bundle):
            furnish(sandbox, launch, wrapper)
        if lane.ferry:
            lane.ferry.send_sandboxes(launch, bundle)
    except OSError as error:
        raise TryLater(
            f"cannot write to {error.filename or 'the sandbox'}: {error.strerror}"
        ) from None
    return lane.backend.submit(launch, lane.backend.starter(launch))
