"""The host's Unix accounts."""

import os
import pwd
from pathlib import Path
from typing import NamedTuple

from gridmodel.errors import BadConfiguration


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    home: Path


def own_account() -> Account:
    """The account that this process runs as."""
    uid = os.geteuid()
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        raise BadConfiguration(f"user id {uid} has no account on this host") from None
    return Account(entry.pw_name, entry.pw_uid, entry.pw_gid, Path(entry.pw_dir))
