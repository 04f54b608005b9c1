"""A stand-in for LSF's bsub, which reads its options from the script on stdin."""

import argparse
import calendar
import re
import shlex
import time

from tests.standins.cluster import Answer, Job, Rejected, State

UNITS = {"KB": 2**10, "MB": 2**20, "GB": 2**30, "TB": 2**40}
MAX_USER_PRIORITY = 200
RESOURCES = {"mem", "tmp", "matlab", "model", "ssd", "hname"}
RESERVATIONS = {"course"}

_SIZE = r"(\d+)([KMGT]B)?"
_MINUTES = r"(?:(\d+):)?(\d+)"
_VALUES = {
    "-J": r"([\w.-]+)(?:\[1-(\d+)\])?",
    "-n": r"[1-9]\d*",
    "-W": _MINUTES,
    "-c": _MINUTES,
    "-M": _SIZE,
    "-v": _SIZE,
    "-b": r"\d{4}(:\d\d){4}",
    "-sp": r"\d+",
    "-gpu": r"num=\d+(/task)?",
    "-R": r"(select\[[^]]+\] ?)?(rusage\[\w+=[\w.]+(:\w+=[\w.]+)*\] ?)?(span\[[^]]+\])?",
    "-cwd": "/.*",
    "-L": "/.*",
    **dict.fromkeys(("-q", "-m", "-P", "-o", "-u", "-U"), ".+"),
}
_FLAGS = ("-H", "-r", "-rn", "-B", "-N", "-Ne", "-x")


def bsub(cluster, call):
    options = _options(call)
    name, tasks = re.fullmatch(_VALUES["-J"], options["-J"]).groups()
    slots = int(options.get("-n", 1))
    requirement = options.get("-R", "")
    per_host = _slots_per_host(cluster, slots, requirement)
    asked = options.get("-m", "").split()
    if excluded := re.findall(r"hname!='(.*?)'", requirement):
        asked = [host for host in asked or cluster.hosts if host not in excluded]
        if not asked:
            _refuse("Not enough host(s) currently eligible")
    queues = options.get("-q", next(iter(cluster.queues))).split()
    job = Job(
        call.user,
        name,
        queues[0],
        [cluster.spool(call.stdin)],
        environment=_variables,
        hosts=-(-slots // per_host),
        slots_per_host=per_host,
        candidate_hosts=tuple(asked),
        wall_seconds=_seconds(options.get("-W")),
        cpu_seconds=_seconds(options.get("-c")),
        memory_bytes=_bytes(options.get("-M"), cluster.unit_for_limits),
        not_before=_moment(options.get("-b")),
        state=State.HELD if "-H" in options else State.WAITING,
        details=options | {"script": call.stdin.decode(errors="replace")},
    )
    _check_queues(cluster, job, queues)
    _check_requests(cluster, job, options)
    if int(tasks or 1) > cluster.parameters["MAX_JOB_ARRAY_SIZE"]:
        _refuse("Job array index too large")
    job_id = cluster.submit(job, range(1, int(tasks) + 1) if tasks else [None])
    default = "" if "-q" in options else "default "
    return Answer(f"Job <{job_id}> is submitted to {default}queue <{job.queue}>.\n")


def _slots_per_host(cluster, slots, requirement):
    if tile := re.search(r"ptile=(\d+)", requirement):
        return min(int(tile[1]), slots)
    if "hosts=1" in requirement:
        return slots
    # The model gives every host the same share.
    hosts = -(-slots // max(host.slots for host in cluster.hosts.values()))
    return -(-slots // hosts)


def _variables(job):
    shares = " ".join(f"{host} {job.slots_per_host}" for host in job.placed_on)
    return {"LSB_JOBID": str(job.id), "LSB_JOBINDEX": str(job.task or 0), "LSB_MCPU_HOSTS": shares}


def _refuse(reason):
    raise Rejected(f"{reason}. Job not submitted.", 255)


def _options(call):
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.error = lambda problem: _refuse(f"bsub: {problem}")
    for option in (*_VALUES, *_FLAGS):
        action = "store" if option in _VALUES else "store_true"
        parser.add_argument(option, dest=option, action=action, default=argparse.SUPPRESS)
    lines = re.findall(rb"^#BSUB (.*)", call.stdin, re.MULTILINE)
    words = [word for line in lines for word in shlex.split(line.decode())]
    options = vars(parser.parse_args(words + call.arguments))
    for option, form in _VALUES.items():
        if option in options and not re.fullmatch(form, options[option]):
            _refuse(f"{options[option]}: Bad argument for option {option}")
    return options


def _check_queues(cluster, job, names):
    for name in names:
        if name not in cluster.queues:
            _refuse(f"{name}: No such queue")
    queue = cluster.queues[job.queue]
    if not queue.accepts:
        _refuse("Queue has been closed")
    if queue.wall_seconds and (job.wall_seconds or 0) > queue.wall_seconds:
        _refuse("RUNLIMIT: Cannot exceed queue's hard limit(s)")


def _check_requests(cluster, job, options):
    for host in set(job.candidate_hosts) - cluster.hosts.keys():
        _refuse(f"{host}: Bad host name, host group name or cluster name")
    if not cluster.could_ever_run(job):
        _refuse("Too many processors requested")
    sections = " ".join(re.findall(r"(?:select|rusage)(\[.*?\])", options.get("-R", "")))
    if set(re.findall(r"(?:\[|:|&& )(\w+)", sections)) - RESOURCES:
        _refuse("Bad resource requirement syntax")
    if not 1 <= int(options.get("-sp", 1)) <= MAX_USER_PRIORITY:
        _refuse("Bad user priority")
    if "-U" in options and options["-U"] not in RESERVATIONS:
        _refuse("The reservation ID does not exist")


def _seconds(limit):
    if limit is None:
        return None
    hours, minutes = re.fullmatch(_MINUTES, limit).groups()
    return int(hours or 0) * 3600 + int(minutes) * 60


def _bytes(limit, site_unit):
    if limit is None:
        return None
    amount, unit = re.fullmatch(_SIZE, limit).groups()
    return int(amount) * UNITS[unit or site_unit]


def _moment(text):
    return calendar.timegm(time.strptime(text, "%Y:%m:%d:%H:%M")) if text else 0
