"""The service from its start to its stop."""

import asyncio
import logging
import os
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from gridce.homes import BANS
from gridce.installation import Installation
from gridce.service.doors import open_doors
from gridce.service.powers import Powers, leave_root, own_powers
from gridce.service.reloader import Reloader, backends_of
from gridhost.files import locked, make_directory
from gridmodel.errors import Conflict, GridceError
from jobmanager.engine.desk import Desk
from jobmanager.engine.engine import running_engine
from jobmanager.identity.authority import Authority

THREADS = 32

log = logging.getLogger(__name__)


def serve(installation: Installation) -> None:
    """Serve until SIGTERM or SIGINT. Jobs run on, and the next start takes them up."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**16), most_files))
    powers = leave_root(installation) if os.geteuid() == 0 else own_powers(installation)
    with ExitStack() as stack:
        try:
            stack.enter_context(
                locked(make_directory(installation.home) / "serve.lock", wait=False)
            )
        except BlockingIOError:
            raise Conflict(f"another `gridce serve` is using {installation.home}") from None
        asyncio.run(_serve(installation, powers))


async def _serve(installation: Installation, powers: Powers) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    stop: asyncio.Queue[GridceError | None] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.put_nowait, None)
    if powers.line:
        _watch(powers.line.socket, stop)

    site, home = installation.site, installation.home
    authority = Authority(
        site.identity,
        powers.take_lease,
        ban_file=home / BANS,
        host=site.host,
        service_account=site.service.account if powers.line else None,
    )
    backends = backends_of(installation, powers)
    async with running_engine(
        home, site, backends, powers.files, powers.runner.can_act_as
    ) as engine:
        reloader = Reloader(installation, powers, engine, authority)
        loop.add_signal_handler(signal.SIGHUP, reloader.wake)
        async with open_doors(home, Desk(engine), authority, reloader):
            reloading = asyncio.create_task(reloader.repeat())
            log.info("ready")
            _tell_systemd(b"READY=1")
            failure = await stop.get()
            log.info("stopping")
            reloader.stop()
            await reloading
    if failure:
        raise failure


def _watch(line: socket.socket, stop: asyncio.Queue[GridceError | None]) -> None:
    """Stop if the privileged process dies, since only root can start another."""
    loop = asyncio.get_running_loop()

    def gone() -> None:
        loop.remove_reader(line)
        stop.put_nowait(GridceError("the privileged process has died", remedy="start again"))

    # It never writes here, so anything to read is the end of the line.
    loop.add_reader(line, gone)


def _tell_systemd(message: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.sendto(message, "\0" + address[1:] if address[0] == "@" else address)
