"""A stand-in for Cobalt on a cluster."""

import getopt
import itertools
import os
import time
from functools import partial
from pathlib import Path

from tests.standins.cluster import Answer, Cluster, Host, Job, Kill, Queue, Rejected, State

DOWN = Answer(stderr="component error: Failed to connect to queue-manager: \n", status=1)

_STATES = {State.WAITING: "queued", State.HELD: "user_hold", State.RUNNING: "running"}
_LONG_OPTIONS = ["jobname=", "proccount=", "cwd=", "kernel=", "attrs=", "preemptable"]


class CobaltCluster(Cluster):
    """One node, with the queues default (two days) and short (an hour). A job takes whole nodes."""

    def __init__(self, directory):
        queues = {"default": Queue(wall_seconds=48 * 3600), "short": Queue(wall_seconds=3600)}
        super().__init__(directory, queues, {"node1": Host(1)})
        self.accounting = directory / "log"
        self.on_end = self._log_end

    def __enter__(self):
        super().__enter__()
        self.accounting.mkdir()
        commands = {
            "qsub": self._qsub,
            "qstat": self._qstat,
            "qdel": self._qdel,
            "qhold": partial(self._hold_or_release, self.hold),
            "qrls": partial(self._hold_or_release, self.release),
            "nodelist": self._nodelist,
        }
        for name, command in commands.items():
            self.install(name, command, DOWN)
        return self

    def _qsub(self, call):
        options, [name] = _options(call.arguments)
        script = Path(options.get("--cwd", call.directory), name.replace(" ", ""))
        if not script.is_file():
            raise Rejected(f"command {script} not found, or is not a file")
        if not script.stat().st_mode & 0o100:
            raise Rejected(f"command {script} is not executable")
        lines = script.read_bytes().split(b"\n")[1:]
        directives = itertools.takewhile(lambda line: line.startswith(b"#COBALT "), lines)
        words = [word for line in directives for word in line.decode().split()[1:]]
        options = _options(words)[0] | options
        attributes = dict(
            each.split("=") for each in options.get("--attrs", "").split(":") if "=" in each
        )
        job = Job(
            call.user,
            options.get("--jobname", "-"),
            options.get("-q", "default"),
            [str(script)],
            environment=self._variables,
            hosts=_required(options, "-n", "nodecount"),
            candidate_hosts=tuple(filter(None, attributes.get("location", "").split(","))),
            wall_seconds=_required(options, "-t", "time") * 60,
            state=State.HELD if "-h" in options else State.WAITING,
            details=options,
        )
        self._admit(job)
        return Answer(f"{self.submit(job)}\n")

    def _variables(self, job):
        nodes = self.directory / f"cobalt.{job.id}"
        nodes.write_text("".join(f"{host}\n" for host in job.placed_on))
        return {"COBALT_JOBID": str(job.id), "COBALT_NODEFILE": str(nodes)}

    def _admit(self, job):
        queue = self.queues.get(job.queue)
        if not 0 < job.hosts <= len(self.hosts):
            raise Rejected("node count out of realistic range")
        if 0 < job.wall_seconds < 300:
            _fault("Walltime less than minimum")
        if not queue:
            _fault(f"trying to add job to non-existent queue '{job.queue}'")
        if not queue.accepts:
            _fault(f"The '{job.queue}' queue is draining")
        job.wall_seconds = job.wall_seconds or queue.wall_seconds
        if not job.wall_seconds:
            _fault(f'No Max Walltime default or for queue "{job.queue}" defined')
        if job.wall_seconds > (queue.wall_seconds or job.wall_seconds):
            _fault(f"Walltime greater than the '{job.queue}' queue max walltime")

    def _listed(self, words=()):
        for word in words:
            if not word.isdigit():
                raise Rejected(f"jobid must be an integer: {word}")
        live = [job for job in self.jobs if job.state is not State.ENDED]
        return [job for job in live if not words or str(job.id) in words]

    def _qstat(self, call):
        pairs, ids = getopt.getopt(call.arguments, "lQ", ["header="])
        options = dict(pairs)
        if "-l" not in options:
            raise Rejected("the stand-in answers only in the long format")
        if "-Q" in options:
            return _vertical(["Name", "MaxTime", "State"], map(self._queue_fields, self.queues))
        jobs = self._listed(ids)
        if ids and not jobs:
            return Answer(status=1)
        return _vertical(options["--header"].split(":"), map(_job_fields, jobs))

    def _queue_fields(self, name):
        queue = self.queues[name]
        state = "draining" if not queue.accepts else "running" if queue.starts else "stopped"
        limit = queue.wall_seconds and _clock(queue.wall_seconds)
        return {"Name": name, "MaxTime": limit, "State": state}

    def _nodelist(self, call):
        rows = [("Host", "Queue", "State", "Backfill")]
        for name, host in self.hosts.items():
            state = "allocated" if self.used_slots(name) else "idle" if host.up else "down"
            rows.append((name, ":".join(self.queues), state, "-"))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        header, *lines = ("  ".join(map(str.ljust, row, widths)) for row in rows)
        return Answer("\n".join([header, "=" * (len(header) + 2), *lines, ""]))

    def _qdel(self, call):
        for job in self._listed(call.arguments):
            if job.owner == call.user:
                self._log("D", job, {"force": False, "requester": call.user, "user": job.owner})
                self.kill(job, by=call.user)
        return Answer()

    def _hold_or_release(self, move, call):
        jobs = {str(job.id): job for job in self._listed(call.arguments) if job.owner == call.user}
        for job in jobs.values():
            move(job)
        return Answer("".join(f"job {id} not found\n" for id in call.arguments if id not in jobs))

    def _log_end(self, job):
        if job.started is None:
            return
        if job.killed is Kill.WALL_TIME:
            self._log("A", job, {"user": job.owner})
        code = os.waitstatus_to_exitcode(job.wait_status)
        values = {
            "Exit_status": code if code >= 0 else 128 - code,
            "Resource_List.ncpus": job.details.get("--proccount", job.hosts),
            "Resource_List.nodect": job.hosts,
            "args": "",
            "ctime": job.submitted,
            "end": job.ended,
            "exe": f'"{job.argv[0]}"',
            "exec_host": ":".join(job.placed_on),
            "group": "unknown",
            "jobname": job.name,
            "queue": job.queue,
            "resources_used.walltime": _clock(job.ended - job.started),
            "start": job.started,
            "user": job.owner,
        }
        self._log("E", job, values)

    def _log(self, kind, job, values):
        text = " ".join(f"{key}={value}" for key, value in values.items())
        with (self.accounting / time.strftime("%Y%m%d")).open("a") as log:
            print(time.strftime("%m/%d/%Y %H:%M:%S"), kind, job.id, text, sep=";", file=log)


def _fault(reason):
    raise Rejected(f'<Fault 1001: "{reason}">')


def _options(words):
    try:
        pairs, rest = getopt.getopt(words, "hn:t:q:A:M:o:e:", _LONG_OPTIONS)
    except getopt.GetoptError as error:
        raise Rejected(f"qsub: error: no such option: {error.opt}", 2) from None
    return dict(pairs), rest


def _required(options, option, meaning):
    if not options.get(option, "").isdigit():
        raise Rejected(f"'{meaning}' not provided")
    return int(options[option])


def _vertical(header, rows):
    first, *rest = header
    width = max(map(len, header)) + 1
    lines = []
    for row in rows:
        lines += [f"{first}: {row[first]}", *(f"    {key:{width}}: {row[key]}" for key in rest), ""]
    return Answer("".join(f"{line}\n" for line in lines))


def _job_fields(job):
    now = time.time()
    return {
        "JobID": f"{job.id:5}",
        "JobName": job.name,
        "User": job.owner,
        "State": job.details.get("state") or ("killing" if job.killed else _STATES[job.state]),
        "Queue": job.queue,
        "Nodes": job.hosts,
        "Procs": job.details.get("--proccount", job.hosts),
        "WallTime": _clock(job.wall_seconds),
        "QueuedTime": _clock((job.started or now) - job.submitted),
        "RunTime": _clock(now - job.started) if job.started else "N/A",
    }


def _clock(seconds):
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
