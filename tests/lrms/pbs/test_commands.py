"""From `gridce run` to the accounts, on the stand-ins."""

import json
from pathlib import Path

import pytest

HELLO = Path(__file__).parents[3] / "examples/hello.rsl"


@pytest.mark.parametrize("lrms", ["pbs", "torque"])
def test_a_job_runs_and_is_published_and_accounted(request, gridce, lrms):
    request.getfixturevalue(lrms)

    assert "by way of gridce" in gridce("run", "--lrms", lrms, HELLO).stdout

    ldif = gridce("info", "--lrms", lrms).stdout
    assert "GlueCEPolicyMaxWallClockTime: 60\n" in ldif
    assert "GlueCEStateFreeJobSlots: 4\n" in ldif

    gridce("account", "ingest", "--lrms", lrms)
    [job] = json.loads(gridce("account", "jobs", "--json").stdout)
    assert (job["batch_id"], job["processors"]) == ("101.pbs.example.org", 1)
