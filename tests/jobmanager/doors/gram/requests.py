"""Good and bad requests that any GRAM service can be asked, each giving states and numbers."""

from tests.live.globus import ACTIVE, DONE, FAILED, UNSUBMITTED

TRUE = "&(executable=/bin/true)"
SLEEP = "&(executable=/bin/sleep)(arguments=60)"
NOWHERE = "https://localhost:1"

RSL = {
    "a plain job": TRUE,
    "a non-zero exit": "&(executable=/bin/false)",
    "two copies": f"{TRUE}(count=2)",
    "a single job": f"{TRUE}(job_type=single)",
    "an environment": f"{TRUE}(environment=(A b))",
    "variables": "&(rsl_substitution=(B /bin))(executable=$(B)/true)(arguments=$(LOGNAME))",
    "a scratch directory": f"{TRUE}(scratch_dir=/tmp)(directory=$(SCRATCH_DIRECTORY))",
    "limits": f"{TRUE}(max_wall_time=5)(save_state=yes)",
    "a dry run": f"{TRUE}(dry_run=yes)",
    "a syntax error": "&(executable=/bin/true",
    "a multi-request": f"+({TRUE})",
    "another operator": "&(executable>/bin/true)",
    "an undefined variable": "&(executable=$(NOTHING))",
    "an unknown attribute": f"{TRUE}(colour=blue)",
    "no executable": "&(count=1)",
    "a count of 0": f"{TRUE}(count=0)",
    "a count in words": f"{TRUE}(count=many)",
    "an unknown job type": f"{TRUE}(job_type=odd)",
    "a malformed environment": f"{TRUE}(environment=A)",
    "two executables": "&(executable=/bin/true /bin/false)",
    "a two_phase in words": f"{TRUE}(two_phase=soon)",
    "another user name": f"{TRUE}(username=somebody)",
    "a missing executable": "&(executable=/no/such/program)",
    "a file that is not executable": "&(executable=/etc/passwd)",
    "a missing directory": f"{TRUE}(directory=/no/such/directory)",
    "a missing stdin": f"{TRUE}(stdin=/no/such/file)",
    "an unwritable stdout": f"{TRUE}(stdout=/no/such/file)",
    "an unwritable stderr": f"{TRUE}(stderr=/no/such/file)",
    "a failed stage-in": f"{TRUE}(directory=/tmp)(file_stage_in=(file:///no/such/file in))",
    "a failed stage-out": f"{TRUE}(directory=/tmp)(file_stage_out=(no-such file:///no/such/out))",
    "an executable that cannot be fetched": "&(executable=file:///no/such/program)",
    "a restart of an unknown job": f"&(restart={NOWHERE}/1/2/)",
    "a restart with an executable": f"{TRUE}(restart={NOWHERE}/1/2/)",
    "a position without a restart": f"{TRUE}(stdout_position=0)",
    "a job ended by a signal": '&(executable=/bin/sh)(arguments=-c "kill -9 $$")',
}


def outcomes(library, gatekeeper):
    """By the request's name: an error number, or a state and a failure code."""
    return {
        "a ping": library.ping(gatekeeper),
        "a ping of jobmanager-fork": library.ping(f"{gatekeeper}/jobmanager-fork"),
        "a ping of an unknown service": library.ping(f"{gatekeeper}/jobmanager-none"),
        "a job for an unknown service": library.submit(f"{gatekeeper}/jobmanager-none", TRUE)[0],
        **_jobs(library, gatekeeper),
        **_queries(library, gatekeeper),
        **_two_phases(library, gatekeeper),
    }


def _jobs(library, gatekeeper):
    answers = {name: library.submit(gatekeeper, rsl, library.url) for name, rsl in RSL.items()}
    return {
        name: error or library.await_callback(contact, DONE | FAILED)
        for name, (error, contact) in answers.items()
    }


def _queries(library, gatekeeper):
    _, job = library.submit(gatekeeper, SLEEP, library.url)
    library.await_callback(job, ACTIVE)
    server = job.rsplit("/", 3)[0]
    return {
        "status": library.status(job),
        "status of an unknown job": library.status(f"{server}/999999/2/"),
        "register": library.register(job, NOWHERE),
        "unregister": library.unregister(job, NOWHERE),
        "unregister again": library.unregister(job, NOWHERE),
        "renew": library.renew(job),
        "an unknown query": library.raw(job, 'protocol-version: 2\r\n"dance"\r\n'),
        "a query of another version": library.raw(job, 'protocol-version: 1\r\n"status"\r\n'),
        "an unknown signal": library.signal(job, 99),
        "a commit without two_phase": library.signal(job, 5),
        "a commit end without two_phase": library.signal(job, 10),
        "a priority": library.signal(job, 4, "10"),
        "a stdio update with another attribute": library.signal(job, 7, "&(invalid=bad)"),
        "the right output sizes": library.signal(job, 8, "0 0"),
        "a wrong output size": library.signal(job, 8, "5 -1"),
        "suspend": library.signal(job, 2, "now"),
        "resume": library.signal(job, 3, "now"),
        "cancel": library.cancel(job),
        "the callback of a cancel": library.await_callback(job, DONE | FAILED),
    }


def _two_phases(library, gatekeeper):
    _, late = library.submit(gatekeeper, f"{TRUE}(two_phase=1)", library.url)
    error, job = library.submit(gatekeeper, f"{SLEEP}(two_phase=600)", library.url)
    return {
        "a two-phase job": error,
        "status before the commit": library.status(job),
        "more time to commit": library.signal(job, 6, "60"),
        "an early commit end": library.signal(job, 10),
        "a commit": library.signal(job, 5) and library.await_callback(job, ACTIVE),
        "a second commit": library.signal(job, 5),
        "stopping the manager": library.signal(job, 9) and library.await_callback(job, FAILED),
        "a restart": library.submit(gatekeeper, f"&(restart={job})", library.url)[0],
        "a commit of the restart": library.signal(job, 5),
        "a cancel after the restart": library.cancel(job),
        "status after the cancel": library.status(job),
        "a cancel of a finished job": library.cancel(job),
        "a commit end": library.signal(job, 10),
        "no commit in time": library.await_callback(late, DONE | FAILED | UNSUBMITTED),
    }
