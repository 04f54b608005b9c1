"""The HTTP side of the service: the same routes over HTTPS and on the local socket."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from gridce.service.listeners import Acceptor, local_socket, network_socket
from gridce.service.monitoring import Monitoring
from gridce.service.reloader import Reloader
from jobmanager.doors.rest.application import rest_application
from jobmanager.doors.worker.routes import routes as worker_routes
from jobmanager.engine.desk import Desk
from jobmanager.identity.authority import Authority

# How long requests may go on after a stop. Streams never end by themselves.
GRACE_SECONDS = 1

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving_http(
    socket_path: Path,
    desk: Desk,
    authority: Authority,
    reloader: Reloader,
    other_routes: Sequence[web.AbstractRouteDef],
) -> AsyncIterator[None]:
    """`other_routes` are those of other doors, which check their callers themselves."""
    settings = desk.site.service
    application = rest_application(desk, authority, Monitoring(desk.engine, reloader).routes())
    application.add_routes([*other_routes, *worker_routes(desk.engine)])
    runner = web.AppRunner(
        application,
        access_log=None,
        auto_decompress=False,
        keepalive_timeout=settings.idle_timeout,
        shutdown_timeout=GRACE_SECONDS,
    )
    await runner.setup()
    assert runner.server

    acceptors = [Acceptor(local_socket(socket_path), runner.server, lambda: desk.site.service)]
    if reloader.tls:
        listener = network_socket(settings.listen, settings.port)
        context = reloader.tls.context
        acceptors.append(Acceptor(listener, runner.server, lambda: desk.site.service, context))
        log.info("listening on https://%s:%d", settings.listen, settings.port)
    else:
        log.warning("no HTTPS, since there is no %s", desk.site.identity.host_certificate)
    log.info("listening on %s", socket_path)
    tasks = [asyncio.create_task(acceptor.accept_for_ever()) for acceptor in acceptors]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await runner.cleanup()
        socket_path.unlink(missing_ok=True)
