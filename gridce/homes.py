"""Where a home is, and the names in it that commands and the service must agree on."""

import os
from pathlib import Path

SYSTEM_HOME = Path("/var/lib/gridce")
SOCKET = "gridce.sock"
BANS = "bans"


def default_home() -> Path:
    return SYSTEM_HOME if os.geteuid() == 0 else Path.home() / ".gridce"
