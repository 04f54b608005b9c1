"""What the stand-ins for OpenPBS and Torque share. Their words are those of recorded output."""

import getopt
import os
import re
import shlex
import time
from calendar import timegm

from tests.standins.cluster import Answer, Job, Kill, Rejected, State

SERVER = "pbs.example.org"
_LETTERS = {State.WAITING: "Q", State.HELD: "H", State.RUNNING: "R", State.SUSPENDED: "S"}


def clock(seconds):
    seconds = int(seconds)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def job_id(job):
    return f"{job.id}{'' if job.task is None else f'[{job.task}]'}.{SERVER}"


def as_text(heading, entries, indent=4):
    return "".join(
        f"{heading}{name}\n"
        + "".join(f"{' ' * indent}{key} = {value}\n" for key, value in attributes.items())
        + "\n"
        for name, attributes in entries
    )


def parse(program, arguments, letters):
    try:
        return getopt.getopt(arguments, letters)
    except getopt.GetoptError as error:
        raise Rejected(f"{program}: invalid option -- '{error.opt}'\nusage: ...", 2) from None


def _valid(pattern, text, name):
    if not (match := re.fullmatch(pattern, text)):
        raise Rejected(f"qsub: Illegal attribute or resource value Resource_List.{name}", 166)
    return match


def duration(resources, name):
    if name not in resources:
        return None
    parts = _valid(r"(?:(?:(\d+):)?(\d+):)?(\d+)", resources[name], name).groups("0")
    return sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=True))


def size(resources, name):
    number, prefix = _valid(r"(\d+)([kmg]?)b?", resources.get(name, "0"), name).groups()
    return int(number) << 10 * " kmg".index(prefix or " ")


class Server:
    """A subclass gives the options, resources, formats and codes of one system."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.log = cluster.directory / "server_priv/accounting"
        self.log.mkdir(parents=True)
        self.environment = {"PATH": cluster.path, "PBS_HOME": str(cluster.directory)}
        self.keeps_history = True
        self.caller_is_operator = True
        # More of the server's attributes, and the most jobs and tasks that may be in its queues.
        self.settings = {"query_other_jobs": True}
        self.max_queued = None
        cluster.on_end = self.write_log
        for name in self.commands:
            complaint = f"Connection refused\n{name}: cannot connect to server {SERVER}\n"
            cluster.install(name, getattr(self, name), Answer(stderr=complaint, status=162))

    def qsub(self, call):
        options, resources = self.requests(call)
        name = options.get("-q", next(iter(self.cluster.queues)))
        if not (queue := self.cluster.queues.get(name)):
            raise Rejected("qsub: Unknown queue", 170)
        if not queue.accepts:
            raise Rejected("qsub: Queue is not enabled", 173)
        start = options.get("-a") and timegm(time.strptime(options["-a"], "%Y%m%d%H%M.%S"))
        job = Job(
            call.user,
            options.get("-N", "STDIN"),
            name,
            [options.get("-S", "/bin/sh"), self.cluster.spool(call.stdin)],
            self.variables,
            wall_seconds=duration(resources, "walltime"),
            cpu_seconds=duration(resources, "cput"),
            not_before=start or 0,
            state=State.HELD if "-h" in options else State.WAITING,
            details={"options": options, "resources": resources},
        )
        self.place(job, options, resources)
        if (job.wall_seconds or 0) > (queue.wall_seconds or float("inf")):
            raise Rejected(*self.over_limit)
        first, last = map(int, options.get(self.array_option, "1-1").split("-"))
        queued = sum(each.state is not State.ENDED for each in self.cluster.jobs)
        if self.max_queued and queued + last - first >= self.max_queued:
            raise Rejected(*self.queue_is_full)
        if self.array_option not in options:
            return Answer(f"{self.cluster.submit(job)}.{SERVER}\n")
        return Answer(f"{self.cluster.submit(job, range(first, last + 1))}[].{SERVER}\n")

    def variables(self, job):
        lines = (f"{host}\n" * job.details["tasks_per_chunk"] for host in job.placed_on)
        return {
            "PBS_JOBID": job_id(job),
            self.index_variable: str(job.task or ""),
            "PBS_NODEFILE": self.cluster.spool("".join(lines).encode()),
        }

    def requests(self, call):
        """Directives count up to the first command, and the command line wins."""
        given, _ = parse("qsub", call.arguments, self.qsub_letters)
        prefix = dict(given).get("-C") or call.environment.get("PBS_DPREFIX", "#PBS")
        pairs = []
        for line in call.stdin.decode(errors="replace").split("\n"):
            if line.startswith(prefix):
                found, rest = parse("qsub", shlex.split(line[len(prefix) :]), self.qsub_letters)
                if rest:
                    raise Rejected(f"qsub: directive error: {line}", 1)
                pairs += found
            elif line.strip() and not line.startswith("#"):
                break
        pairs += given
        lists = (value.split(",") for option, value in pairs if option == "-l")
        resources = dict(each.split("=", 1) for values in lists for each in values)
        self.require_known(resources, self.resources)
        return dict(pairs), resources

    def require_known(self, names, known):
        for name in set(names) - known:
            raise Rejected(f"qsub: Unknown resource Resource_List.{name}", 187)

    def qdel(self, call):
        return self.act("qdel", call.arguments, lambda job: self.cluster.kill(job, by=call.user))

    def qhold(self, call):
        return self.act("qhold", call.arguments, lambda job: self.cluster.hold(job) or True)

    def qrls(self, call):
        return self.act("qrls", call.arguments, lambda job: self.cluster.release(job) or True)

    def qsig(self, call):
        [(_, signal)], ids = parse("qsig", call.arguments, "s:")
        if not self.caller_is_operator:
            raise Rejected("\n".join(f"qsig: Unauthorized Request  {each}" for each in ids), 159)
        return self.act("qsig", ids, getattr(self.cluster, signal))

    def act(self, program, ids, action):
        complaints = []
        for each in ids:
            jobs = [job for job in self.find(each) if job.state is not State.ENDED]
            if complaint := self.objection(program, each, jobs):
                complaints.append(f"{program}: {complaint} {each}\n")
            elif not all([action(job) for job in jobs]):  # noqa: C419
                complaints.append(f"{program}: Request invalid for state of job {each}\n")
        return Answer(stderr="".join(complaints), status=168 if complaints else 0)

    def objection(self, program, batch_id, live_jobs):
        if not live_jobs:
            return self.finished if self.find(batch_id) and self.keeps_history else "Unknown Job Id"
        return None

    def find(self, batch_id):
        match = re.fullmatch(rf"(\d+)(?:\[(\d*)\])?\.{SERVER}", batch_id)
        return self.cluster.find(int(match[1]), int(match[2] or 0) or None) if match else []

    def server_or_queues(self, flags):
        if "-B" in flags:
            server = {"server_state": "Active", **self.own_settings(), **self.settings}
            return Answer(as_text("Server: ", [(SERVER, server)]))
        entries = [
            (
                name,
                {"queue_type": "Execution", "enabled": queue.accepts, "started": queue.starts}
                | ({"resources_max.walltime": clock(wall)} if (wall := queue.wall_seconds) else {}),
            )
            for name, queue in self.cluster.queues.items()
        ]
        return Answer(as_text("Queue: ", entries))

    def attributes(self, job):
        waits = job.state is State.WAITING and job.not_before > time.time()
        return {
            "Job_Name": self.name(job),
            "Job_Owner": f"{job.owner}@localhost",
            "job_state": "W" if waits else _LETTERS.get(job.state, self.ended_letter),
            "queue": job.queue,
            "Hold_Types": "u" if job.state is State.HELD else "n",
            **{f"Resource_List.{key}": value for key, value in job.details["resources"].items()},
            **({"exec_host": self.exec_host(job)} if job.placed_on else {}),
        }

    def name(self, job):
        return job.name

    def exit_status(self, job):
        code = os.waitstatus_to_exitcode(job.wait_status)
        return self.kill_codes.get(job.killed, code if code >= 0 else 256 - code)

    def write_log(self, job):
        event, fields = "D", {"requestor": f"{job.killed_by}@localhost"}
        if job.wait_status is not None:
            event = "R" if job.killed is Kill.EVICTED else "E"
            fields = {
                "user": job.owner,
                "group": job.group,
                "jobname": self.name(job),
                "queue": job.queue,
                "ctime": int(job.submitted),
                "start": int(job.started),
                "exec_host": self.exec_host(job),
                "end": int(job.ended),
                "Exit_status": self.exit_status(job),
                "resources_used.cput": clock(round(job.cpu_used)),
                "resources_used.mem": f"{job.peak_memory_kb}kb",
                "resources_used.walltime": clock(job.ended - job.started),
            }
        message = " ".join(f"{key}={value}" for key, value in fields.items())
        with (self.log / time.strftime("%Y%m%d")).open("a") as log:
            print(
                time.strftime("%m/%d/%Y %H:%M:%S"), event, job_id(job), message, sep=";", file=log
            )
