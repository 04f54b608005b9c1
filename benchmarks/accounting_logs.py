"""Made-up Grid Engine and grid-jobmap logs, with their true totals. A seed fixes every byte."""

import random
import time
from collections import Counter, defaultdict, namedtuple

VO_WEIGHTS = {"atlas": 40, "cms": 30, "lhcb": 15, "biomed": 10, "dteam": 4, "ops": 1}
USERS_PER_VO = 20
GRID_SHARE = 0.9
DAY = 86400
START = 1_741_996_800  # 2025-03-15

Job = namedtuple("Job", "id vo person user group queue node slots submit start end wall cpu kb")


def make_jobs(count, *, seed=1, first_id=1, start=START, days=30):
    rng = random.Random(seed)
    submits = sorted(start + int(rng.random() * days * DAY) for _ in range(count))
    for job_id, submit in enumerate(submits, first_id):
        vo = rng.choices(list(VO_WEIGHTS), list(VO_WEIGHTS.values()))[0]
        if rng.random() >= GRID_SHARE:
            vo = None
        group = vo or "staff"
        person = 1 + int(rng.random() * USERS_PER_VO)
        slots = 8 if rng.random() < 0.2 else 1
        began = submit + int(rng.random() * 3600)
        wall = 1 + int(rng.random() ** 3 * 2 * DAY)
        node = f"wn{int(rng.random() * 200):03}.example.org"
        cpu, kb = int(wall * slots * rng.random()), 10_000 + int(rng.random() * 2_000_000)
        who = (vo, person, f"{group}{person:03}", group)
        yield Job(
            job_id, *who, vo or "local", node, slots, submit, began, began + wall, wall, cpu, kb
        )


def sge_line(job):
    return (
        f"{job.queue}:{job.node}:{job.group}:{job.user}:STDIN:{job.id}:sge:0:{job.submit}:"
        f"{job.start}:{job.end}:0:0:{job.wall}:{job.cpu:.6f}:0.000000:{job.kb:.6f}:0:0:0:0:4200:0:"
        f"0:0.000000:8:0:0:0:310:25:NONE:defaultdepartment:{'smp' if job.slots > 1 else 'NONE'}:"
        f"{job.slots}:0:{job.cpu:.6f}:{job.cpu * job.kb / 2**20:.6f}:0.010000:-q {job.queue}:"
        f"0.000000:NONE:{job.kb * 2048:.6f}:0:0\n"
    )


def jobmap_line(job):
    role = "production" if job.person <= 2 else "NULL"
    items = {
        "timestamp": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(job.submit)),
        "userDN": f"/DC=org/DC=example/OU={job.vo}/CN=Test User {job.person}",
        "userFQAN": f"/{job.vo}/Role={role}/Capability=NULL",
        "ceID": f"ce.example.org:2119/jobmanager-lcgsge-{job.queue}",
        "jobID": f"https://wms.example.org:9000/job{job.id}",
        "lrmsID": job.id,
        "localUser": 20000 + 100 * list(VO_WEIGHTS).index(job.vo) + job.person,
    }
    return " ".join(f'"{key}={value}"' for key, value in items.items()) + "\n"


def append_logs(directory, jobs):
    """Add the jobs to `accounting` and `grid-jobmap`, and return their totals by VO."""
    jobs = list(jobs)
    with (directory / "accounting").open("a") as log:
        log.writelines(map(sge_line, sorted(jobs, key=lambda job: job.end)))
    with (directory / "grid-jobmap").open("a") as log:
        log.writelines(jobmap_line(job) for job in jobs if job.vo)
    truth = defaultdict(Counter)
    for job in jobs:
        truth[job.vo].update(jobs=1, wall_seconds=job.wall, cpu_seconds=job.cpu)
    return truth
