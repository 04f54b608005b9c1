"""An engine in front of the model batch system, for a child process that has no fixtures."""

from contextlib import asynccontextmanager

from gridhost.access import OwnFiles
from gridmodel.site import Site
from gridmodel.site.backends import BackendSettings
from jobmanager.engine.engine import running_engine
from tests.jobmanager.engine.model import ModelBackend


@asynccontextmanager
async def model_engine(home):
    batch = ModelBackend(BackendSettings(lrms="model"), None, home)
    site = Site(host="ce", backends={"main": {"lrms": "model"}})
    async with running_engine(home, site, {"main": batch}, OwnFiles(), lambda _: True) as engine:
        yield engine, batch
