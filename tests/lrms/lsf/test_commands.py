import json
from pathlib import Path

from tests.waiting import eventually

HELLO = Path(__file__).parents[3] / "examples/hello.rsl"


def test_a_job_is_run_published_and_accounted(lsf, gridce):
    settings = {"lrms": "lsf", "accounting_log": str(lsf.accounting)}
    gridce.configure(backends={"lsf": settings})

    assert "hello" in gridce("run", "--lrms", "lsf", HELLO).stdout.lower()

    [job] = lsf.jobs
    eventually(lambda: job.ended)
    rows = json.loads(gridce("info", "--format", "json").stdout)
    assert [(row["running"], row["free_slots"]) for row in rows] == [(0, 8)] * 2
    gridce("account", "ingest", "--lrms", "lsf")
    [accounted] = gridce.json("account", "jobs")
    assert accounted["batch_id"] == str(job.id)
    assert accounted["vo"]


def test_a_server_that_is_down_is_not_an_empty_cluster(lsf, gridce):
    lsf.down = True

    done = gridce("info", "--lrms", "lsf", status=75)

    assert "LSF is down" in done.stderr
    assert done.stdout == ""
