"""Durable submissions and status answers over HTTPS, beside a server that only commits a row.

Run: .venv/bin/python -m benchmarks.rest
"""

import asyncio
import re
import sqlite3
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from aiohttp import ClientSession, TCPConnector, web

from tests.live.harness import free_ports, public_directory
from tests.live.service import Service

JOBS = 3000
CONNECTIONS = 16
SETTLE_SECONDS = 1
BODIES = {
    "JSON": '{"executable": "/bin/true", "start_held": true}',
    "RSL": "&(executable=/bin/true)(start_held=yes)",
}


def serve_floor(grid: Path, port: int) -> None:
    database = sqlite3.connect(grid / "floor.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t(body)")

    async def store(request):
        row = database.execute("INSERT INTO t VALUES (?)", [await request.read()]).lastrowid
        return web.json_response({"id": row}, status=201)

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(grid / "hostcert.pem", grid / "hostkey.pem")
    application = web.Application()
    application.router.add_post("/api/v1/jobs", store)
    announce = lambda _: print(flush=True)  # noqa: E731
    web.run_app(application, host="127.0.0.1", port=port, ssl_context=context, print=announce)


@contextmanager
def floor(grid: Path):
    port = free_ports()
    command = [sys.executable, "-m", "benchmarks.rest", str(grid), str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        try:
            yield f"https://localhost:{port}"
        finally:
            server.terminate()


async def rate(grid: Path, method: str, urls: list[str], body: str | None = None) -> float:
    context = ssl.create_default_context(cafile=grid / "cacert.pem")
    context.load_cert_chain(grid / "proxy.pem")
    remaining = iter(urls)

    async def client(session):
        for url in remaining:
            async with session.request(method, url, data=body, raise_for_status=True) as reply:
                await reply.read()

    async with ClientSession(connector=TCPConnector(ssl=context)) as session:
        began = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(CONNECTIONS)))
        return len(urls) / (time.perf_counter() - began)


def commands_run(service: Service) -> float:
    metrics = service.http("GET", "/metrics").body.decode()
    return sum(map(float, re.findall(r"^gridce_command_seconds_count\S+ (.*)", metrics, re.M)))


def await_quiet(service: Service) -> None:
    before = -1.0
    while before != (before := commands_run(service)):
        time.sleep(SETTLE_SECONDS)


def measure(service: Service, language: str, body: str) -> None:
    grid, url = service.grid, f"{service.url}/api/v1/jobs"
    with floor(grid) as other:
        bare = asyncio.run(rate(grid, "POST", [f"{other}/api/v1/jobs"] * JOBS, body))
    for phase in ("while jobs go on to fork", "with fork's queue full"):
        ours = asyncio.run(rate(grid, "POST", [url] * JOBS, body))
        print(f"{language}, {phase}: {ours:.0f}/s; floor {bare:.0f}/s; ratio {ours / bare:.2f}")
        await_quiet(service)

    before = commands_run(service)
    answers = asyncio.run(rate(grid, "GET", [f"{url}/{n + 1}" for n in range(JOBS)]))
    caused = commands_run(service) - before
    print(f"{language}: {answers:.0f} status answers/s, causing {caused:.0f} batch commands")


def main() -> None:
    for language, body in BODIES.items():
        with public_directory() as directory:
            service = Service(directory)
            # So that any command during the status requests is their doing.
            service.configure(jobs={"poll_interval": "1h"})
            try:
                measure(service.start(), language, body)
            finally:
                service.close()


if __name__ == "__main__":
    serve_floor(Path(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else main()
