"""A stand-in for the commands of Torque."""

from itertools import groupby

from tests.standins.cluster import Answer, Kill, Rejected, State
from tests.standins.pbs_family import Server, job_id, parse, size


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
    resources = {"walltime", "cput", "nodes", "mem", "pmem", "ddisk", "advres", "software"}
    array_option = "-t"
    index_variable = "PBS_ARRAYID"
    over_limit = (
        "qsub: Job exceeds queue resource limits MSG=cannot satisfy queue max walltime requirement",
        190,
    )
    finished = "Request invalid for state of job MSG=invalid state for job - COMPLETE"
    ended_letter = "C"
    kill_codes = {Kill.WALL_TIME: -11, Kill.CPU_TIME: -12, Kill.MEMORY: -10, Kill.CANCELLED: 271}

    def place(self, job, options, resources):
        job.hosts = 0
        for group in resources.get("nodes", "1").split("+"):
            nodes, *pairs = group.split(":")
            wants = dict(pair.split("=") for pair in pairs)
            self.require_known(wants, {"ppn", "gpus"})
            job.hosts += int(nodes) if nodes.isdigit() else 1
            job.slots_per_host = int(wants.get("ppn", 1))
            job.candidate_hosts += () if nodes.isdigit() else (nodes,)
        job.memory_bytes = size(resources, "mem") or size(resources, "pmem") * job.slots
        if not self.cluster.could_ever_run(job):
            complaint = "qsub: Job exceeds queue resource limits MSG=cannot locate feasible nodes"
            raise Rejected(complaint, 190)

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
        return Answer(_document("Job", map(self.attributes, jobs)))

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
        cores = [job for job in jobs for _ in range(job.slots_per_host)]
        state = "down" if not host.up else "free" if len(cores) < host.slots else "job-exclusive"
        listed = ",".join(f"{core}/{job_id(job)}" for core, job in enumerate(cores))
        return {"name": name, "state": state, "np": host.slots, "jobs": listed}
