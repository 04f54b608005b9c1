"""What the gatekeeper is asked: a new job, a restart, or its version."""

import asyncio
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from gridmodel.caller import Caller, Right
from gridmodel.errors import Conflict, GridceError, NotFound
from gridmodel.text import printable
from jobmanager.doors.gram import records
from jobmanager.doors.gram.contact import Contact
from jobmanager.doors.gram.courier import Courier
from jobmanager.doors.gram.delegation import Proxy
from jobmanager.doors.gram.errands import Errands
from jobmanager.doors.gram.errors import GramError, code_of, explanation
from jobmanager.doors.gram.gsi import ProtocolError
from jobmanager.doors.gram.lookup import find
from jobmanager.doors.gram.messages import PROTOCOL_VERSION, pack, unpack
from jobmanager.doors.gram.moving import follow_client
from jobmanager.doors.gram.outgoing import Address
from jobmanager.doors.gram.owners import Owner, Owners
from jobmanager.doors.gram.records import GramJob, Mode, Subscription
from jobmanager.doors.gram.services import Service, find_service
from jobmanager.doors.gram.status import VERSIONS
from jobmanager.doors.gram.translation import Variables, for_engine
from jobmanager.engine.desk import Desk
from jobmanager.languages.rsl.codes import GramCode
from jobmanager.languages.rsl.request import GramRequest, read_gatekeeper_request
from jobmanager.languages.rsl.restart import Restart
from jobmanager.languages.source import decode_source

log = logging.getLogger(__name__)


class _Client(NamedTuple):
    caller: Caller
    owner: Owner
    proxy: Proxy
    subscription: Subscription | None


@dataclass
class Submissions:
    desk: Desk
    owners: Owners
    courier: Courier
    errands: Errands
    variables: Variables

    async def answer(self, caller: Caller, service: str, body: bytes, proxy: Proxy) -> bytes:
        """The body of the reply, which may be a refusal."""
        try:
            found, fields = find_service(self.desk.site, service), unpack(body)
            if fields.get("command") == b"version":
                # It is the cheapest way for a client to replace an expired proxy on its port.
                if self.owners.get(caller.owner):
                    await self.owners.welcome(caller.owner, proxy)
                return pack({"status": 0, **VERSIONS})
            check_version(fields)
            if "rsl" not in fields:
                raise ProtocolError("the request has no RSL")
            if wanted := _subscription(fields):
                await self.courier.check(wanted)
            client = _Client(caller, await self.owners.welcome(caller.owner, proxy), proxy, wanted)
            code, contact = await self._carry_out(client, found, fields["rsl"])
        except GridceError as error:
            return refusal(caller.dn, error)
        url = contact and self.owners.contact_url(client.owner, contact)
        return pack({"status": code, "job-manager-url": url, **VERSIONS})

    async def _carry_out(
        self, client: _Client, service: Service, rsl: bytes
    ) -> tuple[int, Contact | None]:
        contact = Contact.new(await self.desk.allot_id())
        request, variables = await asyncio.to_thread(self._read, client, contact, rsl)
        if isinstance(request, Restart):
            return await self._restart(client, request)
        work = await self.errands.recognise(client.caller, client.owner, request.spec)
        if work and not request.dry_run:
            return 0, self.errands.start(client.owner, work, client.subscription)
        request = request._replace(spec=for_engine(request.spec, service, variables))
        job = GramJob(*contact, bool(request.two_phase_seconds), request.substitutions)
        if request.dry_run:
            await self.desk.check(client.caller, request.spec, service.backend)
            return GramCode.DRY_RUN, None
        stored = await self.desk.submit(
            client.caller,
            request.spec,
            job_id=contact.job_id,
            backend=service.backend,
            proxy=client.proxy.pem,
            commit_within=request.two_phase_seconds,
            along_with=lambda writer, _: records.add_job(writer, job, client.subscription),
        )
        caller = client.caller
        log.info("job=%d accepted from %r, as %s", contact.job_id, caller.owner, caller.account)
        if client.subscription:
            self.courier.heard_from(client.caller.owner, client.subscription.url)
            if not job.two_phase and self.desk.engine.crew_of(stored).lane.backend.starts_at_once:
                self.courier.expect_news(client.owner, client.subscription)
        return _acceptance(job)

    def _read(
        self, client: _Client, contact: Contact, rsl: bytes
    ) -> tuple[GramRequest | Restart, dict[str, str]]:
        url = self.owners.contact_url(client.owner, contact)
        variables = self.variables(client.caller, contact.job_id, url)
        return read_gatekeeper_request(decode_source("RSL", rsl), variables), variables

    async def _restart(self, client: _Client, restart: Restart) -> tuple[int, Contact]:
        caller, store = client.caller, self.desk.store
        missing = GramCode.NO_SAVED_STATE
        known, job = await find(self.desk, caller, restart.contact, Right.MODIFY, missing)
        if job.owner != caller.owner:
            raise GramError(GramCode.DENIED, f"only its owner can restart job {job.id}")
        # The job may have ended, now or long ago, and its client is still to hear of that.
        with suppress(Conflict, NotFound):
            await self.desk.renew_proxy(caller, job.id, client.proxy.pem)
            await follow_client(self.desk, caller, known, restart.update)
        if not restart.keeps_callbacks:
            await store.write(records.unsubscribe_all, job.id)
        if wanted := client.subscription:
            wanted = wanted._replace(mode=Mode.HELD if known.two_phase else Mode.ACTIVE)
            await self.courier.subscribe(job.id, wanted)
        return _acceptance(known)


def check_version(fields: Mapping[str, bytes]) -> None:
    if "protocol-version" not in fields:
        raise ProtocolError("the message has no protocol-version")
    if fields["protocol-version"] != PROTOCOL_VERSION.encode():
        problem = f"this service speaks version {PROTOCOL_VERSION} of GRAM's protocol"
        raise GramError(GramCode.VERSION_MISMATCH, problem)


def refusal(who: str, error: GridceError) -> bytes:
    code, detail = code_of(error), getattr(error, "detail", "")
    log.info(
        "GRAM error %d for %s: %s",
        code,
        who,
        printable(f"{error} ({detail})" if detail else str(error)),
    )
    return pack({"status": code, **explanation(error), **VERSIONS})


def subscription(mask: str, url: str) -> Subscription:
    if not re.fullmatch(r"-?[0-9]{1,10}", mask):
        raise ProtocolError("the mask of job states is not a number")
    Address.parse(url)
    return Subscription(url, int(mask) & 0xFF)


def _subscription(fields: Mapping[str, bytes]) -> Subscription | None:
    mask, url = (fields.get(name, b"") for name in ("job-state-mask", "callback-url"))
    return subscription(mask.decode("latin-1"), url.decode("latin-1")) if url else None


def _acceptance(job: GramJob) -> tuple[int, Contact]:
    return GramCode.WAITING_FOR_COMMIT if job.two_phase else 0, job.contact
