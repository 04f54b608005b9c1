"""The `backends` section: how to reach each batch system."""

import re
from typing import Annotated, Any

from pydantic import StringConstraints

from gridmodel.jobspec import Frozen
from gridmodel.site.values import AbsolutePath, Duration, LowerName


class BackendSettings(Frozen):
    lrms: LowerName
    bin_directory: AbsolutePath | None = None
    environment: dict[str, str] = {}
    timeout: Duration = 60
    accounting_log: AbsolutePath | None = None
    # The start of a command that runs a program in each slot. `{count}` stands for their number.
    mpi_launcher: tuple[str, ...] | None = None
    # The site resources that jobs may name.
    allowed_resources: tuple[str, ...] = ()
    # A job's native option must match the whole of one of these.
    allowed_native_options: tuple[re.Pattern[str], ...] = ()
    # Without it, workers reach the service over HTTPS. The rest of this group is for that.
    shared_home: bool = True
    service_url: Annotated[str, StringConstraints(pattern=r"^https://[!-~]+$")] | None = None
    worker_ca_directory: AbsolutePath | None = None
    worker_interval: Duration = 10
    worker_patience: Duration = 12 * 3600
    # Each back end has its own model for these.
    options: dict[str, Any] = {}
