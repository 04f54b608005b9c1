"""The `jobs` section: how jobs are wrapped and watched."""

from pathlib import Path

from gridmodel.jobspec import Frozen
from gridmodel.site.values import AbsolutePath, Duration


class JobSettings(Frozen):
    poll_interval: Duration = 5
    stuck_after: Duration = 120
    # Long enough for a batch log to be flushed and an NFS client's cache to expire.
    lost_after: Duration = 60
    environment_files: tuple[AbsolutePath, ...] = (Path("/etc/profile.d/grid-env.sh"),)
    scratch_parent: AbsolutePath | None = None
    always_scratch: bool = False
