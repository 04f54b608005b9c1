import pytest

from tests.accounting.logs import (
    SAMPLES,
    T0,
    append,
    grid_line,
    message_records,
    queued_records,
    sge_line,
)
from tests.outside import outside_sample

INGEST = ("account", "ingest", "--lrms", "sge", "--batch-log", "batch", "--gridinfo", "grid")
# APEL names no queue, always claims to be CREAM, and misreads Grid Engine's memory.
APELS_ERRORS = ("Queue", "InfrastructureDescription", "MemoryReal", "MemoryVirtual")


def write_logs(gridce, jobs):
    append(gridce.directory / "batch", *map(sge_line, jobs))
    append(gridce.directory / "grid", *map(grid_line, jobs))


def test_the_messages_equal_apels_own(gridce):
    sample = outside_sample("accounting/end-to-end")
    benchmark = {"type": "hepscore23", "value": 12.5}
    gridce.configure(
        name="EXAMPLE-SITE",
        accounting={"benchmark": benchmark, "machine_name": "batch.example.org"},
    )
    gridce(*INGEST[:4], "--batch-log", sample / "accounting", "--gridinfo", sample / "grid-jobmap")
    published = gridce("account", "publish", "--to", "out")
    assert "wrote 4 jobs in 1 message\nleft out 1 job with no grid record" in published.stdout
    assert published.stderr == ""

    def comparable(records):
        return sorted(
            [(key, None if key in APELS_ERRORS else value) for key, value in record.items()]
            for record in records
            if record["InfrastructureType"] == "grid"
        )

    theirs = message_records((sample / "messages" / "job-v0.3").read_text())
    assert comparable(queued_records(gridce.directory / "out")) == comparable(theirs)


def test_jobs_of_a_real_log(gridce):
    ingested = gridce(*INGEST[:4], "--batch-log", SAMPLES / "sge-8.1.9")
    assert "28 jobs in all, 0 joined" in ingested.stdout
    [job] = [job for job in gridce.json("account", "jobs") if job["batch_id"] == "3"]
    expected = {"task": None, "end": 1798197541, "wall_seconds": 3, "cpu_seconds": 0}
    assert job.items() >= (expected | {"processors": 1, "vo": None}).items()
    assert "2026-12-25T11:19:01Z" in gridce("account", "jobs").stdout


def test_report(gridce):
    write_logs(gridce, [1, 2])
    append(gridce.directory / "batch", sge_line(3, wall=20000))
    gridce(*INGEST)
    rows = gridce.json("account", "report", "--by", "vo,User, queue,month")
    assert list(rows[0]) == ["vo", "user", "queue", "month", "jobs", "wall_seconds", "cpu_seconds"]
    assert [list(row.values()) for row in rows] == [
        ["atlas", "/CN=Ann", "grid.q", "2025-03", 2, 200, 180],
        [None, "atl01", "grid.q", "2025-04", 1, 20000, 90],
    ]
    assert gridce("account", "report").stdout.splitlines()[1].split() == [
        "atlas",
        "2",
        "200",
        "180",
    ]
    assert "choose from vo, user" in gridce("account", "report", "--by", "x", status=2).stderr


def test_the_default_logs(gridce):
    assert gridce("account", "ingest").stdout.count("it does not exist yet") == 2
    batch = gridce.directory / "log"
    gridce.configure(backends={"main": {"lrms": "sge", "accounting_log": str(batch)}})
    (gridce.home / "gridinfo").mkdir()
    append(gridce.home / "gridinfo" / "grid-jobmap_20250331", grid_line(1, at=T0 + 1))
    append(batch, sge_line(1))
    assert "1 job in all, 1 joined" in gridce("account", "ingest").stdout


def test_a_named_log_must_exist(gridce):
    assert "batch: there is no such file" in gridce(*INGEST, status=2).stderr


def test_bad_lines_warn_and_a_wrong_format_fails(gridce):
    write_logs(gridce, [1])
    append(gridce.directory / "batch", "junk\n")
    assert "batch:2: expected 43" in gridce(*INGEST).stderr
    failed = gridce("account", "ingest", "--batch-log", "batch", status=2)
    assert "batch:1: this is not a" in failed.stderr


def test_without_a_benchmark_it_says_what_it_claims(gridce):
    write_logs(gridce, [1])
    gridce(*INGEST)
    assert "no benchmark is configured" in gridce("account", "publish", "--to", "out").stderr
    [record] = queued_records(gridce.directory / "out")
    assert (record["ServiceLevelType"], record["ServiceLevel"]) == ("HEPscore23", "1.0")


@pytest.mark.parametrize("benchmark", [{"type": "bogomips", "value": 1}, {"type": "si2k"}])
def test_a_bad_benchmark(gridce, benchmark):
    gridce.configure(accounting={"benchmark": benchmark})
    assert "accounting.benchmark." in gridce("account", "jobs", status=2).stderr


def test_rivals_store_and_publish_each_job_once(gridce):
    write_logs(gridce, range(12000))
    for command in (INGEST, ("account", "publish", "--to", "out")):
        for rival in [gridce.start(*command) for _ in range(2)]:
            _, stderr = rival.communicate()
            assert rival.returncode == 0, stderr
    published = [int(record["LocalJobId"]) for record in queued_records(gridce.directory / "out")]
    assert sorted(published) == list(range(12000))
