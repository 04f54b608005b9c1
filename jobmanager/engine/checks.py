"""What can be refused from a job's description alone."""

import re

from gridmodel.causes import Cause
from gridmodel.errors import Refused
from gridmodel.jobspec import JobSpec
from lrms.backend import AnyBackend

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def check_job(spec: JobSpec, backend: AnyBackend) -> None:
    locations = {
        "executable": spec.executable,
        "stdin": spec.stdin,
        "stdout": spec.stdout,
        "stderr": spec.stderr,
    }
    staged = [f"a URL as {name}" for name, each in locations.items() if _URL.match(each or "")]
    lists = {
        "files to stage in": spec.stage_in,
        "files to stage out": spec.stage_out,
        "files to clean up": spec.clean_up,
    }
    staged += [name for name, files in lists.items() if files]
    if staged:
        raise Refused(
            f"the job has {' and '.join(staged)}, and gridce does not stage files",
            cause=Cause.UNSUPPORTED,
            remedy="name files that the worker can reach",
        )
    backend.check(spec)
