"""The stand-in's listings in the layouts of an LSF that has no -json."""

import time

from tests.standins.cluster import Answer

_JOB_COLUMNS = (
    "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME  "
    "PROJ_NAME CPU_USED MEM SWAP PIDS START_TIME FINISH_TIME\n"
)
_WIDTH, _INDENT = 79, 21
_RULE = "-" * 78 + "\n"


def bjobs(options, ids, jobs):
    if not jobs:
        words = f"Job <{ids[0]}> is not found" if ids else "No unfinished job found"
        return Answer(stderr=f"{words}\n", status=255)
    if "-l" in options:
        return Answer(_RULE.join(_long(*each) for each in jobs))
    return Answer(_JOB_COLUMNS + "".join(_row(*each) for each in jobs))


def bhosts(hosts):
    rows = ("{host_name:18} {status:15} - {max:6} {njobs:6} 0 0 0 0\n".format(**h) for h in hosts)
    return Answer("HOST_NAME STATUS JL/U MAX NJOBS RUN SSUSP USUSP RSV\n" + "".join(rows))


def bqueues(options, queues):
    if "-l" in options:
        return Answer(_RULE.join(map(_long_queue, queues)))
    rows = ("{queue_name:15} 30 {status:15} - - - - 0 0 0 0\n".format(**each) for each in queues)
    return Answer("QUEUE_NAME PRIO STATUS MAX JL/U JL/P JL/H NJOBS PEND RUN SUSP\n" + "".join(rows))


def _row(job, fields):
    hosts = ":".join(f"{job.slots_per_host}*{host}" for host in job.placed_on) or "   -    "
    submitted, started, ended = (
        time.strftime("%m/%d-%H:%M:%S", time.gmtime(each)) if each else "- "
        for each in (job.submitted, job.started, job.ended)
    )
    start = "{jobid:<7} {user:7} {stat:5} {queue:10} front      ".format(**fields)
    usage = "default    000:00:00.00 0      0       - "
    return f"{start} {hosts:11} {fields['job_name']:10} {submitted} {usage} {started} {ended}\n"


def _long(job, fields):
    number = f"{job.id}[{job.task}]" if job.task else job.id
    about = "Job Name <{job_name}>, User <{user}>, Project <default>, Status <{stat}>, "
    command = job.details.get("script", "").replace("\n", ";")
    lines = [
        "",
        f"Job <{number}>, {about.format(**fields)}Queue <{job.queue}>, Command <{command}>",
    ]
    events = [(job.submitted, "Submitted from host <front>, CWD </>;")]
    events += [(job.started, "Started on <node1>;")]
    if fields["exit_code"]:
        events += [(job.ended, f"Exited with exit code {fields['exit_code']}. The CPU time used")]
    if fields["exit_reason"]:
        events += [(job.ended, f"Completed <exit>; {fields['exit_reason']}.")]
    lines += [f"{time.asctime(time.gmtime(when))[:19]}: {what}" for when, what in events if when]
    if fields["pend_reason"]:
        lines += [" PENDING REASONS:", f" {fields['pend_reason']}"]
    return "".join(map(_wrapped, [*lines, "", " SCHEDULING PARAMETERS:"]))


def _wrapped(line):
    step = _WIDTH - _INDENT
    rest = (" " * _INDENT + line[start : start + step] for start in range(_WIDTH, len(line), step))
    return "\n".join([line[:_WIDTH], *rest]) + "\n"


def _long_queue(queue):
    limits = {name.upper(): queue[f"max_{name}"] for name in ("cpulimit", "runlimit")}
    names = "".join(f" {name:24}" for name, amount in limits.items() if amount)
    amounts = "".join(f" {amount + ' of node1':24}" for amount in limits.values() if amount)
    size = queue["max_memlimit"]
    memory = f"\n STACKLIMIT MEMLIMIT PROCESSLIMIT\n   2048 K {size}    5\n" if size else ""
    return (
        f"\nQUEUE: {queue['queue_name']}\n  -- No description provided.\n\n"
        "DEFAULT LIMITS:\n RUNLIMIT\n 5.0 min of node1\n\n"
        f"MAXIMUM LIMITS:\n{names}\n{amounts}\n{memory}\nUSERS: all\nHOSTS:  {queue['hosts']} \n"
    )
