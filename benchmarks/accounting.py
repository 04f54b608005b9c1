"""The CPU time and memory of `account ingest` and `account publish`, against a plain SQLite floor.

Usage: python -m benchmarks.accounting [--jobs N...]. Each figure includes the start of both
commands. Wrong totals end the run.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.accounting_logs import DAY, START, append_logs, make_jobs

FLOOR = Path(__file__).with_name("accounting_floor.py")
CONFIGURATION = """
name: EXAMPLE-SITE
backends: {sge: {lrms: sge}}
accounting: {benchmark: {type: HEPscore23, value: 12.5}, cut_over: 2025-03-01}
"""
JOB = re.compile(r"^VO: (.*)\n(?:.*\n){2}WallDuration: (\d+)\nCpuDuration: (\d+)", re.MULTILINE)
# A child's peak memory starts from its parent's, so a small process stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def measure(*arguments):
    argv = [sys.executable, "-I", "-c", METER, sys.executable, "-I", *arguments]
    return Cost(*map(float, subprocess.check_output(argv).split()))


def account(directory, *arguments):
    return ("-m", "gridce", "account", *arguments, "--home", directory / "home")


def ingest_and_publish(directory):
    logs = ("--batch-log", directory / "accounting", "--gridinfo", directory / "grid-jobmap")
    ingest = measure(*account(directory, "ingest", *logs))
    publish = measure(*account(directory, "publish", "--to", directory / "outgoing"))
    return Cost(ingest.cpu_seconds + publish.cpu_seconds, max(ingest.megabytes, publish.megabytes))


def check_totals(directory, truth):
    report = subprocess.check_output(
        [sys.executable, "-I", *account(directory, "report", "--json")]
    )
    reported = {row["vo"]: {key: row[key] for key in truth[None]} for row in json.loads(report)}
    published = defaultdict(Counter)
    for message in (directory / "outgoing").glob("*/*"):
        for vo, wall, cpu in JOB.findall(message.read_text()):
            published[vo].update(jobs=1, wall_seconds=int(wall), cpu_seconds=int(cpu))
    if reported != truth or published != {vo: totals for vo, totals in truth.items() if vo}:
        sys.exit("the totals differ from the true ones")


def one_round(directory, jobs):
    (directory / "home").mkdir()
    (directory / "home/gridce.yaml").write_text(CONFIGURATION)
    truth = append_logs(directory, make_jobs(jobs))
    costs = {"floor": measure(FLOOR, directory, directory / "floor")}
    costs["first run"] = ingest_and_publish(directory)
    check_totals(directory, truth)
    more = make_jobs(jobs // 100, seed=2, first_id=jobs + 1, start=START + 30 * DAY, days=0.3)
    for vo, totals in append_logs(directory, more).items():
        truth[vo].update(totals)
    costs["1% appended"] = ingest_and_publish(directory)
    check_totals(directory, truth)
    return costs


def compare(jobs, count):
    print(f"{jobs} jobs, median of {count}")
    rounds = []
    for _ in range(count):
        with tempfile.TemporaryDirectory() as directory:
            rounds.append(one_round(Path(directory), jobs))
    cpu = {}
    for name in rounds[0]:
        cpu[name] = statistics.median(costs[name].cpu_seconds for costs in rounds)
        memory = max(costs[name].megabytes for costs in rounds)
        print(f"{name:12} {cpu[name]:7.2f} CPU s {memory:5.0f} MB")
    print(f"first run / floor: {cpu['first run'] / cpu['floor']:.2f} (target: at most 3)")
    print(f"append / first run: {cpu['1% appended'] / cpu['first run']:.2f} (target: under 0.2)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="+", default=[100_000, 1_000_000])
    for jobs in parser.parse_args().jobs:
        compare(jobs, count=3 if jobs <= 100_000 else 1)


if __name__ == "__main__":
    main()
