"""Cancelling 10,000 held jobs in a real Grid Engine, beside a bare qdel.

Run: python -m benchmarks.cancel [JOBS]. Most of its ten minutes go to filling the queue.
"""

import statistics
import sys
import time

from benchmarks.submission import before_grid_engine, commands_since, none_left, submit_many
from tests.live.service import Service
from tests.live.sge import Cell
from tests.waiting import eventually

# The host's speed drifts, so the two take turns.
ROUNDS = 3


def bare_seconds(cell: Cell, jobs: int) -> float:
    qsub = "qsub -terse -h -o /dev/null -j y -b y /bin/true"
    ids = cell.run("sh", "-c", f"seq {jobs} | xargs -P 4 -I N {qsub}").split()
    began = time.perf_counter()
    cell.run("qdel", *ids)
    seconds = time.perf_counter() - began
    assert not cell.run("qstat", "-u", "*")
    return seconds


def our_seconds(cell: Cell, service: Service, jobs: int, earlier: int) -> float:
    """From the request until every job is stored as cancelled."""
    submit_many(service, cell, '{"executable": "/bin/true", "start_held": true}', jobs)
    ids = list(range(earlier + 1, earlier + jobs + 1))
    with commands_since(service) as used:
        began = time.perf_counter()
        service.http("POST", "jobs/control", {"action": "cancel", "ids": ids})
        eventually(lambda: none_left(service, "held"), timeout=600)
        seconds = time.perf_counter() - began
    assert not cell.run("qstat", "-u", "*")
    assert service.http("GET", "jobs/counts").json["counts"] == {"cancelled": earlier + jobs}
    print("cancelled with", ", ".join(used))
    return seconds


def main(jobs: int = 10_000) -> None:
    rounds = []
    with before_grid_engine() as (cell, service):
        for earlier in range(0, ROUNDS * jobs, jobs):
            rounds.append((bare_seconds(cell, jobs), our_seconds(cell, service, jobs, earlier)))
            show(f"round {len(rounds)}", *rounds[-1])
    show(f"{jobs} jobs, medians", *map(statistics.median, zip(*rounds, strict=True)))


def show(name: str, bare: float, ours: float) -> None:
    print(f"{name}: {ours:.2f} s; bare qdel {bare:.2f} s; ratio {ours / bare:.2f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
