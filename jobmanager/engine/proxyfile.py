"""Keeping the proxy in a job's sandbox the same as the one in the store."""

from gridhost.runner import Command
from gridmodel.errors import TryLater
from jobmanager.engine.lane import Lane
from jobmanager.sandbox.carried import CarriedSandbox
from jobmanager.staging.proxy import PROXY
from jobmanager.store import proxies
from jobmanager.store.job import Job

_REPLACE = 'umask 077 && mkdir -p "${1%/*}" && cat >"$1.$$" && mv -f "$1.$$" "$1"'


async def place_proxy(lane: Lane, job: Job) -> None:
    """For a job that has not started, so that nothing reads the file meanwhile."""
    sandbox = lane.spool.sandbox(job)

    def write(pem: bytes) -> None:
        try:
            sandbox.create()
            sandbox.write(PROXY, pem)
        except OSError as error:
            raise TryLater(f"cannot write to {sandbox.path}: {error.strerror}") from None

    if job.proxy_expires:
        async with lane.lock_for(job):
            if pem := await lane.store.read(proxies.of_job, job.id):
                await lane.call(write, pem)


async def replace_proxy(lane: Lane, job: Job, pem: bytes, expires: float) -> None:
    """Whoever reads the file sees all of the old proxy or all of the new."""
    sandbox = lane.spool.sandbox(job)
    command = Command(["sh", "-c", _REPLACE, "renew", str(sandbox.path / PROXY)], pem, job.account)
    async with lane.lock_for(job):
        reply = await lane.call(lane.local_runner.run, command)
        if reply.status:
            raise TryLater(f"cannot replace the proxy of job {job.id}: {reply.words}")
        if isinstance(sandbox, CarriedSandbox):
            await lane.call(sandbox.pass_on_proxy)
        await lane.store.write(proxies.replace, job.id, pem, expires)
