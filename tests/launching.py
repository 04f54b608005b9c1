"""Jobs made ready for a wrapper, without an engine."""

import itertools

from gridhost.access import OwnFiles
from gridhost.accounts import own_account
from gridmodel.jobspec import JobSpec
from gridmodel.launch import Launch, new_tag
from gridmodel.site.jobs import JobSettings
from jobmanager.sandbox.sandbox import Sandbox

_ids = itertools.count(1)


def shell_job(script, **fields):
    return JobSpec(executable="/bin/sh", arguments=("-c", script), **fields)


def new_launch(directory, spec, held=False, **settings):
    """A launch whose sandbox exists under the directory, which is also the job's origin."""
    job_id, tag = next(_ids), new_tag()
    sandbox = directory / f"sandbox {job_id}"
    sandbox.mkdir()
    spec = spec.model_copy(update={"origin": spec.origin or str(directory)})
    account, doorbell = own_account().name, directory / tag
    return Launch(job_id, tag, account, spec, JobSettings(**settings), sandbox, doorbell, held)


def report_of(launch):
    return Sandbox(launch.sandbox, launch.account, OwnFiles()).report()


def output_of(launch, stream="stdout"):
    path = launch.sandbox / stream
    return path.read_text() if path.exists() else ""
