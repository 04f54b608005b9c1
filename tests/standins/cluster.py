"""A small batch system that really runs jobs, for stand-ins of those that cannot be installed.

It knows no system's formats. A stand-in is a set of functions from a `Call` to an `Answer`, which
`Cluster.install` turns into commands. They run here, in the test's own process and one at a time,
so a test can read and change `cluster.jobs`, `.queues`, `.hosts` and `.down` directly.
"""

import grp
import itertools
import marshal
import os
import pwd
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

TICK = 0.03
# From SIGTERM to SIGKILL.
GRACE = 2

_CLIENT = """#!{python} -IS
import _socket, marshal, os, sys
stdin = b"" if os.isatty(0) else sys.stdin.buffer.read()
server = _socket.socket(_socket.AF_UNIX)
server.connect({address!r})
server.sendall(marshal.dumps(({name!r}, sys.argv[1:], stdin, dict(os.environ), os.getcwd())))
server.shutdown(_socket.SHUT_WR)
stdout, stderr, status = marshal.loads(b"".join(iter(lambda: server.recv(65536), b"")))
sys.stdout.buffer.write(stdout)
sys.stderr.buffer.write(stderr)
sys.exit(status)
"""


class Call(NamedTuple):
    arguments: list[str]
    stdin: bytes
    environment: dict[str, str]
    directory: str
    user: str


class Answer(NamedTuple):
    stdout: str | bytes = ""
    stderr: str | bytes = ""
    status: int = 0


class Rejected(Exception):
    """Ends a command with a complaint on stderr."""

    def __init__(self, complaint, status=1):
        self.answer = Answer(stderr=f"{complaint}\n", status=status)


class State(Enum):
    WAITING = auto()
    HELD = auto()
    RUNNING = auto()
    SUSPENDED = auto()
    ENDED = auto()


class Kill(Enum):
    CANCELLED = auto()
    WALL_TIME = auto()
    CPU_TIME = auto()
    MEMORY = auto()
    # The job goes back to the queue and starts again.
    EVICTED = auto()


@dataclass
class Queue:
    """The limits are for the stand-in to report, and to refuse jobs by."""

    wall_seconds: int | None = None
    cpu_seconds: int | None = None
    accepts: bool = True
    starts: bool = True


@dataclass
class Host:
    slots: int
    up: bool = True


@dataclass(eq=False)
class Job:
    owner: str
    name: str
    queue: str
    # What to run. `Cluster.spool` keeps a copy of a script.
    argv: list[str]
    # Called at the start, when the job has its id, task and hosts.
    environment: Callable[["Job"], dict[str, str]] = lambda job: {}
    hosts: int = 1
    slots_per_host: int = 1
    # If so, `hosts` counts chunks, and `placed_on` names a host for each.
    chunks_share_hosts: bool = False
    candidate_hosts: tuple[str, ...] = ()
    # These three are for the whole job.
    wall_seconds: int | None = None
    cpu_seconds: int | None = None
    memory_bytes: int | None = None
    not_before: float = 0
    state: State = State.WAITING
    # Whatever else the stand-in wants to remember.
    details: dict = field(default_factory=dict)

    # The cluster fills in the rest.
    id: int = 0
    task: int | None = None
    submitted: float = 0
    started: float | None = None
    ended: float | None = None
    placed_on: tuple[str, ...] = ()
    runs: int = 0
    killed: Kill | None = None
    killed_by: str | None = None
    # As from wait(2). None if it never ran.
    wait_status: int | None = None
    cpu_used: float = 0
    peak_memory_kb: int = 0

    @property
    def slots(self):
        return self.hosts * self.slots_per_host

    @property
    def group(self):
        return grp.getgrgid(pwd.getpwnam(self.owner).pw_gid).gr_name

    @property
    def is_started(self):
        return self.state in (State.RUNNING, State.SUSPENDED)


class Cluster:
    """Runs while it is entered. Other accounts can use it if they can enter the directory."""

    def __init__(self, directory, queues, hosts, first_id=101):
        self.directory = directory
        self.bin = directory / "bin"
        self.queues = queues
        self.hosts = hosts
        # In order of submission, ended ones too. Remove one to have it forgotten.
        self.jobs = []
        # Each command answers as its `when_down` says. Jobs run on.
        self.down = False
        # Commands that take effect but whose answer never comes.
        self.mute = set()
        # A wall-time limit is reached after this fraction of it.
        self.time_scale = 1
        # Called with a job whose run has ended, or that ended without one, as for a log.
        self.on_end = lambda job: None
        # Every command so far, as (name, Call).
        self.calls = []
        self.lock = threading.RLock()
        self._ids = itertools.count(first_id)
        self._spooled = itertools.count()
        self._commands = {}
        self._processes = {}
        self._deadlines = {}
        self._closing = threading.Event()

    def __enter__(self):
        self.bin.mkdir(parents=True)
        address = self.directory / "socket"
        self._server = socketserver.ThreadingUnixStreamServer(str(address), self._serve, False)
        self._server.request_queue_size = 128
        self._server.timeout = TICK
        self._server.server_bind()
        self._server.server_activate()
        address.chmod(0o666)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        self._server.server_close()
        for job, process in self._processes.items():
            self.signal(job, signal.SIGKILL)
            process.wait()

    @property
    def path(self):
        return f"{self.bin}:{os.environ['PATH']}"

    def install(self, name, command, when_down):
        """Make `command(call)` a program in `bin`, which gives the Answer `when_down` if down."""
        self._commands[name] = command, when_down
        # The tests' own Python may lie where other accounts cannot reach it.
        python = shutil.which("python3", path=os.defpath) or sys.executable
        program = self.bin / name
        program.write_text(
            _CLIENT.format(python=python, address=str(self.directory / "socket"), name=name)
        )
        program.chmod(0o755)

    def spool(self, script):
        """The path of an executable copy."""
        path = self.directory / f"script.{next(self._spooled)}"
        path.write_bytes(script)
        path.chmod(0o755)
        return str(path)

    def submit(self, job, tasks=(None,)):
        """Queue a copy of the job for each task, all under one new id, and return that."""
        with self.lock:
            common = {"id": next(self._ids), "submitted": time.time()}
            self.jobs += [
                replace(job, task=task, details=dict(job.details), **common) for task in tasks
            ]
            return common["id"]

    def find(self, job_id, task=None):
        """The job, the one task, or with no task given, all tasks of an array."""
        return [job for job in self.jobs if job.id == job_id and task in (None, job.task)]

    def used_slots(self, host):
        started = (job for job in self.jobs if job.is_started)
        return sum(job.slots_per_host * job.placed_on.count(host) for job in started)

    def could_ever_run(self, job):
        return bool(_places(job, {name: host.slots for name, host in self.hosts.items()}))

    # Each of these five says whether the job was in a state to be acted on.

    def hold(self, job):
        return self._move(job, State.WAITING, State.HELD)

    def release(self, job):
        return self._move(job, State.HELD, State.WAITING)

    def suspend(self, job):
        return self._move(job, State.RUNNING, State.SUSPENDED, signal.SIGSTOP)

    def resume(self, job):
        return self._move(job, State.SUSPENDED, State.RUNNING, signal.SIGCONT)

    def kill(self, job, why=Kill.CANCELLED, by=None):
        with self.lock:
            if job.state is State.ENDED:
                return False
            if not job.killed:
                job.killed, job.killed_by = why, by
            if job.is_started:
                self._deadlines.setdefault(job, time.monotonic() + GRACE)
                self.signal(job, signal.SIGTERM)
                self.signal(job, signal.SIGCONT)
            else:
                self._end(job)
            return True

    def signal(self, job, number):
        """Signal all of a started job's processes, and leave its state as it is."""
        with suppress(ProcessLookupError):
            os.killpg(self._processes[job].pid, number)

    def _move(self, job, before, after, number=None):
        with self.lock:
            if job.state is not before:
                return False
            job.state = after
            if number:
                self.signal(job, number)
            return True

    def _serve(self, connection, *_):
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        user = pwd.getpwuid(struct.unpack("3i", peer)[1]).pw_name
        with connection.makefile("rb") as stream:
            request = stream.read()
        with suppress(EOFError, BrokenPipeError):  # the caller gave up
            name, *rest = marshal.loads(request)
            stdout, stderr, status = self._answer(name, Call(*rest, user))
            if name in self.mute:
                self._closing.wait()
            connection.sendall(marshal.dumps((os.fsencode(stdout), os.fsencode(stderr), status)))

    def _answer(self, name, call):
        command, when_down = self._commands[name]
        with self.lock:
            self.calls.append((name, call))
            try:
                return when_down if self.down else command(call)
            except Rejected as rejection:
                return rejection.answer
            except Exception:
                return Answer(stderr=f"the stand-in failed: {traceback.format_exc()}", status=70)

    def _work(self):
        while not self._closing.is_set():
            self._server.handle_request()
            with self.lock:
                for job in list(self._processes):
                    self._watch(job)
                for job in self.jobs:
                    if job.state is State.WAITING and (hosts := self._room_for(job)):
                        self._start(job, hosts)

    def _room_for(self, job):
        if job.not_before > time.time() or not self.queues[job.queue].starts:
            return ()
        up = ((name, host) for name, host in self.hosts.items() if host.up)
        return _places(job, {name: host.slots - self.used_slots(name) for name, host in up})

    def _start(self, job, hosts):
        job.state, job.placed_on, job.started = State.RUNNING, hosts, time.time()
        job.runs += 1
        job.killed = job.ended = job.wait_status = None
        owner = pwd.getpwnam(job.owner)
        login = {"HOME": owner.pw_dir, "USER": job.owner, "LOGNAME": job.owner, "PATH": os.defpath}
        identity = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        self._processes[job] = subprocess.Popen(
            # Through a shell, so that a program that cannot start fails the job alone.
            ["/bin/sh", "-c", 'exec "$@"', "job", *job.argv],
            env=login | job.environment(job),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            **(identity if owner.pw_uid != os.getuid() else {}),
        )

    def _watch(self, job):
        pid = self._processes[job].pid
        # Not reaped yet, so that its process group cannot be another's when it is signalled.
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            self._reap(job)
        elif job.killed:
            if time.monotonic() > self._deadlines[job]:
                self.signal(job, signal.SIGKILL)
        elif limit := self._limit_passed(job, pid):
            self.kill(job, limit)

    def _limit_passed(self, job, pid):
        if job.wall_seconds and time.time() > job.started + job.wall_seconds * self.time_scale:
            return Kill.WALL_TIME
        if job.memory_bytes or job.cpu_seconds:
            cpu, memory = _usage(pid)
            job.peak_memory_kb = max(job.peak_memory_kb, memory // 1024)
            if job.memory_bytes and memory > job.memory_bytes:
                return Kill.MEMORY
            if job.cpu_seconds and cpu > job.cpu_seconds:
                return Kill.CPU_TIME
        return None

    def _reap(self, job):
        self.signal(job, signal.SIGKILL)
        process = self._processes.pop(job)
        self._deadlines.pop(job, None)
        _, job.wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(job.wait_status)
        job.cpu_used = usage.ru_utime + usage.ru_stime
        job.peak_memory_kb = job.peak_memory_kb or usage.ru_maxrss
        self._end(job)

    def _end(self, job):
        job.state, job.ended = State.ENDED, time.time()
        self.on_end(job)
        if job.killed is Kill.EVICTED:
            job.state, job.killed = State.WAITING, None


def _places(job, free_slots):
    most = job.hosts if job.chunks_share_hosts else 1
    places = [
        host
        for host, free in free_slots.items()
        if not job.candidate_hosts or host in job.candidate_hosts
        for _ in range(min(free // job.slots_per_host, most))
    ]
    return tuple(places[: job.hosts]) if len(places) >= job.hosts else ()


def _usage(session):
    """The CPU seconds and resident bytes of a session's processes."""
    ticks = pages = 0
    for process in (each for each in Path("/proc").iterdir() if each.name.isdigit()):
        with suppress(OSError):
            fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
            if fields and int(fields[3]) == session:
                ticks += sum(map(int, fields[11:15]))
                pages += int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE")
