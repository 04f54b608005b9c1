"""Where a home is, and the names in it that commands and the service must agree on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SYSTEM_HOME = Path("/var/lib/gridce")
SOCKET = "gridce.sock"
BANS = "bans"


def default_home() -> Path:
    return SYSTEM_HOME if os.geteuid() == 0 else own_home()


def own_home() -> Path:
    return Path.home() / ".gridce"


@contextmanager
def socket_address(home: Path) -> Iterator[str]:
    """A name for the home's socket inside the block. Its real path may be too long for one."""
    directory = os.open(home, os.O_PATH)
    try:
        yield f"/proc/self/fd/{directory}/{SOCKET}"
    finally:
        os.close(directory)
