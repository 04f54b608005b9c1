"""Each owner's port and proxy. A Globus client talks only to a job manager of its own identity."""

import asyncio
import errno
import random
import ssl
import time
from dataclasses import dataclass, field
from functools import partial

from gridmodel.caller import AccessError
from gridmodel.errors import BadConfiguration, TryLater
from jobmanager.doors.gram import records
from jobmanager.doors.gram.contact import Contact
from jobmanager.doors.gram.delegation import Proxy
from jobmanager.doors.gram.listener import Conversation, Listener
from jobmanager.engine.chore import Chore
from jobmanager.engine.desk import Desk
from jobmanager.identity.authority import Authority
from jobmanager.identity.tls import load_credential, server_context
from jobmanager.identity.trust import Trust

# How long a port outlasts a request that left no job.
IDLE_SECONDS = 3600


@dataclass
class Owner:
    name: str
    port: int
    proxy: Proxy
    last_seen: float = field(default_factory=time.monotonic)
    # Each with what it was made from.
    _serving: tuple[Proxy, Trust, ssl.SSLContext] | None = None
    _calling: tuple[Proxy, ssl.SSLContext] | None = None

    def server_context(self, trust: Trust, ca_directory: str) -> ssl.SSLContext:
        if not self._serving or self._serving[:2] != (self.proxy, trust):
            # Looked up as needed: a copy of every CA for every owner would fill the memory.
            context = server_context(self.proxy.pem, b"", Trust([]))
            context.load_verify_locations(capath=ca_directory)
            context.verify_mode = ssl.CERT_REQUIRED
            self._serving = self.proxy, trust, context
        return self._serving[2]

    def client_context(self) -> ssl.SSLContext:
        """Verifies nothing: the peer is a person, whose chain is for the Authority to judge."""
        if not self._calling or self._calling[0] != self.proxy:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            load_credential(context, self.proxy.pem)
            self._calling = self.proxy, context
        return self._calling[1]


class Owners(Chore):
    def __init__(
        self, desk: Desk, authority: Authority, listener: Listener, converse: Conversation
    ) -> None:
        super().__init__("closing unused job contacts", interval=IDLE_SECONDS)
        self._desk = desk
        self._authority = authority
        self._listener = listener
        self._converse = converse
        self._known: dict[str, Owner] = {}
        self._changing = asyncio.Lock()

    def get(self, name: str) -> Owner | None:
        return self._known.get(name)

    def contact_url(self, owner: Owner, contact: Contact) -> str:
        return contact.url(self._desk.site.host, owner.port)

    async def reopen(self) -> None:
        """Bind every stored port, since clients take a closed one to mean that a job is done."""
        for name, port, pem in await self._desk.store.read(records.all_owners):
            try:
                await self._open(Owner(name, port, Proxy.from_pem(pem)))
            except OSError as error:
                raise BadConfiguration(
                    f"the job contacts of {name} are on port {port}, which cannot be opened"
                    f" ({error.strerror})",
                    remedy="stop the program that uses it",
                ) from None

    async def welcome(self, name: str, proxy: Proxy) -> Owner:
        """The owner, with a port that is open and stored, and with this proxy if it is better."""
        async with self._changing:
            owner = self._known.get(name)
            if owner is None:
                owner = await self._admit(name, proxy)
            elif await self._is_better(proxy, owner.proxy):
                await self._desk.store.write(records.save_owner, name, owner.port, proxy.pem)
                owner.proxy = proxy
            owner.last_seen = time.monotonic()
            return owner

    async def step(self) -> None:
        async with self._changing:
            for name in await self._desk.store.read(records.owners_without_jobs):
                if time.monotonic() - self._known[name].last_seen >= IDLE_SECONDS:
                    await self._desk.store.write(records.forget_owner, name)
                    self._close(name)

    async def _admit(self, name: str, proxy: Proxy) -> Owner:
        owner = await self._open_any_port(name, proxy)
        try:
            await self._desk.store.write(records.save_owner, name, owner.port, proxy.pem)
        except BaseException:
            self._close(name)
            raise
        return owner

    async def _open_any_port(self, name: str, proxy: Proxy) -> Owner:
        low, high = self._desk.site.gram.contact_ports
        free = list(set(range(low, high + 1)) - {owner.port for owner in self._known.values()})
        # Other Globus programs on this host fill a shared range from the bottom.
        random.shuffle(free)
        for port in free:
            try:
                return await self._open(Owner(name, port, proxy))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise TryLater(f"port {port} cannot be opened: {error.strerror}") from None
        raise TryLater(
            f"this site has no free port for your job contacts in {low}-{high}",
            remedy="ask its admins to widen gram.contact_ports",
        )

    async def _open(self, owner: Owner) -> Owner:
        await self._listener.open(owner.port, partial(self._context_of, owner), self._converse)
        self._known[owner.name] = owner
        return owner

    def _close(self, name: str) -> None:
        self._listener.close(self._known.pop(name).port)

    def _context_of(self, owner: Owner) -> ssl.SSLContext:
        directory = str(self._desk.site.identity.ca_directory)
        return owner.server_context(self._authority.trust, directory)

    async def _is_better(self, new: Proxy, old: Proxy) -> bool:
        """It lasts longer, or the old one is no longer accepted, as after a revocation."""
        if new.expires > old.expires or new.chain[1:] == old.chain[1:]:
            return new.expires > old.expires
        try:
            await asyncio.to_thread(self._authority.from_chain, old.chain)
        except AccessError:
            return True
        return False
