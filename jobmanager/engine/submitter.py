"""Getting each accepted job into the batch system, exactly once."""

import asyncio
import time
from collections.abc import Callable, Iterator

from gridmodel.causes import Cause
from gridmodel.errors import BadConfiguration, BadInput, OutcomeUnknown, Refused, TryLater
from gridmodel.jobspec import JobSpec
from gridmodel.launch import Launch
from gridmodel.states import Action, JobState
from jobmanager.engine import bundles, verdicts
from jobmanager.engine.bundles import Bundle
from jobmanager.engine.checks import check_environments
from jobmanager.engine.chore import Chore
from jobmanager.engine.lane import Lane
from jobmanager.engine.placement import as_submitted
from jobmanager.engine.proxyfile import place_proxy
from jobmanager.engine.remote import furnish, remote_for
from jobmanager.store import reads
from jobmanager.store.job import Job, Move

AT_ONCE = 4


class Submitter(Chore):
    """A job is stored as `submitting` before its command runs.

    One that is still `submitting` at a later step is in doubt, whether from a crash, a time-out
    or a refusal for now. It is sent again only after two searches, a poll apart, find nothing.
    """

    def __init__(self, lane: Lane, on_submitted: Callable[[], None]) -> None:
        super().__init__(f"submitting to {lane.lease.backend}", interval=1)
        self._lane = lane
        self._on_submitted = on_submitted
        self._next_search = 0.0
        self._not_found: set[str | None] = set()
        # Accounts whose last job did not get through. They wait for the next search.
        self._paused: set[str] = set()

    def pause(self, step_seconds: float) -> float:
        return min(self.interval, self._lane.site.jobs.poll_interval)

    def search_now(self) -> None:
        """Adopted jobs may be in doubt."""
        self._next_search = 0
        self.wake()

    async def step(self) -> None:
        try:
            if time.monotonic() >= self._next_search:
                await self._settle_doubts()
        finally:
            await self._submit_new()

    async def _submit_new(self) -> None:
        lane, paused = self._lane, list(self._paused)
        if await lane.store.read(reads.ready, lane.lease, paused, 1):
            arrays = lane.backend.has_arrays
            await self._submit_all(
                await lane.store.write(bundles.begin, lane.lease, paused, arrays)
            )
            self.wake()

    async def _settle_doubts(self) -> None:
        lane = self._lane
        self._next_search = time.monotonic() + lane.site.jobs.poll_interval
        jobs = await lane.store.read(reads.in_doubt, lane.lease)
        found = await lane.call(self._search, jobs) if jobs else {}
        for bundle in bundles.regroup(job for job in jobs if job.tag in found):
            await lane.store.move(self._entered(bundle, found[bundle[0].tag], bundle[0].changed))
            self._on_submitted()

        missing = [job for job in jobs if job.tag not in found]
        unwanted = [job for job in missing if job.request is Action.CANCEL]
        await lane.store.move([verdicts.cancelled(job) for job in unwanted])
        wanted = bundles.regroup(job for job in missing if job.request is not Action.CANCEL)
        again = [bundle for bundle in wanted if bundle[0].tag in self._not_found]
        self._not_found = {bundle[0].tag for bundle in wanted}
        self._paused.clear()
        await self._submit_all(again)

    def _search(self, jobs: list[Job]) -> dict[str | None, str]:
        """By tag, the batch ids that a claim, the queue or the history knows."""
        backend = self._lane.backend
        found: dict[str | None, str] = {}
        for job in jobs:
            sandbox = self._lane.spool.sandbox(job)
            if job.request is Action.CANCEL:
                sandbox.revoke()  # a submission that is still on its way will run nothing
            if claim := sandbox.report().claim:
                found[job.tag] = backend.array_id(claim.batch_id)
        if unclaimed := {job.tag for job in jobs if job.tag and job.tag not in found}:
            found.update(backend.find(unclaimed).items())
        return found

    async def _submit_all(self, waiting: list[Bundle]) -> None:
        if not waiting:
            return
        shared = iter(waiting)
        # No step may end while a command of it still runs, or its job would seem to be in doubt.
        results = await asyncio.gather(
            *(self._submit_each(shared) for _ in range(AT_ONCE)), return_exceptions=True
        )
        self._on_submitted()
        for result in results:
            if result:
                raise result

    async def _submit_each(self, waiting: Iterator[Bundle]) -> None:
        for bundle in waiting:
            if bundle[0].account not in self._paused:
                self._not_found.discard(bundle[0].tag)
                await self._lane.store.move(await self._submit(bundle))

    async def _submit(self, bundle: Bundle) -> list[Move]:
        lane, first = self._lane, bundle[0]
        spec = await lane.store.read(reads.spec_of, first.id)
        held = all(job.request is Action.HOLD for job in bundle)
        try:
            for job in bundle:
                await place_proxy(lane, job)
            batch_id = await lane.call_for(bundle, self._launch, bundle, spec, held)
        except (TryLater, BadConfiguration, OutcomeUnknown) as error:
            self._paused.add(first.account)
            if first.patient or isinstance(error, OutcomeUnknown):
                why = f"not submitted yet: {error}"
                return [
                    Move(job.id, job.state, job.state, why) for job in bundle if job.reason != why
                ]
            cause = Cause.UNAVAILABLE if isinstance(error, TryLater) else Cause.REFUSED
            return [verdicts.failed(job, cause, str(error)) for job in bundle]
        except BadInput as error:
            cause = error.cause if isinstance(error, Refused) else Cause.REFUSED
            return [verdicts.failed(job, cause, str(error)) for job in bundle]
        return self._entered(bundle, batch_id, time.time(), held)

    def _entered(
        self, bundle: Bundle, batch_id: str, when: float, held: bool = False
    ) -> list[Move]:
        """The moves that tie the jobs to the batch job, with one gridinfo record for it."""
        lane = self._lane
        moves = []
        for job in bundle:
            own_id = lane.backend.task_id(batch_id, job.batch_task) if job.batch_task else batch_id
            state, reason = (JobState.HELD, job.request_reason) if held else (JobState.QUEUED, "")
            record = lane.grid_record(job, batch_id, when) if job is bundle[0] else None
            moves.append(Move(job.id, job.state, state, reason or "", {"batch_id": own_id}, record))
        return moves

    def _launch(self, bundle: Bundle, stored: JobSpec, held: bool) -> str:
        lane, first = self._lane, bundle[0]
        check_environments(stored, lane.site)
        spec, queues = as_submitted(lane.site, lane.lease.backend, stored)
        # Tasks that were cancelled while in doubt keep their places, and will run nothing.
        skipped = (first.batch_task or 1) - 1
        launch = Launch(
            job_id=first.id - skipped,
            tag=first.tag or "",
            account=first.account,
            spec=spec,
            settings=lane.site.jobs,
            layout=lane.spool.layout,
            sandbox_suffix=first.sandbox_suffix,
            held=held,
            remote=remote_for(lane, first, spec.origin),
            has_proxy=first.proxy_expires is not None,
            queues=queues,
            tasks=first.batch_tasks or 1,
            task_index=(first.task or 0) - skipped * spec.array.step if spec.array else None,
        )
        wrapper = lane.backend.wrapper(launch)
        try:
            for sandbox in map(lane.spool.sandbox, bundle):
                furnish(sandbox, launch, wrapper)
        except OSError as error:
            raise TryLater(f"cannot write to {sandbox.path}: {error.strerror}") from None
        return lane.backend.submit(launch, wrapper)
