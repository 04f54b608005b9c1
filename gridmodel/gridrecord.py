"""Who submitted a batch job: the CE's half of an accounting record, and its grid-jobmap line."""

import re
import time
from typing import NamedTuple

# Where a home keeps its daily files of these lines.
LOG_DIRECTORY = "gridinfo"

# The format has no escaping, so these would end an item or a line early.
_UNWRITABLE = re.compile(r'["\x00-\x1f\x7f]')


class GridRecord(NamedTuple):
    timestamp: int
    dn: str
    fqans: tuple[str, ...]
    ce_id: str
    grid_id: str
    batch_id: str
    local_user: str

    def line(self) -> str:
        items = [
            ("timestamp", time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.timestamp))),
            ("userDN", self.dn),
            *(("userFQAN", fqan) for fqan in self.fqans),
            ("ceID", self.ce_id),
            ("jobID", self.grid_id),
            ("lrmsID", self.batch_id),
            ("localUser", self.local_user),
        ]
        return " ".join(f'"{key}={_writable(value)}"' for key, value in items) + "\n"

    def log_name(self) -> str:
        return time.strftime("grid-jobmap_%Y%m%d", time.gmtime(self.timestamp))


def _writable(value: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"\\x{ord(match[0]):02X}", value)
