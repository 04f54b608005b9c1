"""Write a synthetic Grid Engine 8.1.9 capture with known counts.

OUTDIR/qstat.xml has the shape of
    qstat -xml -u '*' -f -r -F slots,h_rt,s_rt,h_cpu,s_cpu,h_vmem,num_proc,mem_total
OUTDIR/truth.json holds the counts and the user-to-group map. The same
arguments always give the same bytes.

--jobs is the number of <job_list> rows. In truth.json one job is one array
task; a parallel job spread over hosts is one job. Classes: running (r, t, dr,
hr, Rr), suspended (s, S), pending (qw), held (hqw), error (Eqw). A job that
has not started belongs to the queue it asks for, or to "(none)".
Every queue is on every host, and a host-level limit caps their sum.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

NOW = datetime(2026, 1, 15, 12, 0, 0, tzinfo=UTC)
GROUPS = ["atlas", "cms", "lhcb", "alice", "ops", "local"]
QUEUES = {  # name: (h_rt in seconds, groups admitted)
    "short.q": (3600, GROUPS),
    "long.q": (72 * 3600, ["atlas", "cms", "lhcb", "alice", "local"]),
    "atlas.q": (48 * 3600, ["atlas"]),
    "cms.q": (96 * 3600, ["cms"]),
    "ops.q": (1800, ["ops"]),
}
QUEUE_WEIGHTS = [20, 35, 25, 19, 1]
CLASSES = {"s": "suspended", "S": "suspended", "qw": "pending", "hqw": "held", "Eqw": "error"}
FIELDS = [
    c + s for c in ("running", "suspended", "pending", "held", "error") for s in ("", "_slots")
]
USERS = {f"{g}{n:03d}": g for g in GROUPS for n in range(1, 51)}


def row(job, state, slots, when, tasks=None):
    """One <job_list> element, children in the order qstat prints them."""
    waiting = state.endswith("qw")
    tag = "JB_submission_time" if waiting else "JAT_start_time"
    # Grid Engine 8.1.9 really does write "%lt;" for "<".
    name = escape(job["name"], {'"': "&quot;", "'": "&apos;"}).replace("&lt;", "%lt;")
    body = [
        f"<JB_job_number>{job['id']}</JB_job_number>",
        f"<JAT_prio>{job['prio']:.5f}</JAT_prio>",
        f"<JB_name>{name}</JB_name>",
        f"<JB_owner>{job['user']}</JB_owner>",
        f"<state>{state}</state>",
        f"<{tag}>{when:%Y-%m-%dT%H:%M:%S}</{tag}>",
        f"<slots>{slots}</slots>",
    ]
    if tasks:
        body.append(f"<tasks>{tasks}</tasks>")
    body.append(f"<full_job_name>{name}</full_job_name>")
    if job["pe"]:
        body.append(f'<requested_pe name="{job["pe"]}">{job["width"]}</requested_pe>')
        if not waiting:
            body.append(f'<granted_pe name="{job["pe"]}">{job["width"]}</granted_pe>')
    for key, value in job["requests"].items():
        attributes = f'name="{key}" resource_contribution="0.000000"'
        body.append(f"<hard_request {attributes}>{value}</hard_request>")
    if job["asks"]:
        body.append(f"<hard_req_queue>{job['asks']}</hard_req_queue>")
    body.append("<binding>NONE</binding>")
    pad = "    " if waiting else "      "
    inner = "".join(f"{pad}  {line}\n" for line in body)
    kind = "pending" if waiting else "running"
    return f'{pad}<job_list state="{kind}">\n{inner}{pad}</job_list>\n'


def task_ranges(rng):
    """A <tasks> value and how many tasks it names."""
    first, count, step = rng.randint(1, 20), rng.randint(3, 12), rng.choice([1, 1, 1, 2, 5])
    last = first + (count - 1) * step
    span = f"{first}-{last}:{step}"
    return rng.choice(
        [
            (span, count),
            (span, count),
            (f"{span},{last + 2 * step}", count + 1),
            (f"{span},{last + 2 * step}-{last + 4 * step}:{step}", count + 3),
            (f"{first},{first + step}", 2),
        ]
    )


class Cluster:
    def __init__(self, args):
        self.rng = random.Random(args.seed)
        self.cores = args.cores
        self.hosts = [f"wn{n:05d}.example.org" for n in range(1, args.hosts + 1)]
        self.state = {h: self.rng.choices(["", "d", "au"], [96, 3, 1])[0] for h in self.hosts}
        self.host_used, self.used, self.rows = Counter(), Counter(), defaultdict(list)
        self.waiting, self.counts, self.last_id = [], defaultdict(Counter), 1000

    def new_job(self):
        rng = self.rng
        queue = rng.choices(list(QUEUES), QUEUE_WEIGHTS)[0]
        limit, groups = QUEUES[queue]
        self.last_id += 1
        pe = rng.choices([None, "smp", "mpi"], [94, 5, 1])[0]
        requests = {}
        if rng.random() < 0.7:
            requests["h_rt"] = limit // rng.choice([1, 2, 4])
        if rng.random() < 0.4:
            requests["h_vmem"] = rng.choice(["2G", "4G", "1500M"])
        return {
            "id": self.last_id,
            "queue": queue,
            "prio": rng.uniform(0.25, 0.75),
            "requests": requests,
            "user": f"{rng.choice(groups)}{rng.randint(1, 50):03d}",
            "name": 'a&b<"c">' if rng.random() < 0.001 else f"gram_{rng.getrandbits(32):08x}",
            "pe": pe,
            "width": rng.choice([2, 4, 8]) if pe else 1,
            "asks": queue if rng.random() < 0.9 else None,
        }

    def count(self, job, queue, state, tasks=1):
        kind = CLASSES.get(state, "running")
        self.counts[queue, USERS[job["user"]]].update(
            {kind: tasks, kind + "_slots": tasks * job["width"]}
        )

    def start_jobs(self, rows, fill):
        """Place at most `rows` rows of started jobs; return how many were placed."""
        rng, placed = self.rng, 0
        hosts = [h for h in self.hosts if self.state[h] != "au"]
        target, busy, misses = int(len(hosts) * self.cores * fill), 0, 0
        while placed < rows and busy < target and misses < 1000:
            job = self.new_job()
            copies = 1 if job["pe"] or rng.random() < 0.97 else rng.randint(2, 5)
            for task in range(1, copies + 1):
                where = rng.sample(hosts, min(len(hosts), 2 if job["pe"] == "mpi" else 1))
                share = job["width"] // len(where)
                if placed + len(where) > rows or any(
                    self.host_used[h] + share > self.cores for h in where
                ):
                    misses += 1
                    continue
                misses = 0
                state = rng.choices(["r", "t", "dr", "hr", "Rr", "s"], [975, 5, 5, 3, 4, 8])[0]
                when = NOW - timedelta(
                    seconds=rng.randrange(job["requests"].get("h_rt", QUEUES[job["queue"]][0]))
                )
                for host in where:
                    self.rows[job["queue"], host].append(
                        row(job, state, share, when, copies > 1 and task)
                    )
                    self.used[job["queue"], host] += share
                    self.host_used[host] += share
                placed, busy = placed + len(where), busy + job["width"]
                self.count(job, job["queue"], state)
        return placed

    def queue_jobs(self, rows):
        rng = self.rng
        for _ in range(rows):
            job = self.new_job()
            state = rng.choices(["qw", "hqw", "Eqw"], [94, 5, 1])[0]
            text, tasks = task_ranges(rng) if rng.random() < 0.02 else (None, 1)
            self.waiting.append(
                row(job, state, job["width"], NOW - timedelta(seconds=rng.randrange(172800)), text)
            )
            self.count(job, job["asks"] or "(none)", state, tasks)

    def instance(self, queue, host):
        limit, state = QUEUES[queue][0], self.state[host]
        used, busy = self.used[queue, host], self.host_used[host]
        body = [
            f"<name>{queue}@{host}</name>",
            "<qtype>BIP</qtype>",
            f"<slots_used>{used}</slots_used>",
            "<slots_resv>0</slots_resv>",
            f"<slots_total>{self.cores}</slots_total>",
        ]
        if state != "au":
            body.append(f"<load_avg>{busy:.5f}</load_avg>")
        body.append("<arch>lx-amd64</arch>")
        if state:
            body.append(f"<state>{state}</state>")
        resources = [
            ("num_proc", "hl", self.cores),
            ("mem_total", "hl", f"{self.cores * 4}.000G"),
            ("slots", "hc" if busy > used else "qc", self.cores - busy),
            ("s_rt", "qf", "infinity"),
            ("h_rt", "qf", f"{limit // 3600:02d}:{limit // 60 % 60:02d}:{limit % 60:02d}"),
            ("s_cpu", "qf", "infinity"),
            ("h_cpu", "qf", "infinity"),
            ("h_vmem", "qf", "infinity"),
        ]
        body += [f'<resource name="{n}" type="{t}">{v}</resource>' for n, t, v in resources]
        inner = "".join(f"      {line}\n" for line in body) + "".join(self.rows[queue, host])
        return f"    <Queue-List>\n{inner}    </Queue-List>\n"

    def write_xml(self, out):
        out.write("<?xml version='1.0'?>\n<job_info>\n  <queue_info>\n")
        out.writelines(self.instance(q, h) for q in QUEUES for h in self.hosts)
        out.write("  </queue_info>\n  <job_info>\n")
        out.writelines(self.waiting)
        out.write("  </job_info>\n</job_info>\n")

    def truth(self):
        def total(queue=None, group=None):
            cells = [
                c for (q, g), c in self.counts.items() if queue in (None, q) and group in (None, g)
            ]
            return {f: sum(c[f] for c in cells) for f in FIELDS}

        usable = [h for h in self.hosts if not self.state[h]]
        return {
            "now": NOW.isoformat(),
            "total": total(),
            "slots": {
                "configured": len(self.hosts) * self.cores,
                "usable": len(usable) * self.cores,
                "free": sum(self.cores - self.host_used[h] for h in usable),
            },
            "h_rt": {q: limit for q, (limit, _) in QUEUES.items()},
            "queues": {
                q: {**total(q), "groups": {g: total(q, g) for g in GROUPS if (q, g) in self.counts}}
                for q in [*QUEUES, "(none)"]
            },
            "groups": {g: total(group=g) for g in GROUPS},
            "users": USERS,
        }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--jobs", type=int, default=1000, help="job rows (default 1000)")
    parser.add_argument("--hosts", type=int, default=10, help="default 10")
    parser.add_argument("--cores", type=int, default=32, help="slots per host (default 32)")
    parser.add_argument(
        "--fill", type=float, default=0.95, help="share of slots to occupy (default 0.95)"
    )
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.jobs < 0 or args.hosts < 1 or args.cores < 1 or not 0 <= args.fill <= 1:
        parser.error("need jobs >= 0, hosts >= 1, cores >= 1 and 0 <= fill <= 1")
    cluster = Cluster(args)
    cluster.queue_jobs(args.jobs - cluster.start_jobs(args.jobs * 3 // 4, args.fill))
    args.outdir.mkdir(parents=True, exist_ok=True)
    with (args.outdir / "qstat.xml").open("w", encoding="ascii") as out:
        cluster.write_xml(out)
    (args.outdir / "truth.json").write_text(json.dumps(cluster.truth(), indent=1) + "\n")


if __name__ == "__main__":
    main()
