"""The jobs that the controller lists, read a row at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gridmodel.errors import TryLater
from gridmodel.launch import TAG_LENGTH
from gridmodel.text import one_line
from lrms.backend import BatchOutcome
from lrms.slurm import states

# A name is printed raw, line breaks and all. At a fixed width it cannot pass for another row.
_NAME_BYTES = TAG_LENGTH + 1
_FORMAT = f"JobArrayID:|,State:|,exit_code:|,Reason:|,Name:{_NAME_BYTES}"
ARGUMENTS = ("--noheader", "--all", "--array", "--states=all", f"--Format={_FORMAT}")


class Row(NamedTuple):
    batch_id: str
    state: str
    wait_status: int
    reason: str
    name: str

    @property
    def has_ended(self) -> bool:
        return self.state in states.ENDED

    def outcome(self) -> BatchOutcome:
        code, signal = self.wait_status >> 8 & 0xFF, self.wait_status & 0x7F
        return states.outcome(self.batch_id, self.state, code, signal)


def read_rows(output: Iterable[bytes]) -> Iterator[Row]:
    lines = iter(output)
    for line in lines:
        try:
            *fields, name = line.split(b"|", 4)
            while len(name) <= _NAME_BYTES:
                name += next(lines)
            batch_id, state, status, reason = (each.decode(errors="replace") for each in fields)
            row = Row(batch_id, state, int(status), reason, name.decode(errors="replace").rstrip())
        except (ValueError, StopIteration):
            raise TryLater(f"squeue's output is cut short or odd: {one_line(line)}") from None
        yield row
