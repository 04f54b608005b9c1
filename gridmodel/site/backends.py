"""The `backends` section: how to reach each batch system."""

from typing import Any

from gridmodel.jobspec import Frozen
from gridmodel.site.values import AbsolutePath, Duration, LowerName


class BackendSettings(Frozen):
    lrms: LowerName
    bin_directory: AbsolutePath | None = None
    environment: dict[str, str] = {}
    timeout: Duration = 60
    accounting_log: AbsolutePath | None = None
    # Each back end has its own model for these.
    options: dict[str, Any] = {}
