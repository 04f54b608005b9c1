"""Getting each accepted job into the batch system, exactly once."""

import asyncio
import time
from collections.abc import Callable, Iterator

from gridmodel.causes import Cause
from gridmodel.errors import BadConfiguration, BadInput, OutcomeUnknown, Refused, TryLater
from gridmodel.jobspec import JobSpec
from gridmodel.launch import Launch
from gridmodel.states import Action, JobState
from jobmanager.engine import verdicts
from jobmanager.engine.chore import Chore
from jobmanager.engine.lane import Lane
from jobmanager.store import reads
from jobmanager.store.job import Job, Move

JOBS_PER_STEP = 32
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
        self._not_found: set[int] = set()
        # Accounts whose last job did not get through. They wait for the next search.
        self._paused: set[str] = set()

    def pause(self, step_seconds: float) -> float:
        return min(self.interval, self._lane.site.jobs.poll_interval)

    async def step(self) -> None:
        try:
            if time.monotonic() >= self._next_search:
                await self._settle_doubts()
        finally:
            await self._submit_new()

    async def _submit_new(self) -> None:
        store = self._lane.store
        jobs = await store.read(reads.ready, self._lane.lease, list(self._paused), JOBS_PER_STEP)
        made = await store.move([_first_move(job) for job in jobs])
        begun = [move.job_id for move in made if move.new is JobState.SUBMITTING]
        if begun:
            await self._submit_all(await store.read(reads.with_ids, begun))
        if jobs:
            self.wake()

    async def _settle_doubts(self) -> None:
        lane = self._lane
        self._next_search = time.monotonic() + lane.site.jobs.poll_interval
        jobs = await lane.store.read(reads.in_doubt, lane.lease)
        found = await lane.call(self._search, jobs) if jobs else {}
        missing = [job for job in jobs if job.tag not in found]
        arrived = [job for job in jobs if job.tag in found]
        await lane.store.move(
            [lane.entered(job, found[job.tag], job.changed, JobState.QUEUED) for job in arrived]
            + [verdicts.cancelled(job) for job in missing if job.request is Action.CANCEL]
        )
        wanted = [job for job in missing if job.request is not Action.CANCEL]
        again = [job for job in wanted if job.id in self._not_found]
        self._not_found = {job.id for job in wanted}
        self._paused.clear()
        await self._submit_all(again)
        if found:
            self._on_submitted()

    def _search(self, jobs: list[Job]) -> dict[str, str]:
        """By tag, the batch ids that a claim, the queue or the history knows."""
        claimed = {}
        for job in jobs:
            sandbox = self._lane.spool.sandbox(job)
            if job.request is Action.CANCEL:
                sandbox.revoke()  # a submission that is still on its way will run nothing
            if claim := sandbox.report().claim:
                claimed[job.tag] = claim.batch_id
        unclaimed = {job.tag for job in jobs} - claimed.keys()
        return claimed | (self._lane.backend.find(unclaimed) if unclaimed else {})

    async def _submit_all(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        waiting = iter(jobs)
        # No step may end while a command of it still runs, or its job would seem to be in doubt.
        results = await asyncio.gather(
            *(self._submit_each(waiting) for _ in range(AT_ONCE)), return_exceptions=True
        )
        self._on_submitted()
        for result in results:
            if result:
                raise result

    async def _submit_each(self, jobs: Iterator[Job]) -> None:
        for job in jobs:
            if job.account not in self._paused:
                self._not_found.discard(job.id)
                move = await self._submit(job)
                if (move.new, move.reason) != (job.state, job.reason):
                    await self._lane.store.move([move])

    async def _submit(self, job: Job) -> Move:
        spec = await self._lane.store.read(reads.spec_of, job.id)
        held = job.request is Action.HOLD
        try:
            batch_id = await self._lane.call(self._launch, job, spec, held)
        except (TryLater, BadConfiguration, OutcomeUnknown) as error:
            self._paused.add(job.account)
            if job.patient or isinstance(error, OutcomeUnknown):
                return Move(job.id, job.state, job.state, f"not submitted yet: {error}")
            cause = Cause.UNAVAILABLE if isinstance(error, TryLater) else Cause.REFUSED
            return verdicts.failed(job, cause, str(error))
        except BadInput as error:
            cause = error.cause if isinstance(error, Refused) else Cause.REFUSED
            return verdicts.failed(job, cause, str(error))
        state, reason = (JobState.HELD, job.request_reason) if held else (JobState.QUEUED, "")
        return self._lane.entered(job, batch_id, time.time(), state, reason or "")

    def _launch(self, job: Job, spec: JobSpec, held: bool) -> str:
        lane = self._lane
        sandbox = lane.spool.sandbox(job)
        queues = (spec.queue,) if spec.queue else ()
        launch = Launch(
            job.id, job.tag, job.account, spec, lane.site.jobs, lane.spool.layout, held, queues
        )
        wrapper = lane.backend.wrapper(launch)
        try:
            sandbox.create()
            sandbox.write("wrapper.sh", wrapper)
        except OSError as error:
            raise TryLater(f"cannot write to {sandbox.path}: {error.strerror}") from None
        return lane.backend.submit(launch, wrapper)


def _first_move(job: Job) -> Move:
    if job.request is Action.CANCEL:
        return verdicts.cancelled(job)
    return Move(job.id, job.state, JobState.SUBMITTING)
