"""What a real Slurm can do to a job, and how `gridce run` then ends."""

import pytest

from tests.gridce.test_run import HELLO, rsl, runs, start_job
from tests.live.mpi import TWO_RANKS
from tests.waiting import eventually


def configure(gridce, **settings):
    backend = {"lrms": "slurm", **settings}
    gridce.configure(backends={"main": backend}, jobs={"poll_interval": "0.5s"})


def test_a_submit_to_a_frozen_controller_runs_the_job_once(gridce, slurm):
    configure(gridce)
    log = slurm.root / "jobcomp.log"
    ended_before = log.read_text().count("\n")

    with slurm.controller_frozen():
        command = start_job(gridce, rsl("true"))
        assert "Socket timed out" in command.stderr.readline()
    command.communicate()

    eventually(lambda: not slurm.jobs())
    assert (command.returncode, runs(gridce)) == (0, 1)
    eventually(lambda: log.read_text().count("\n") == ended_before + 1)


def test_a_memory_kill_fails_the_job(gridce, slurm):
    configure(gridce)
    greedy = "(head -c 200M /dev/zero; sleep 60) | tail; exit 0"

    done = gridce("run", "-", stdin=rsl(greedy, "(min_memory=30)"), status=125)

    assert "memory limit" in done.stderr


def test_an_outside_scancel(gridce, slurm):
    configure(gridce)
    with start_job(gridce, rsl("echo started; exec sleep 300")) as command:
        command.stdout.readline()
        slurm.clear()

        assert "from outside gridce" in command.stderr.read()


@pytest.mark.parametrize("launcher", [None, ["srun", "--mpi=pmi2", "--ntasks={count}"]])
def test_an_mpi_program_runs_on_two_ranks(gridce, slurm, mpi_program, launcher):
    configure(gridce, mpi_launcher=launcher)

    done = gridce("run", "-", stdin=f"&(executable={mpi_program})(job_type=mpi)(count=2)")

    assert done.stdout == TWO_RANKS


def test_a_job_is_run_published_and_accounted(gridce, slurm):
    assert gridce("run", "--lrms", "slurm", HELLO).stdout.startswith("Hello from ")
    eventually(lambda: not slurm.jobs())
    (gridce.directory / "job.rsl").write_text(rsl("echo; until [ -e go ]; do sleep 0.1; done"))
    with gridce.start("run", "--lrms", "slurm", "job.rsl") as command:
        command.stdout.readline()
        [batch_id] = slurm.jobs()
        published = gridce("info", "--lrms", "slurm", status=None).stdout
        (gridce.directory / "go").touch()
        command.communicate()
    assert "GlueCEStateRunningJobs: 1\n" in published

    def accounted():
        gridce("account", "ingest", "--lrms", "slurm")
        return [job for job in gridce.json("account", "jobs") if job["batch_id"] == batch_id]

    [job] = eventually(accounted)
    assert (job["processors"], job["vo"]) == (1, "local")
