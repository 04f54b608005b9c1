"""How often the batch system is polled, however often a change is expected."""

import asyncio
from types import SimpleNamespace

import pytest

from gridmodel.states import Action
from jobmanager.engine.watcher import Watcher
from tests.jobmanager.engine.model import ask, queued, reaches, stalled, until


@pytest.fixture
def watcher():
    site = SimpleNamespace(jobs=SimpleNamespace(poll_interval=600))
    return Watcher(SimpleNamespace(lease=SimpleNamespace(backend="main"), site=site))


def test_a_hurry_during_a_slow_poll_still_leaves_twice_its_time_as_rest(watcher):
    watcher.hurry()

    assert watcher.pause(5) == 10


def test_after_a_hurry_the_pauses_grow_back_to_the_interval(watcher):
    watcher.hurry()

    pauses = [watcher.pause(0) for _ in range(20)]

    assert pauses == sorted(pauses)
    assert (pauses[0], pauses[-1]) == (0.01, 600)


async def test_a_cancel_that_is_sent_during_a_poll_gets_a_poll_of_its_own(new_engine, batch):
    async with new_engine(jobs={"poll_interval": 600}) as engine:
        job = await queued(engine)
        stale = list(batch.status())
        real, batch.status = batch.status, lambda: iter(stale)
        polls, go_on = stalled(batch, "status")
        engine.crews["main"].watcher.wake()
        await until(lambda: polls)
        batch.status = real

        await ask(engine, [job.id], Action.CANCEL)
        await until(lambda: not batch.queue)
        await asyncio.sleep(0.1)  # for the controller to say that it has sent it
        go_on.set()

        await reaches(engine, job.id, "cancelled")
