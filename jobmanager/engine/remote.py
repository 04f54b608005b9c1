"""Preparing the sandboxes of jobs whose workers cannot see them."""

import math

from gridmodel.launch import Launch, Remote
from jobmanager.engine.lane import Lane
from jobmanager.sandbox import tickets
from jobmanager.sandbox.sandbox import WRAPPER, Sandbox
from jobmanager.sandbox.uploads import uploads_of
from jobmanager.store.job import Job

ROUTE = "/worker"


def remote_for(lane: Lane, job: Job, origin: str | None) -> Remote | None:
    settings, site = lane.backend.settings, lane.site
    if settings.shared_home:
        return None
    uploads = uploads_of(lane.spool, job, origin)
    return Remote(
        url=(settings.service_url or f"https://{site.host}:{site.service.port}").rstrip("/")
        + ROUTE,
        ticket=tickets.new_ticket() if lane.backend.delivers_ticket else None,
        ca_directory=settings.worker_ca_directory or site.identity.ca_directory,
        interval=math.ceil(settings.worker_interval),
        patience=math.ceil(settings.worker_patience),
        uploads=uploads and uploads.names,
        munge_socket=settings.munge_socket,
    )


def furnish(sandbox: Sandbox, launch: Launch, wrapper: bytes) -> None:
    if not launch.has_proxy:  # or placing that has done it
        sandbox.create()
    if launch.remote and launch.remote.ticket:
        tickets.issue(sandbox, launch.remote.ticket)
    sandbox.write(WRAPPER, wrapper)
