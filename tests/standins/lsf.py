"""A stand-in for LSF 10.1 or, with `legacy`, for a release that has no -json."""

import getopt
import os
import re
import time
from functools import partial

from tests.standins import lsf_text
from tests.standins.cluster import Answer, Cluster, Host, Kill, Queue, Rejected, State
from tests.standins.lsf_bsub import bsub

DOWN = Answer(stderr="LSF is down. Please wait ...\n", status=255)

STATES = {
    State.WAITING: "PEND",
    State.HELD: "PSUSP",
    State.RUNNING: "RUN",
    State.SUSPENDED: "USUSP",
}
_KILLS = {
    None: (0, ""),
    Kill.WALL_TIME: (5, "TERM_RUNLIMIT: job killed after reaching LSF run time limit"),
    Kill.EVICTED: (11, "TERM_REQUEUE_ADMIN: job killed and requeued by root or LSF administrator"),
    Kill.CPU_TIME: (12, "TERM_CPULIMIT: job killed after reaching LSF CPU usage limit"),
    Kill.CANCELLED: (14, "TERM_OWNER: job killed by owner"),
    Kill.MEMORY: (16, "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit"),
}


class LSFCluster(Cluster):
    """One host of 8 slots, with the queues normal and short (an hour)."""

    def __init__(self, directory):
        queues = {"normal": Queue(), "short": Queue(wall_seconds=3600, cpu_seconds=1800)}
        super().__init__(directory, queues, {"node1": Host(8)})
        self.unit_for_limits = "KB"
        self.legacy = False
        self.parameters = {"ABS_RUNLIMIT": "Y", "MAX_JOB_ARRAY_SIZE": 1000}
        # By queue, its HOSTS. The other queues use all hosts.
        self.queue_hosts = {}
        self.host_groups = {}
        self.memory_limits = {}
        self.accounting = directory / "lsb.acct"
        self.on_end = self._log

    def __enter__(self):
        super().__enter__()
        commands = {
            "bsub": partial(bsub, self),
            "lsid": self._lsid,
            "bparams": self._bparams,
            "bjobs": self._bjobs,
            "bhosts": self._bhosts,
            "bqueues": self._bqueues,
            "bkill": partial(self._control, "terminated", [self.kill]),
            "bstop": partial(self._control, "stopped", [self.hold, self.suspend]),
            "bresume": partial(self._control, "resumed", [self.release, self.resume]),
        }
        for name, command in commands.items():
            self.install(name, command, DOWN)
        return self

    def _lsid(self, _):
        release = (
            "Platform LSF Standard 9.1.3.0" if self.legacy else "Spectrum LSF Standard 10.1.0.14"
        )
        return Answer(f"IBM {release}, Jul 04 2023\n\nMy cluster name is c1\nMy master name is m\n")

    def _bparams(self, _):
        return Answer("".join(f"\t{name} = {value}\n" for name, value in self.parameters.items()))

    def _named(self, word):
        found = re.fullmatch(r"(\d+)(?:\[(\d+)\])?", word)
        if not found:
            raise Rejected(f"{word}: Illegal job ID.", 255)
        if int(found[1]) == 0:
            return list(self.jobs)
        return self.find(int(found[1]), int(found[2] or 0) or None)

    def _control(self, verb, moves, call):
        done = complaints = ""
        for word in call.arguments:
            jobs = self._named(word)
            live = [job for job in jobs if job.state is not State.ENDED]
            if not live:
                reason = "Job has already finished" if jobs else "No matching job found"
                complaints += f"Job <{word}>: {reason}\n"
            elif call.user not in ("root", live[0].owner):
                complaints += f"Job <{word}>: User permission denied\n"
            else:
                for job in live:
                    any(move(job) for move in moves)
                done += f"Job <{word}> is being {verb}\n"
        return Answer(done, complaints, 255 if complaints else 0)

    def _bjobs(self, call):
        options, ids = self._options(call, "du:")
        if ids:
            jobs = [job for word in ids for job in self._named(word)]
        else:
            jobs = [job for job in self.jobs if options.get("-u", call.user) in ("all", job.owner)]
            jobs = [job for job in jobs if (job.state is State.ENDED) == ("-d" in options)]
        if self.legacy:
            return lsf_text.bjobs(options, ids, [(job, _job_fields(job)) for job in jobs])
        return _json("bjobs", "JOBS", options, map(_job_fields, jobs))

    def _bhosts(self, call):
        options, asked = self._options(call, "X")
        names = [
            host for each in asked for host in self.host_groups.get(each, [each])
        ] or self.hosts
        for name in set(names) - self.hosts.keys():
            raise Rejected(f"{name}: Bad host name, host group name or cluster name", 255)
        if self.legacy:
            return lsf_text.bhosts(map(self._host_fields, names))
        return _json("bhosts", "HOSTS", options, map(self._host_fields, names))

    def _bqueues(self, call):
        options, _ = self._options(call)
        if self.legacy:
            return lsf_text.bqueues(options, map(self._queue_fields, self.queues))
        return _json("bqueues", "QUEUES", options, map(self._queue_fields, self.queues))

    def _options(self, call, letters=""):
        if self.legacy and "-json" in call.arguments:
            raise Rejected("illegal option -- j\nUsage: bjobs [-h] [-V] [-w | -l]", 255)
        if not self.legacy and "-json" not in call.arguments:
            raise Rejected("the stand-in for 10.1 answers only in JSON", 255)
        arguments = [each for each in call.arguments if each != "-json"]
        options, rest = getopt.getopt(arguments, ("lwW" if self.legacy else "o:") + letters)
        return dict(options), rest

    def _host_fields(self, name):
        host, used = self.hosts[name], self.used_slots(name)
        status = "unavail" if not host.up else "ok" if used < host.slots else "closed_Full"
        return {"host_name": name, "status": status, "max": host.slots, "njobs": used}

    def _queue_fields(self, name):
        queue = self.queues[name]
        doors, work = "Open" if queue.accepts else "Closed", "Active" if queue.starts else "Inact"
        return {
            "queue_name": name,
            "status": f"{doors}:{work}",
            "max_runlimit": _minutes(queue.wall_seconds),
            "max_cpulimit": _minutes(queue.cpu_seconds),
            "max_memlimit": self.memory_limits.get(name, ""),
            "hosts": self.queue_hosts.get(name, "all"),
        }

    def _log(self, job):
        hosts = [host for host in job.placed_on for _ in range(job.slots_per_host)]
        submitted, status = int(job.submitted), job.wait_status
        fields = [
            *("JOB_FINISH", "10.1", int(job.ended), job.id, 1000, 33554450, job.slots, submitted),
            *(0, 0, int(job.started or 0), job.owner, job.queue, job.details.get("-R", "")),
            *("", "", "front", "/", "", "/dev/null", "", f"{submitted}.{job.id}"),
            *(len(job.candidate_hosts), *job.candidate_hosts, len(hosts), *hosts),
            *(64 if status == 0 else 32, 1.0, _name(job), job.details["script"].replace("\n", ";")),
            *(round(job.cpu_used, 6), 0.0, *[-1] * 17, "", job.details.get("-P", "default")),
            *(status or 0, job.slots, "/bin/sh", "", job.task or 0, job.peak_memory_kb, 0),
            *("", "", "", "", 0, "", _KILLS[job.killed][0], "", -1),
        ]
        with self.accounting.open("a") as log:
            print(*map(_logged, fields), file=log)


def _json(command, noun, options, rows):
    """As LSF lays it out, and with no escaping."""
    try:
        records = [
            ",\n".join(f'      "{field.upper()}":"{row[field]}"' for field in options["-o"].split())
            for row in rows
        ]
    except KeyError as field:
        raise Rejected(f"{field} is not a valid field name.", 255) from None
    body = ",\n".join(f"    {{\n{record}\n    }}" for record in records)
    head = f'  "COMMAND":"{command}",\n  "{noun}":{len(records)},'
    return Answer(f'{{\n{head}\n  "RECORDS":[\n{body}\n  ]\n}}\n')


def _job_fields(job):
    now = job.ended or time.time()
    code = os.waitstatus_to_exitcode(job.wait_status or 0)
    return {
        "jobid": job.id,
        "jobindex": job.task or 0,
        "job_name": _name(job),
        "stat": STATES.get(job.state, "DONE" if job.wait_status == 0 else "EXIT"),
        "user": job.owner,
        "queue": job.queue,
        "nreq_slot": job.slots,
        "exit_code": (code if code > 0 else 128 - code) if code else "",
        "exit_reason": _KILLS[job.killed][1],
        "pend_reason": "Job slot limit reached;" if job.state is State.WAITING else "",
        "pend_time": int((job.started or now) - job.submitted),
        "run_time": f"{int(now - (job.started or now))} second(s)",
        "runtimelimit": job.wall_seconds / 60 if job.wall_seconds else "",
    }


def _name(job):
    return f"{job.name}[{job.task}]" if job.task else job.name


def _minutes(seconds):
    return f"{seconds / 60:.1f} min" if seconds else ""


def _logged(field):
    return '"' + field.replace('"', '""') + '"' if isinstance(field, str) else field
