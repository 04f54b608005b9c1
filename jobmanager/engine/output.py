"""A job's output, read as it is written."""

import asyncio
from collections.abc import AsyncGenerator

from gridmodel.caller import Caller
from jobmanager.engine.desk import Desk
from jobmanager.sandbox.sandbox import Sandbox

CHUNK_BYTES = 2**18
LOOK_SECONDS = 0.2


async def follow_output(
    desk: Desk, caller: Caller, job_id: int, stream: str, offset: int = 0
) -> AsyncGenerator[bytes, None]:
    """What the sandbox holds of `stdout` or `stderr`, until the job has ended."""
    sandbox = await desk.sandbox(caller, job_id)
    async for _ in desk.store.changes(LOOK_SECONDS):
        # The state comes first, so that the last reading is made after the end.
        job = await desk.job(caller, job_id)
        while chunk := await asyncio.to_thread(_read, sandbox, stream, offset):
            offset += len(chunk)
            yield chunk
        if job.state.is_final:
            return


def _read(sandbox: Sandbox, stream: str, offset: int) -> bytes:
    # Opening it afresh makes an NFS client check for new data.
    try:
        with sandbox.open(stream) as file:
            file.seek(offset)
            return file.read(CHUNK_BYTES)
    except FileNotFoundError:
        return b""
