"""Jobs that the service runs on real batch systems, each accounted and published once."""

import os

import pytest

from tests.accounting.logs import queued_records
from tests.waiting import eventually


def shell(script, more=""):
    return f'&(executable=/bin/sh)(arguments=-c "{script}"){more}'


def run_as_owner(service, pool):
    """Root's pool lives in a user namespace, so the service must live in one like it."""
    if os.getuid() == 0:
        service.prefix = ("unshare", f"--map-user={pool.owner}", f"--map-group={pool.owner}")
        (service.grid / "voms-grid-mapfile").write_text(f'"/testvo/*" {pool.owner}\n')
        service.configure(service={"account": "nobody"}, identity={"job_accounts": [pool.owner]})


@pytest.mark.parametrize(
    ("lrms", "fixture", "queue"),
    [("sge", "cell", "all.q"), ("slurm", "slurm", "short"), ("htcondor", "htcondor", "default")],
)
def test_each_job_is_accounted_once_with_its_vo(request, new_service, lrms, fixture, queue):
    cluster, service, gridce = request.getfixturevalue(fixture), new_service, new_service.gridce
    service.configure(backends={"main": {"lrms": lrms}}, jobs={"poll_interval": "1s"})
    if lrms == "htcondor":
        run_as_owner(service, cluster)
    service.start()
    for job in (shell("true"), shell("exit 3"), shell("true", "(array=1-3)")):
        gridce("submit", "-", stdin=job)
    killed = gridce("submit", "-", stdin=shell("sleep 300")).stdout.strip()
    service.reaches(killed, "running")
    gridce("cancel", killed)
    service.reaches(killed, "cancelled")
    for job in range(1, 6):
        service.reaches(job, "done")

    def ingested():
        done = gridce("account", "ingest")
        print(done.stdout, done.stderr)
        return "6 jobs in all, 6 joined" in done.stdout

    eventually(ingested)
    assert "6 faults" in gridce("account", "audit", status=1).stdout
    for _ in range(2):
        gridce("account", "publish", "--to", "out")
        assert ingested()

    records = queued_records(service.directory / "out")
    assert len({record["LocalJobId"] for record in records}) == len(records) == 6
    assert {(record["VO"], record["SubmitHost"].partition("/")[2]) for record in records} == {
        ("testvo", f"jobmanager-{lrms}-{queue}")
    }
    assert gridce.json("account", "audit") == []
