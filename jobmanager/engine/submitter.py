"""Getting each accepted job into the batch system, exactly once."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from gridhost.pace import Pace
from gridmodel.causes import Cause
from gridmodel.errors import (
    BadConfiguration,
    BadInput,
    GridceError,
    LimitReached,
    OutcomeUnknown,
    Refused,
    TryLater,
    UnexplainedFailure,
)
from gridmodel.jobspec import JobSpec
from gridmodel.states import Action, JobState
from jobmanager.engine import bundles, verdicts
from jobmanager.engine.bundles import Bundle
from jobmanager.engine.chore import Chore
from jobmanager.engine.homecoming import bring_home
from jobmanager.engine.lane import Lane, Note
from jobmanager.engine.launching import launch_bundle
from jobmanager.engine.proxyfile import place_proxy
from jobmanager.engine.setbacks import Setbacks
from jobmanager.store import alterations, reads, writes
from jobmanager.store.job import Job, Move

AT_ONCE = 4
# The results of the commands that end within this time share a commit.
RECORDING_SECONDS = 0.25
# Jobs a second. Faster ones are left to gather, so that they share their queries and commits.
STREAM_RATE = 20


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
        self._last_served = ""
        self._began = 0.0
        self._expecting = False
        self._pace = Pace(0.25, prompt=4)
        self._moves: list[Move] = []
        self._notes: list[Note] = []
        self._search_failure: GridceError | None = None
        self._not_found: set[str | None] = set()
        self._setbacks = Setbacks()
        # Why an account's last job for a queue did not get through. The rest wait for a search.
        self._paused: dict[tuple[str, str | None], str] = {}

    def pause(self, step_seconds: float) -> float:
        return min(self.interval, self._lane.site.jobs.poll_interval)

    def expect_job(self) -> None:
        """One is being stored, so there is no need to look before taking it."""
        self._expecting = True
        self.wake()

    def search_now(self) -> None:
        """Adopted jobs may be in doubt. A second search still waits for its time."""
        if not self._not_found:
            self._next_search = 0
        self.wake()

    async def step(self) -> None:
        try:
            if time.monotonic() >= self._next_search:
                self._search_failure = None
                await self._settle_doubts()
        except GridceError as error:
            self._search_failure = error
        await self._submit_new()
        # The trouble lasts until a search succeeds, though not every step makes one.
        if self._search_failure:
            raise self._search_failure.with_traceback(None)

    async def _submit_new(self) -> None:
        lane = self._lane
        turn = lane.lease, list(self._paused), self._last_served
        expected, self._expecting = self._expecting, False
        if expected or any(await lane.store.read(reads.ready, *turn, 1)):
            previous, self._began = self._began, time.monotonic()
            most_tasks = lane.backend.max_array_tasks if lane.backend.has_arrays else 1
            taken = await lane.store.write(bundles.begin, *turn, most_tasks)
            served = max((bundle[0].owner for bundle in taken), default="")
            others_may_wait = (
                served != self._last_served or sum(map(len, taken)) >= bundles.BUNDLES_PER_STEP
            )
            self._last_served = served
            await self._submit_all(taken)
            if STREAM_RATE * (self._began - previous) < len(taken) < bundles.BUNDLES_PER_STEP:
                await self._pace.keep()
            if others_may_wait:
                self.wake()

    async def _settle_doubts(self) -> None:
        lane = self._lane
        self._next_search = time.monotonic() + lane.site.jobs.poll_interval
        jobs = await lane.store.read(reads.in_doubt, lane.lease)
        if lane.ferry:
            unseen = await lane.ferry.fetch(jobs)
            jobs = [job for job in jobs if job.id not in unseen]
        revoked = await lane.call(self._revoke_unwanted, jobs) if jobs else set()
        found = await lane.call(self._search, jobs) if jobs else {}
        for bundle in bundles.regroup(job for job in jobs if job.tag in found):
            await lane.store.move(self._entered(bundle, found[bundle[0].tag], bundle[0].changed))
            self._on_submitted()

        missing = [job for job in jobs if job.tag not in found]
        unwanted = [job for job in missing if job.id in revoked]
        await lane.store.move([verdicts.cancelled(job) for job in unwanted])
        wanted = bundles.regroup(job for job in missing if job.request is not Action.CANCEL)
        again = [bundle for bundle in wanted if bundle[0].tag in self._not_found]
        self._not_found = {bundle[0].tag for bundle in wanted}
        if wanted:  # however long this search took, and whoever asked for one meanwhile
            self._next_search = time.monotonic() + lane.site.jobs.poll_interval
        self._paused.clear()
        busy = await lane.store.read(reads.busy_accounts, lane.lease) if wanted else ()
        self._setbacks.keep_only([bundle[0] for bundle in wanted], busy)
        again = [bundle for bundle in again if not await self._given_up(bundle)]
        if resent := [(job.id, reads.SENT_AGAIN) for bundle in again for job in bundle]:
            await lane.store.write(writes.note_commands, resent)
        await self._submit_all(again)

    async def _given_up(self, bundle: Bundle) -> bool:
        """Whether the bundle has had all its tries. If so, it is treated as refused."""
        lane = self._lane
        if not (error := self._setbacks.refusal(bundle[0], lane.site.jobs.poll_interval)):
            return False
        cause = Cause.REFUSED if isinstance(error, UnexplainedFailure) else Cause.UNAVAILABLE
        # One of the tries may yet arrive.
        if revoked := [job for job in bundle if await lane.call(lane.revoke, job)]:
            moves = await self._refused(revoked, Refused(str(error), cause=cause))
            failed = {move.job_id for move in moves if move.new.is_final}
            for job in revoked:
                if job.id not in failed:
                    await lane.call(lane.spool.sandbox(job).reinstate)
            await lane.store.move(moves)
        return True

    def _revoke_unwanted(self, jobs: list[Job]) -> set[int]:
        """So that a submission which is still on its way will run nothing."""
        unwanted = (job for job in jobs if job.request is Action.CANCEL)
        return {job.id for job in unwanted if self._lane.revoke(job) is not None}

    def _search(self, jobs: list[Job]) -> dict[str | None, str]:
        """By tag, the batch ids that a claim, the queue or the history knows."""
        backend = self._lane.backend
        found: dict[str | None, str] = {}
        for job in jobs:
            if claim := self._lane.spool.sandbox(job).report().claim:
                found[job.tag] = backend.array_id(claim.batch_id)
        if unclaimed := {job.tag for job in jobs if job.tag and job.tag not in found}:
            found.update(backend.find(unclaimed).items())
        return found

    async def _submit_all(self, waiting: list[Bundle]) -> None:
        if not waiting:
            return
        specs = await self._lane.store.read(reads.specs_of, [bundle[0].id for bundle in waiting])
        shared = deque((bundle, specs[bundle[0].id]) for bundle in waiting)
        clerks = [self._submit_each(shared) for _ in waiting[:AT_ONCE]]
        submitting = asyncio.gather(*clerks, return_exceptions=True)
        try:
            while not submitting.done() or self._moves or self._notes:
                await asyncio.wait([submitting], timeout=RECORDING_SECONDS)
                await self._record()
        finally:
            # No step may end while a command of it runs, or its job would seem to be in doubt.
            shared.clear()
            failures = list(filter(None, await submitting))
            self._moves, self._notes = [], []
        if failures:
            raise failures[0]

    async def _record(self) -> None:
        moves, notes, self._moves, self._notes = self._moves, self._notes, [], []
        await asyncio.gather(self._lane.keep(notes), self._lane.store.move(moves))
        if moves:
            self._on_submitted()

    async def _submit_each(self, waiting: deque[tuple[Bundle, JobSpec]]) -> None:
        while waiting:
            bundle, spec = waiting.popleft()
            if why := self._paused.get((bundle[0].account, bundle[0].queue)):
                moves = _remarks(bundle, why)
            else:
                self._not_found.discard(bundle[0].tag)
                try:
                    moves = await self._submit(bundle, spec)
                except LimitReached:
                    parts = await self._lane.store.write(bundles.halve, bundle)
                    waiting.extendleft((part, spec) for part in reversed(parts))
                    continue
            if len(bundle) == 1:
                self._moves += moves
            else:  # among others it could be split between commits, and get two gridinfo lines
                await self._lane.store.move(moves)
                self._on_submitted()

    async def _submit(self, bundle: Bundle, spec: JobSpec) -> list[Move]:
        """Raises LimitReached for an array that should go in parts."""
        lane, first = self._lane, bundle[0]
        notes: list[Note] = []
        held = all(job.request is Action.HOLD for job in bundle)
        try:
            for job in bundle:
                await place_proxy(lane, job)
            batch_id = await lane.call_noting(
                notes, bundle, launch_bundle, lane, bundle, spec, held
            )
        except (TryLater, BadConfiguration, OutcomeUnknown) as error:
            if isinstance(error, LimitReached) and first.batch_tasks:
                raise
            return self._put_off(bundle, error)
        except BadInput as error:
            return await self._refused(bundle, error)
        finally:
            self._notes += notes
        self._setbacks.got_through(first)
        return self._entered(bundle, batch_id, time.time(), held)

    def _put_off(self, bundle: Bundle, error: GridceError) -> list[Move]:
        first, why = bundle[0], f"not submitted yet: {error}"
        self._setbacks.note(first, error)
        if isinstance(error, UnexplainedFailure):
            return _remarks(bundle, why)
        self._paused[first.account, first.queue] = why
        awaits_own_tasks = isinstance(error, LimitReached) and first.array_id is not None
        if first.patient or awaits_own_tasks or isinstance(error, OutcomeUnknown):
            return _remarks(bundle, why)
        cause = Cause.UNAVAILABLE if isinstance(error, TryLater) else Cause.REFUSED
        return [verdicts.failed(job, cause, str(error)) for job in bundle]

    async def _refused(self, bundle: Bundle, error: BadInput) -> list[Move]:
        """A refused job fails, unless it was altered: then it goes back to what it was."""
        if self._lane.backend.passes_jobs_on:
            await self._lane.store.write(bring_home, self._lane.site, bundle, str(error))
            return []
        cause = error.cause if isinstance(error, Refused) else Cause.REFUSED
        altered = await self._lane.store.write(alterations.fall_back, [job.id for job in bundle])
        return [
            Move(job.id, job.state, JobState.ACCEPTED, f"the alteration was undone: {error}")
            if job.id in altered
            else verdicts.failed(job, cause, str(error))
            for job in bundle
        ]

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


def _remarks(bundle: Bundle, why: str) -> list[Move]:
    return [Move(job.id, job.state, job.state, why) for job in bundle if job.reason != why]
