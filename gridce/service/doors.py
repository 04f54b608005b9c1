"""Opening every door that the site has configured."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from aiohttp import web

from gridce.homes import SOCKET
from gridce.service.reloader import Reloader
from gridce.service.web import serving_http
from jobmanager.engine.desk import Desk
from jobmanager.identity.authority import Authority


@asynccontextmanager
async def open_doors(
    home: Path, desk: Desk, authority: Authority, reloader: Reloader
) -> AsyncIterator[None]:
    """All of them are listening inside the block."""
    routes: list[web.AbstractRouteDef] = []
    async with AsyncExitStack() as doors:
        await doors.enter_async_context(
            serving_http(home / SOCKET, desk, authority, reloader, routes)
        )
        yield
