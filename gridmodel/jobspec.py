"""The one description of a job, which every job language parses to."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MAX_COUNT = 1_000_000
MAX_SECONDS = 2**31 - 1
MAX_BYTES = 2**62

# Stands, anywhere in a value, for the scratch directory, whose name only the worker knows.
SCRATCH_DIRECTORY = "/<gridce scratch directory>"

# No program can be handed a NUL.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Location = Annotated[Text, StringConstraints(min_length=1)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[^\x00=]+$")]

# Queues and projects go into batch directives, which have no quoting.
BATCH_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,254}"
BatchName = Annotated[str, StringConstraints(pattern=f"^{BATCH_NAME}$")]

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Seconds = Annotated[int, Field(ge=1, le=MAX_SECONDS)]
Bytes = Annotated[int, Field(ge=1, le=MAX_BYTES)]


class JobType(StrEnum):
    SINGLE = "single"  # one copy of the program, with `count` slots to itself
    MULTIPLE = "multiple"  # a copy of the program in each of `count` slots
    MPI = "mpi"


class Frozen(BaseModel):
    """A value that cannot change and has no keys but its own."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Transfer(Frozen):
    """A file to copy before or after the job. One end is a path and the other a URL."""

    source: Location
    destination: Location


class JobSpec(Frozen):
    """What to run and what it needs, in seconds and bytes.

    Relative paths start at `directory`, which starts at `origin`, which is by default the
    account's home. A job that has a scratch directory and no `directory` runs in the former.
    """

    executable: Location
    arguments: tuple[Text, ...] = ()
    environment: dict[VariableName, Text] = {}
    library_path: tuple[Location, ...] = ()

    origin: Location | None = None
    directory: Location | None = None
    # Where to make a private directory that lasts as long as the job. Empty: where the site says.
    scratch_parent: Text | None = None
    stdin: Location | None = None
    # With no name, the stream is kept in the job's sandbox.
    stdout: Location | None = None
    stderr: Location | None = None

    stage_in: tuple[Transfer, ...] = ()
    stage_out: tuple[Transfer, ...] = ()
    clean_up: tuple[Location, ...] = ()

    job_type: JobType = JobType.MULTIPLE
    count: Count = 1
    host_count: Count | None = None
    queue: BatchName | None = None
    project: BatchName | None = None

    wall_seconds: Seconds | None = None
    # These three are for each slot.
    cpu_seconds: Seconds | None = None
    min_memory_bytes: Bytes | None = None
    max_memory_bytes: Bytes | None = None

    @property
    def copies(self) -> int:
        """How many times the jobwrapper starts the program."""
        return self.count if self.job_type is JobType.MULTIPLE else 1
