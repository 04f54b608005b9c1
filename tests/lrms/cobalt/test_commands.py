import json
from pathlib import Path

from tests.waiting import eventually

HELLO = Path(__file__).parents[3] / "examples/hello.rsl"


def test_a_job_is_run_published_and_accounted(cobalt, gridce):
    settings = {"lrms": "cobalt", "accounting_log": str(cobalt.accounting)}
    gridce.configure(backends={"cobalt": settings})

    assert "hello" in gridce("run", "--lrms", "cobalt", HELLO).stdout.lower()

    [job] = cobalt.jobs
    eventually(lambda: job.ended)
    rows = json.loads(gridce("info", "--format", "json").stdout)
    assert [(row["running"], row["free_slots"]) for row in rows] == [(0, 1)] * 2
    gridce("account", "ingest", "--lrms", "cobalt")
    [accounted] = gridce.json("account", "jobs")
    assert accounted["batch_id"] == str(job.id)
    assert accounted["vo"]


def test_a_server_that_is_down_is_not_an_empty_cluster(cobalt, gridce):
    cobalt.down = True

    done = gridce("info", "--lrms", "cobalt", status=75)

    assert "Cobalt is down" in done.stderr
    assert done.stdout == ""
