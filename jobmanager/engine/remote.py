"""Preparing the sandboxes of jobs whose workers cannot see them."""

import math
import secrets

from gridmodel.launch import Launch, Remote
from jobmanager.engine.lane import Lane
from jobmanager.sandbox import tickets
from jobmanager.sandbox.sandbox import Sandbox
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
        ticket=secrets.token_hex(16),
        ca_directory=settings.worker_ca_directory or site.identity.ca_directory,
        interval=math.ceil(settings.worker_interval),
        patience=math.ceil(settings.worker_patience),
        uploads=uploads and uploads.names,
    )


def furnish(sandbox: Sandbox, launch: Launch, wrapper: bytes) -> None:
    """The copy of the wrapper is for people to read, so it has no ticket."""
    if not launch.has_proxy:  # or placing that has done it
        sandbox.create()
    if launch.remote:
        tickets.issue(sandbox, launch.remote.ticket)
        wrapper = wrapper.replace(launch.remote.ticket.encode(), b"TICKET")
    sandbox.write("wrapper.sh", wrapper)
