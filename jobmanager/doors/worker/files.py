"""Bodies to and from sandbox files, a piece at a time."""

import asyncio
import os
from collections.abc import Callable
from typing import BinaryIO

from aiohttp import web

CHUNK_BYTES = 2**20
SILENCE_SECONDS = 120


async def serve(request: web.Request, opening: Callable[[], BinaryIO]) -> web.StreamResponse:
    with await asyncio.to_thread(opening) as file:
        response = web.StreamResponse()
        response.content_length = os.fstat(file.fileno()).st_size
        await response.prepare(request)
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            async with asyncio.timeout(SILENCE_SECONDS):
                await response.write(chunk)
    return response


async def receive(request: web.Request, opening: Callable[[], BinaryIO], at: int) -> web.Response:
    """On disk before the answer, since the worker then drops its copy."""
    with await asyncio.to_thread(opening) as file:
        if at > os.fstat(file.fileno()).st_size:
            raise web.HTTPConflict(text="that would leave a gap in the file")
        file.seek(at)
        while chunk := await _next_chunk(request):
            await asyncio.to_thread(file.write, chunk)
        await asyncio.to_thread(file.flush)
        await asyncio.to_thread(os.fsync, file.fileno())
    return web.Response(status=204)


async def _next_chunk(request: web.Request) -> bytes:
    async with asyncio.timeout(SILENCE_SECONDS):
        return await request.content.read(CHUNK_BYTES)
