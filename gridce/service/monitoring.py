"""/metrics and /healthz. Both are open to anybody, so neither names a person or a file."""

import time
from collections.abc import Iterator
from pathlib import PurePath

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from gridce.service.reloader import Reloader
from gridhost import journal
from jobmanager.doors.rest.access import Access, Routes
from jobmanager.engine.engine import Engine
from jobmanager.store import search

# Counting every stored job is too much work to do for each stranger who asks.
CENSUS_SECONDS = 1


class Monitoring:
    def __init__(self, engine: Engine, reloader: Reloader) -> None:
        self._engine = engine
        self._reloader = reloader
        self._counted = 0.0
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._jobs = Gauge(
            "gridce_jobs", "Stored jobs.", ["state", "queue", "vo"], registry=registry
        )
        self._seconds = Histogram(
            "gridce_command_seconds", "Time of outside commands.", ["command"], registry=registry
        )
        self._failures = Counter(
            "gridce_command_failures",
            "Outside commands that exited non-zero or did not answer.",
            ["command"],
            registry=registry,
        )
        self._expiry = Gauge(
            "gridce_certificate_expiry_timestamp_seconds",
            "When a certificate ends.",
            ["certificate"],
            registry=registry,
        )
        self._troubles = Gauge(
            "gridce_troubles", "How many faults /healthz lists.", registry=registry
        )
        journal.listeners.append(self._count_command)

    def routes(self) -> Routes:
        routes = Routes()
        routes.add("GET", "/metrics", Access.ANYBODY)(self._metrics)
        routes.add("GET", "/healthz", Access.ANYBODY)(self._health)
        return routes

    async def _metrics(self, request: web.Request) -> web.Response:
        """Prometheus metrics."""
        if time.monotonic() - self._counted > CENSUS_SECONDS:
            self._counted = time.monotonic()
            census = await self._engine.store.read(search.census)
            self._jobs.clear()
            for state, queue, vo, count in census:
                self._jobs.labels(state, queue or "", vo or "").set(count)
        if credential := self._reloader.credential:
            self._expiry.labels("host").set(credential.expires)
        self._troubles.set(len(list(self._faults())))
        headers = {"Content-Type": CONTENT_TYPE_LATEST}
        return web.Response(body=generate_latest(self._registry), headers=headers)

    async def _health(self, request: web.Request) -> web.Response:
        """200 if all is well, and 503 with a list of what is not. The log has the details."""
        faults = list(self._faults())
        health = {"status": "degraded" if faults else "ok", "faults": faults}
        return web.json_response(health, status=503 if faults else 200)

    def _faults(self) -> Iterator[str]:
        yield from (f"{chore.name} fails" for chore in self._engine.chores if chore.trouble)
        yield from (f"the {what} cannot be reloaded" for what in self._reloader.problems)
        if self._reloader.credential and self._reloader.credential.expires < time.time():
            yield "the host certificate has expired"

    def _count_command(self, entry: journal.Entry) -> None:
        name = PurePath(entry.argv[0]).name
        self._seconds.labels(name).observe(entry.seconds)
        self._failures.labels(name).inc(entry.status != 0)
