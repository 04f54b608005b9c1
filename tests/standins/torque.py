"""A stand-in for the commands of Torque."""

from itertools import groupby
from math import gcd

from tests.standins.cluster import Answer, Kill, Rejected, State
from tests.standins.pbs_family import SERVER, Server, job_id, parse, size


def _document(tag, entries):
    """As Torque writes it: nothing at all for no entries, and no escaping."""
    body = "".join(f"<{tag}>{_elements(entry)}</{tag}>" for entry in entries)
    return f"<Data>{body}</Data>\n" if body else ""


def _elements(attributes):
    xml = ""
    for name, group in groupby(attributes.items(), lambda pair: pair[0].partition(".")[0]):
        members = {key.partition(".")[2]: value for key, value in group}
        text = str(members[""]).replace("<", "\x0e") if "" in members else _elements(members)
        xml += f"<{name}>{text}</{name}>"
    return xml


class TorqueServer(Server):
    commands = ("qsub", "qstat", "qdel", "qhold", "qrls", "qsig", "pbsnodes")
    qsub_letters = "a:A:c:C:e:hj:l:m:M:nN:o:p:q:r:S:t:W:"
    resources = {"walltime", "cput", "nodes", "ddisk", "advres", "software"}
    resources |= {"mem", "pmem", "vmem", "pvmem"}
    array_option = "-t"
    index_variable = "PBS_ARRAYID"
    over_limit = (
        "qsub: submit error (Job exceeds queue resource limits "
        "MSG=cannot satisfy queue max walltime requirement)",
        190,
    )
    queue_is_full = ("qsub: submit error (Maximum number of jobs already in queue for user)", 228)
    finished = "Request invalid for state of job MSG=invalid state for job - COMPLETE"
    ended_letter = "C"
    kill_codes = {Kill.WALL_TIME: -11, Kill.CPU_TIME: -12, Kill.MEMORY: -10, Kill.CANCELLED: 271}

    def place(self, job, options, resources):
        sizes = []
        for group in resources.get("nodes", "1").split("+"):
            nodes, *pairs = group.split(":")
            wants = dict(pair.split("=") for pair in pairs)
            self.require_known(wants, {"ppn", "gpus"})
            sizes += [int(wants.get("ppn", 1))] * (int(nodes) if nodes.isdigit() else 1)
            job.candidate_hosts += () if nodes.isdigit() else (nodes,)
        job.slots_per_host = job.details["tasks_per_chunk"] = gcd(*sizes)
        job.hosts = sum(sizes) // job.slots_per_host
        job.chunks_share_hosts = job.hosts > len(sizes)
        job.memory_bytes = size(resources, "mem") or size(resources, "pmem") * job.slots
        if not self.cluster.could_ever_run(job):
            complaint = "qsub: Job exceeds queue resource limits MSG=cannot locate feasible nodes"
            raise Rejected(complaint, 190)

    def own_settings(self):
        return {"pbs_version": "6.1.3", "keep_completed": 300 if self.keeps_history else 0}

    def is_made(self, task):
        """Only so many of an array's tasks wait at a time."""
        earlier = (each for each in self.cluster.find(task.id) if each.task < task.task)
        waiting = sum(each.state in (State.WAITING, State.HELD) for each in earlier)
        return waiting < self.settings.get("idle_slot_limit", 300)

    def find(self, batch_id):
        found = super().find(batch_id)
        return [job for job in found if not job.task or "[]" in batch_id or self.is_made(job)]

    def qstat(self, call):
        if call.arguments == ["--version"]:
            return Answer(stderr="Version: 6.1.3\n")
        flags, ids = parse("qstat", call.arguments, "BQftx")
        if {"-B", "-Q"} & dict(flags).keys():
            return self.server_or_queues(dict(flags))
        wanted = [job for each in ids for job in self.find(each)] if ids else self.cluster.jobs
        jobs = [job for job in wanted if self.keeps_history or job.state is not State.ENDED]
        if ids and not jobs:
            raise Rejected(f"qstat: Unknown Job Id {ids[0]}", 153)
        if ids or "-t" in dict(flags):
            made = (job for job in jobs if not job.task or self.is_made(job))
            return Answer(_document("Job", map(self.attributes, made)))
        entries = (self.summary(list(its)) for _, its in groupby(jobs, lambda job: job.id))
        return Answer(_document("Job", entries))

    def summary(self, tasks):
        """A job's entry, or one for a whole array."""
        job = next((each for each in tasks if each.state is not State.ENDED), tasks[0])
        if not job.task:
            return self.attributes(job)
        whole = {"Job_Id": f"{job.id}[].{SERVER}", "Job_Name": job.name}
        return self.attributes(job) | whole | {"job_array_request": job.details["options"]["-t"]}

    def attributes(self, job):
        found = {"Job_Id": job_id(job), **super().attributes(job), "ctime": int(job.submitted)}
        if job.started:
            found["start_time"] = int(job.started)
        if job.state is State.ENDED and job.wait_status is not None:
            found["exit_status"] = self.exit_status(job)
        return found

    def name(self, job):
        return job.name if job.task is None else f"{job.name}-{job.task}"

    def exec_host(self, job):
        return "+".join(f"{host}/0-{job.slots_per_host - 1}" for host in job.placed_on)

    def pbsnodes(self, call):
        parse("pbsnodes", call.arguments, "x")
        return Answer(_document("Node", (self.node(*each) for each in self.cluster.hosts.items())))

    def node(self, name, host):
        jobs = [job for job in self.cluster.jobs if job.is_started and name in job.placed_on]
        cores = [job for job in jobs for _ in range(job.slots_per_host * job.placed_on.count(name))]
        state = "down" if not host.up else "free" if len(cores) < host.slots else "job-exclusive"
        listed = ",".join(f"{core}/{job_id(job)}" for core, job in enumerate(cores))
        return {"name": name, "state": state, "np": host.slots, "jobs": listed}
