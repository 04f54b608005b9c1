"""Everything that goes into one job's wrapper."""

import re
import secrets
import string
from pathlib import Path
from typing import NamedTuple

from gridmodel.jobspec import JobSpec
from gridmodel.layout import Layout
from gridmodel.site.jobs import JobSettings

# The oldest PBS allows a job name 15 characters, and a letter must come first.
TAG_LENGTH = 15

# The wrapper exits with this when its own status is not the program's.
SEE_EXIT_RECORD = 125


class Launch(NamedTuple):
    job_id: int
    tag: str
    account: str
    spec: JobSpec
    settings: JobSettings
    layout: Layout
    sandbox_suffix: str = "0"
    held: bool = False
    # The batch queues that it may run in. With none, the batch system chooses.
    queues: tuple[str, ...] = ()
    # Above 1, this is a native array of the jobs from `job_id` on, numbered from 1.
    tasks: int = 1
    # The array index of the job `job_id`, if it is a task.
    task_index: int | None = None
    has_proxy: bool = False

    @property
    def sandbox(self) -> Path:
        return self.layout.sandbox(self.job_id, self.sandbox_suffix)

    @property
    def has_scratch(self) -> bool:
        return self.spec.scratch_parent is not None or self.settings.always_scratch


def is_tag(name: str) -> bool:
    return re.fullmatch(f"g[a-z0-9]{{{TAG_LENGTH - 1}}}", name) is not None


def new_tag() -> str:
    """A random name for the batch job, by which it can be found again after a crash."""
    rest = (secrets.choice(string.ascii_lowercase + string.digits) for _ in range(TAG_LENGTH - 1))
    return "g" + "".join(rest)
