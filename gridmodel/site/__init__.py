"""A site's configuration, with a module per section of gridce.yaml."""

import socket

from pydantic import Field

from gridmodel.jobspec import Frozen
from gridmodel.site.accounting import AccountingSettings
from gridmodel.site.backends import BackendSettings
from gridmodel.site.info import InfoSettings
from gridmodel.site.jobs import JobSettings
from gridmodel.site.values import Name

GATEKEEPER_PORT = 2119


class Site(Frozen):
    name: Name = "LOCAL"
    host: Name = Field(default_factory=socket.gethostname)
    # The VO that jobs are accounted to when they come with no grid identity.
    local_vo: Name = "local"
    # The first one is the default.
    backends: dict[Name, BackendSettings] = Field(
        default={"fork": BackendSettings(lrms="fork")}, min_length=1
    )
    jobs: JobSettings = JobSettings()
    info: InfoSettings = InfoSettings()
    accounting: AccountingSettings = AccountingSettings()

    def contact(self, lrms: str) -> str:
        """The GRAM contact string of a batch system's job manager."""
        return f"{self.host}:{GATEKEEPER_PORT}/jobmanager-{lrms}"

    def ce_id(self, lrms: str, queue: str) -> str:
        """The name of a queue in GLUE and in accounting records."""
        return f"{self.contact(lrms)}-{queue}"
