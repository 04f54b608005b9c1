"""Getting jobs into a real Grid Engine and out again, beside a bare qsub loop.

Run: .venv/bin/python -m benchmarks.submission
"""

import re
import time

from tests.live.harness import public_directory
from tests.live.service import Service
from tests.live.sge import Cell, private_cell
from tests.waiting import eventually

JOBS = 1000
BARE_LOOP = f"for n in $(seq {JOBS}); do qsub -terse -o /dev/null -j y -b y /bin/true; done"


def bare_rate(cell: Cell) -> float:
    began = time.perf_counter()
    cell.run("sh", "-c", BARE_LOOP)
    seconds = time.perf_counter() - began
    cell.clear()
    return JOBS / seconds


def none_left(service: Service, *states: str) -> bool:
    wanted = "&".join(f"state={state}" for state in states)
    return not service.http("GET", f"jobs?limit=1&{wanted}").json["jobs"]


def commands_run(service: Service) -> dict[str, float]:
    metrics = service.http("GET", "/metrics").body.decode()
    counts = re.findall(r'gridce_command_seconds_count\{command="(\w+)"\} (.*)', metrics)
    return {name: float(count) for name, count in counts}


def measure(cell: Cell, service: Service) -> None:
    bare = bare_rate(cell)

    # From before the first request until the last job is in the queue, each by its own qsub.
    urls = [f"{service.url}/api/v1/jobs"] * JOBS
    login = ["--capath", service.grid / "certificates", "--cert", service.grid / "proxy.pem"]
    began = time.perf_counter()
    service.run("curl", "-sS", *login, "--data-binary", "&(executable=/bin/true)", *urls)
    eventually(lambda: none_left(service, "accepted", "submitting"), timeout=600)
    ours = JOBS / (time.perf_counter() - began)
    assert len(cell.run("qstat", "-u", "*").splitlines()[2:]) == JOBS
    print(f"{ours:.0f} jobs/s into the queue; bare qsub loop {bare:.0f}/s; ratio {ours / bare:.2f}")

    before = commands_run(service)
    service.http("POST", "jobs/control", {"action": "cancel", "ids": list(range(1, JOBS + 1))})
    eventually(lambda: none_left(service, "queued"), timeout=600)
    used = {name: count - before.get(name, 0) for name, count in commands_run(service).items()}
    assert not cell.run("qstat", "-u", "*")
    print(
        "cancelled with", ", ".join(f"{count:.0f} {name}" for name, count in used.items() if count)
    )


def main() -> None:
    with private_cell() as cell, public_directory() as directory:
        cell.run("qmod", "-d", "all.q")  # so that the jobs stay to be counted
        service = Service(directory)
        service.environment |= cell.environment
        service.configure(backends={"main": {"lrms": "sge"}})
        try:
            measure(cell, service.start())
        finally:
            service.close()


if __name__ == "__main__":
    main()
