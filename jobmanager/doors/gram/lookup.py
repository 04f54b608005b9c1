"""From a job contact to the job, for whoever may see it."""

from functools import partial

from gridmodel.caller import Caller, Right
from jobmanager.doors.gram import records
from jobmanager.doors.gram.contact import Contact
from jobmanager.doors.gram.errors import GramError
from jobmanager.doors.gram.records import GramJob
from jobmanager.engine.desk import Desk
from jobmanager.languages.rsl.codes import GramCode, excerpt
from jobmanager.store.job import Job


async def find(
    desk: Desk,
    caller: Caller,
    url_or_path: str,
    right: Right = Right.READ,
    missing: GramCode = GramCode.NO_SUCH_JOB,
) -> tuple[GramJob, Job]:
    if contact := Contact.parse(url_or_path):
        query = partial(records.find_job, contact=contact)
        if found := await desk.job_found_by(caller, query, right):
            return found
    raise GramError(missing, f"you have no job with the contact {excerpt(url_or_path, 200)}")
