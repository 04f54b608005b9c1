"""The least that the work can cost: the standard library, no checks, and no crash safety.

Usage: accounting_floor.py LOGS OUT. Parses both logs, stores them in SQLite, joins and totals them,
and writes job messages.
"""

import calendar
import json
import re
import sqlite3
import sys
import time
from pathlib import Path

ITEM = re.compile(r'"(\w+)=([^"]*)"')
JOINED = "FROM runs JOIN grid ON grid.id = runs.id AND ended >= logged"
KEYS = (
    *("SubmitHost", "Queue", "LocalJobId", "LocalUserId", "GlobalUserName", "FQAN", "VO"),
    *("WallDuration", "CpuDuration", "Processors", "StartTime", "EndTime"),
    *("MemoryReal", "MemoryVirtual"),
)
RECORD = (
    "Site: SITE\nMachineName: batch\n"
    + "".join(f"{key}: %s\n" for key in KEYS)
    + "VOGroup: %s\nVORole: %s\nNodeCount: 0\nInfrastructureDescription: FLOOR-GRAM-SGE\n"
    "InfrastructureType: grid\nServiceLevelType: HEPscore23\nServiceLevel: 12.5\n%%%%\n"
)


def run_row(line):
    f = line.split(":")
    figures = (int(f[9]), int(f[10]), round(float(f[13])), round(float(f[36])), int(f[34]))
    return (f[5], f[0], f[3], f[2], *figures, int(float(f[16])), int(float(f[42])) // 1024)


def grid_row(line):
    items = dict(ITEM.findall(line))
    logged = calendar.timegm(time.strptime(items["timestamp"], "%Y-%m-%d %H:%M:%S"))
    fqan = items["userFQAN"]
    return (items["lrmsID"], logged, items["ceID"], items["userDN"], fqan, fqan.split("/")[1])


def job_record(row):
    _, group, role, _ = row[5].split("/")
    return RECORD % (*row, f"/{group}", role)


def main(logs, out):
    out.mkdir()
    store = sqlite3.connect(out / "floor.db")
    store.execute(
        "CREATE TABLE runs (id, queue, account, unix_group, started, ended, wall, cpu, slots,"
        " real, virtual, PRIMARY KEY (id, ended))"
    )
    store.execute("CREATE TABLE grid (id, logged, ce, dn, fqan, vo, PRIMARY KEY (id, logged))")
    with store, (logs / "accounting").open() as batch, (logs / "grid-jobmap").open() as grid:
        store.executemany("INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,?,?,?)", map(run_row, batch))
        store.executemany("INSERT INTO grid VALUES (?,?,?,?,?,?)", map(grid_row, grid))
    totals = store.execute(f"SELECT vo, count(*), sum(wall), sum(cpu) {JOINED} GROUP BY vo")
    print(json.dumps(totals.fetchall()))
    rows = store.execute(
        "SELECT ce, queue, runs.id, account, dn, fqan, vo, wall, cpu, slots, started, ended, real,"
        f" virtual {JOINED}"
    )
    for number, some in enumerate(iter(lambda: rows.fetchmany(1000), [])):
        text = "APEL-individual-job-message: v0.3\n" + "".join(map(job_record, some))
        (out / str(number)).write_text(text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
