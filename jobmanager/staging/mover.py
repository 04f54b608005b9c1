"""One try at moving one file between a sandbox and a URL. No byte passes through this process."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from gridhost.runner import Command, Reply
from gridmodel.errors import GridceError, OutcomeUnknown, TryLater
from gridmodel.site import Site
from jobmanager.sandbox.sandbox import Sandbox
from jobmanager.staging import clients, gass
from jobmanager.staging.clients import Call, TransferFailed
from jobmanager.staging.porters import Porters
from jobmanager.staging.proxy import PROXY
from jobmanager.staging.urls import Url

# From a client's options to its command.
Way = Callable[[Sequence[str]], Call]


@dataclass
class Mover:
    """Raises TryLater for a failure that may pass, and TransferFailed for any other."""

    site: Site
    porters: Porters
    sandbox: Sandbox
    account: str
    proxy: bytes | None

    async def fetch(self, url: Url, name: str) -> None:
        draft = f"{name}.{secrets.token_hex(4)}"
        way = partial(clients.download, url, self.sandbox.path / name, self.sandbox.path / draft)
        try:
            await self._transfer(url, way, way)
        except BaseException:
            with suppress(OSError, GridceError):
                await asyncio.to_thread(self.sandbox.discard, draft)
            raise

    async def send(self, name: str, url: Url, news: range | None = None) -> None:
        """A GASS server is sent only the new bytes, if given. Others get the whole file."""
        file = self.sandbox.path / name
        whole = partial(clients.upload, file, url)
        to_gass = whole if news is None else partial(clients.gass_append, file, news, url)
        await self._transfer(url, whole, to_gass)

    async def _transfer(self, url: Url, usual: Way, to_gass: Way) -> None:
        if url.scheme == "gsiftp" and not self.proxy:
            raise TransferFailed("gsiftp needs a proxy, and the job has none")
        reply = await self._to_own_server(url, to_gass)
        clients.check(url, reply or await self._run(usual(self._options(url))))

    async def _to_own_server(self, url: Url, way: Way) -> Reply | None:
        """None, with nothing sent, unless the server proves to be the job's owner."""
        if url.scheme != "https" or not self.proxy:
            return None
        options = self._options(url)
        reply = await self._run(way((*options, *gass.trusting_only(gass.own_keys(self.proxy)))))
        if reply.status != clients.WRONG_PINNED_KEY:
            return reply
        if key := await asyncio.to_thread(gass.other_own_key, url, self.proxy):
            return await self._run(way((*options, *gass.trusting_only([key]))))
        return None

    def _options(self, url: Url) -> tuple[str, ...]:
        if url.scheme == "scp":
            return self.site.jobs.scp_options
        certificate = ("--cert", str(self.sandbox.path / PROXY).replace(":", r"\:"))
        return (
            "--capath",
            str(self.site.identity.ca_directory),
            *(certificate if self.proxy else ()),
        )

    async def _run(self, call: Call) -> Reply:
        environment = {
            "X509_USER_PROXY": str(self.sandbox.path / PROXY),
            "X509_CERT_DIR": str(self.site.identity.ca_directory),
        }
        limit = self.site.jobs.transfer_timeout
        command = Command(call.argv, call.stdin, self.account, environment, limit)
        try:
            return await self.porters.run(command, self.sandbox)
        except OutcomeUnknown:
            raise TryLater(f"the transfer was killed, or took more than {limit:g} s") from None
