"""The jobs in the job store, as the plain values that an accounting audit takes."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache

from sqlalchemy import select

from accounting.audit import Accepted
from gridce.installation import Installation
from gridhost.database import Database
from gridmodel.errors import BadConfiguration
from jobmanager.store.job import Job
from jobmanager.store.tables import SCHEMA, jobs
from lrms.backend import AnyBackend


def accepted_jobs(installation: Installation) -> Iterator[Accepted]:
    @cache
    def backend(name: str) -> AnyBackend | None:
        try:
            # `gridce run --lrms` can name a back end that is not configured.
            return Installation(installation.home, installation.config, name).backend()
        except BadConfiguration:
            return None

    path = installation.home / "jobs.db"
    if not path.exists():
        return
    with closing(Database(path, SCHEMA)) as store, store.reading() as connection:
        for row in connection.execute(select(*jobs.c[Job._fields]).order_by(jobs.c.id)):
            job = Job.from_row(row)
            yield _accepted(job, backend(job.backend))


def _accepted(job: Job, backend: AnyBackend | None) -> Accepted:
    batch_id = job.batch_id
    if backend and batch_id:
        batch_id = backend.array_id(batch_id)
    if not backend:
        excuse = f"its back end, {job.backend}, is no longer configured"
    elif not job.state.is_final:
        excuse = f"it is still {job.state}"
    elif job.started is None and job.exit_code is None:
        excuse = f"it never ran ({job.state}: {job.reason})"
    else:
        excuse = ""
    lrms = backend.lrms if backend else job.backend
    return Accepted(job.id, job.created, lrms, job.account, batch_id, job.batch_task, excuse)
