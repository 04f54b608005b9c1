"""A stand-in for the commands of OpenPBS."""

import time

from tests.standins.cluster import Answer, Kill, Rejected, State
from tests.standins.pbs_family import Server, as_text, job_id, parse, size

_NO_HISTORY = "PBS is not configured to maintain job history"


def _date(epoch):
    return time.asctime(time.gmtime(epoch))


class OpenPBSServer(Server):
    commands = ("qsub", "qstat", "qselect", "qdel", "qhold", "qrls", "qsig", "pbsnodes")
    qsub_letters = "a:A:c:C:e:fhj:J:l:m:M:N:o:p:P:q:r:S:W:"
    resources = {"walltime", "cput", "select", "place", "software"}
    host_resources = {"ncpus", "mpiprocs", "mem", "vmem", "host", "arch", "ngpus", "scratch"}
    array_option = "-J"
    index_variable = "PBS_ARRAY_INDEX"
    over_limit = ("qsub: Job violates queue and/or server resource limits", 188)
    queue_is_full = ("qsub: would exceed queue generic's per-user limit", 38)
    finished = "Job has finished"
    ended_letter = "F"
    kill_codes = {Kill.WALL_TIME: -29, Kill.CPU_TIME: -28, Kill.MEMORY: -27}

    def place(self, job, options, resources):
        if "-J" in options and options.get("-r") == "n":
            raise Rejected("qsub:  cannot submit non-rerunable Array Job\nusage: ...", 2)
        job.hosts = job.memory_bytes = 0
        job.chunks_share_hosts = "scatter" not in resources.get("place", "free")
        for chunk in resources.get("select", "1:ncpus=1").split("+"):
            count, *pairs = chunk.split(":")
            wants = dict(pair.split("=") for pair in pairs)
            self.require_known(wants, self.host_resources)
            job.hosts += int(count)
            job.slots_per_host = int(wants.get("ncpus", 1))
            job.details["tasks_per_chunk"] = int(wants.get("mpiprocs", 1))
            job.memory_bytes += int(count) * size(wants, "mem")
            job.candidate_hosts += (wants["host"],) if "host" in wants else ()

    def own_settings(self):
        history = {"job_history_enable": True} if self.keeps_history else {}
        return {"pbs_version": "23.06.06", **history}

    def objection(self, program, batch_id, live_jobs):
        if live_jobs and program in ("qhold", "qrls") and "[" in batch_id.replace("[]", ""):
            return "Invalid request"
        return super().objection(program, batch_id, live_jobs)

    def qselect(self, call):
        options = dict(parse("qselect", call.arguments, "xN:")[0])
        if "-x" in options and not self.keeps_history:
            return Answer(stderr=f"qselect: {_NO_HISTORY}\n")
        named = (job for job in self.listed(options) if job.name == options["-N"])
        ids = (job_id(job).replace(f"[{job.task}]", "[]") for job in named)
        return Answer("".join(f"{each}\n" for each in dict.fromkeys(ids)))

    def qstat(self, call):
        flags, ids = parse("qstat", call.arguments, "BQftwx")
        flags = dict(flags)
        if "-B" in flags or "-Q" in flags:
            return self.server_or_queues(flags)
        if "-x" in flags and not self.keeps_history:
            return Answer(stderr=f"qstat: {_NO_HISTORY} \n")
        wanted = [job for each in ids for job in self.find(each)] if ids else self.cluster.jobs
        jobs = [job for job in self.listed(flags) if job in wanted]
        missing = [each for each in ids if not set(self.find(each)) & set(jobs)]
        return Answer(
            as_text("Job Id: ", [(job_id(job), self.attributes(job)) for job in jobs]),
            "".join(f"qstat: Unknown Job Id {each}\n" for each in missing),
            153 if missing else 0,
        )

    def listed(self, flags):
        return [job for job in self.cluster.jobs if "-x" in flags or job.state is not State.ENDED]

    def attributes(self, job):
        found = super().attributes(job)
        found |= {"ctime": _date(job.submitted), "Resource_List.ncpus": job.slots}
        if job.state is State.HELD and job.task:
            found["job_state"] = "Q"
        if job.state is State.WAITING and not self.cluster.could_ever_run(job):
            found["comment"] = "Can Never Run: Insufficient amount of resource: ncpus"
        if job.started:
            found["stime"] = _date(job.started)
        if job.state is State.ENDED:
            found["substate"] = 91 if job.killed is Kill.CANCELLED else 92
            if job.wait_status is not None:
                found["Exit_status"] = self.exit_status(job)
        return found

    def exec_host(self, job):
        return "+".join(f"{host}/0*{job.slots_per_host}" for host in job.placed_on)

    def pbsnodes(self, call):
        parse("pbsnodes", call.arguments, "av")
        nodes = [(name, self.node(name, host)) for name, host in self.cluster.hosts.items()]
        return Answer(as_text("", nodes, indent=5))

    def node(self, name, host):
        used = self.cluster.used_slots(name)
        return {
            "state": "down" if not host.up else "free" if used < host.slots else "job-busy",
            "resources_available.ncpus": host.slots,
            "resources_assigned.ncpus": used,
        }
