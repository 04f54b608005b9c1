"""A site's main job on a real batch system, through the `gridce` command and a running service.

A subclass of `MainJob` gives the fixtures `backend_settings` and `unsound_site`.
"""

import json

import pytest

from tests.waiting import eventually

# 2.5 seconds of CPU time however busy the host is, and at least four of wall time. `ulimit -t`
# goes by clock ticks, and on a busy host ends a process well before or after its time.
BURN = (
    "until read nanoseconds rest </proc/$$/schedstat && [ $nanoseconds -ge 2500000000 ]; do"
    " i=0; while [ $i -lt 9999 ]; do i=$((i + 1)); done; done; sleep 2; echo burnt; exit 7"
)


def shell(script, more=""):
    return f'&(executable=/bin/sh)(arguments=-c "{script}"){more}'


class MainJob:
    # The batch queue that takes jobs which name none, and its slots on all hosts.
    queue = "default"
    total_slots = 8

    @pytest.fixture
    def backend_settings(self):
        """The back end's part of gridce.yaml, for a cluster that is up and has no jobs."""
        raise NotImplementedError

    @pytest.fixture
    def unsound_site(self, site):
        """Spoil the cluster or `site`, yield words that `gridce check` must say, and undo it."""
        raise NotImplementedError

    @pytest.fixture
    def site(self, new_service, backend_settings):
        """The service, not started yet. Override this to configure it further."""
        new_service.configure(
            backends={"main": backend_settings},
            queues={"grid": {"batch_queues": [self.queue]}},
            jobs={"poll_interval": "1s"},
        )
        return new_service

    @pytest.fixture
    def has_cpu_time(self):
        """If not, the job's CPU time must be unknown, and `gridce check` must say so."""
        return True

    def test_a_job_ends_with_its_exit_code_and_is_accounted(self, site, has_cpu_time):
        gridce = site.start().gridce

        done = gridce("submit", "--follow", "-", stdin=shell(BURN), status=7)

        assert done.stdout.endswith("burnt\n")

        def accounted():
            gridce("account", "ingest")
            return [job for job in gridce.json("account", "jobs") if job["vo"]]

        [job] = eventually(accounted)
        assert (job["vo"], job["processors"]) == ("testvo", 1)
        assert job["cpu_seconds"] in ((2, 3) if has_cpu_time else (None,))
        assert job["wall_seconds"] >= 4

    def test_the_published_state_is_that_of_a_known_scene(self, site):
        gridce = site.start().gridce
        running = gridce("submit", "-", stdin=shell("sleep 300", "(count=2)")).stdout.strip()
        site.reaches(running, "running")
        held = gridce("submit", "-", stdin=shell("true", "(start_held=yes)")).stdout.strip()
        site.reaches(held, "held")
        expected = {"queue": "grid", "status": "production", "running": 1, "waiting": 0, "held": 1}
        expected |= {"total_slots": self.total_slots, "free_slots": self.total_slots - 2}
        seen = []

        def is_published():
            [row] = json.loads(gridce("info", "--format", "json").stdout)
            seen.append({key: row[key] for key in expected})
            return seen[-1] == expected

        try:
            eventually(is_published)
        finally:
            assert seen[-1:] == [expected]
        for job in (running, held):
            gridce("cancel", job)
            site.reaches(job, "cancelled")

    def test_a_sound_site_passes_the_check(self, site, has_cpu_time):
        faults = _faults(site.gridce, status=0)

        assert ["CPU time" in each for each in faults] == ([] if has_cpu_time else [True]), faults

    def test_the_check_names_an_unsound_site(self, site, unsound_site):
        faults = _faults(site.gridce, status=None)

        assert any(unsound_site in each for each in faults), faults


def _faults(gridce, status):
    results = gridce.json("check", status=status)
    faults = [e for e in results if e["severity"] != "ok" and e["subject"] != "service"]
    assert all(each["remedy"] for each in faults), faults
    return [each["message"] for each in faults]
