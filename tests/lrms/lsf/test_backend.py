import sys

import pytest

from gridhost.runner import LocalRunner
from gridmodel.causes import Cause
from gridmodel.cluster import BatchState, QueueInstance
from gridmodel.errors import BadConfiguration, OutcomeUnknown, Refused, TryLater
from gridmodel.jobspec import Array
from gridmodel.site.backends import BackendSettings
from gridmodel.states import Action
from lrms.lsf.backend import LSF
from tests.launching import new_launch, output_of, report_of, shell_job
from tests.lrms.contract.suite import Contract
from tests.standins.cluster import Answer, Host, Job, Kill, State
from tests.waiting import eventually


def new_backend(lsf, **settings):
    settings = {"accounting_log": lsf.accounting, "options": {"max_user_priority": 200}} | settings
    return LSF(BackendSettings(lrms="lsf", **settings), LocalRunner(), lsf.directory)


class TestLSF(Contract):
    @pytest.fixture
    def backend(self, lsf):
        return new_backend(lsf)

    def test_the_wall_time_limit_is_enforced(self, lsf, submit):
        lsf.time_scale = 1 / 60  # LSF's shortest limit is a minute
        super().test_the_wall_time_limit_is_enforced(submit)

    def test_requests_reach_the_scheduler(self, lsf, submit):
        lsf.hosts["node2"] = Host(8)
        spec = shell_job(
            "true",
            count=5,
            host_count=2,
            wall_seconds=30 * 3600,
            cpu_seconds=631,
            min_memory_bytes=2**20 + 1,
            max_memory_bytes=2**30,
            disk_bytes=2**30,
            gpus=2,
            candidate_hosts=("node1", "node2"),
            reservation="course",
            priority=100,
            project="atlas",
            start_time=1_900_000_001,
            mail_to="ann@example.org",
            mail_on=("start", "end"),
            rerunnable=True,
            resources={"matlab": "2", "model": "EPYC", "ssd": "true"},
            native_options=("-x",),
        )
        submit(spec)

        [job] = lsf.jobs
        assert (job.hosts, job.slots_per_host, job.candidate_hosts) == (2, 3, ("node1", "node2"))
        assert (job.wall_seconds, job.cpu_seconds, job.memory_bytes) == (108_000, 64 * 60, 2**30)
        assert job.not_before == 1_900_000_020
        assert job.details["-R"] == (
            "select[model=='EPYC' && ssd] rusage[matlab=2:mem=4MB:tmp=1024MB] span[ptile=3]"
        )
        values = {"-gpu": "num=2", "-U": "course", "-sp": "200", "-P": "atlas"}
        assert job.details.items() >= (values | {"-u": "ann@example.org"}).items()
        assert job.details.keys() >= {"-B", "-N", "-r", "-x"}

    def test_ten_and_a_half_minutes_do_not_become_hours(self, lsf, submit):
        submit(shell_job("true", wall_seconds=630, priority=0), held=True)

        assert (lsf.jobs[0].wall_seconds, lsf.jobs[0].details["-sp"]) == (660, "1")

    @pytest.mark.parametrize(
        ("request_", "words"),
        [
            ({"native_options": ("-Z nosuch",)}, "nosuch"),
            ({"queue": "library-timeout"}, "No such queue"),
            ({"queue": "short", "wall_seconds": 3601}, "hard limit"),
            ({"resources": {"nosuch": "1"}}, "resource requirement"),
        ],
    )
    def test_a_refusal_has_lsfs_reason(self, submit, request_, words):
        with pytest.raises(Refused, match=words):
            submit(shell_job("true", **request_))

    def test_a_closed_queue_may_open_later(self, lsf, submit):
        lsf.queues["normal"].accepts = False

        with pytest.raises(TryLater, match="closed"):
            submit(shell_job("true"))

    def test_a_memory_kill_outranks_the_scripts_status(self, lsf, backend, submit):
        hog = f"{sys.executable} -c 'import time; x = b\"x\" * 2**26; time.sleep(300)'"
        spec = shell_job(f"trap 'exit 0' TERM; {hog} & wait", native_options=("-M 40MB",))
        job = submit(spec)

        outcome = job.outcome()

        assert report_of(job.launch).exit.exit_code == 0
        assert (outcome.cause, backend.has_last_word) == (Cause.OVER_LIMIT, True)
        assert "memory" in outcome.reason

    def test_the_log_knows_jobs_that_bjobs_has_forgotten(self, lsf, backend, submit):
        array = submit(shell_job("exit $GRIDCE_TASK", array=Array(last=2)))
        killed = submit(shell_job("true"), held=True)
        killed.control(Action.CANCEL)
        jobs = array.task(1), array.task(2), killed
        listed = [job.outcome()[:3] for job in jobs]

        lsf.jobs.clear()

        assert [job.outcome()[:3] for job in jobs] == listed
        assert [each[1:] for each in listed] == [(1, None), (2, None), (None, Cause.KILLED)]

    def test_a_requeued_job_does_not_run_its_program_twice(self, lsf, submit):
        job = submit(shell_job("echo ran; sleep 300"))
        eventually(lambda: output_of(job.launch))

        lsf.kill(lsf.jobs[0], Kill.EVICTED)

        eventually(lambda: lsf.jobs[0].runs == 2)
        job.reaches(None)
        assert output_of(job.launch) == "ran\n"

    def test_holding_a_running_job_does_not_stop_it(self, submit):
        job = submit(shell_job("sleep 300"))
        job.reaches(BatchState.RUNNING)

        assert job.control(Action.HOLD) == {job.id: "it has already started"}
        assert job.state() is BatchState.RUNNING

    def test_resuming_does_not_release_a_held_job(self, backend, submit):
        job = submit(shell_job("true"), held=True)

        assert job.control(Action.RESUME) == {}
        assert job.state() is BatchState.HELD

    @pytest.mark.parametrize("action", Action)
    def test_job_id_0_is_never_sent(self, lsf, backend, submit, action):
        job = submit(shell_job("true"), held=True)
        ids = ["0", "00", "", "0[1]", f"{job.id}[0]", "-r", "1 0"]

        assert backend.control(action, ids, job.launch.account).keys() == set(ids)
        assert backend.explain("0") == ""

        assert {name for name, _ in lsf.calls} <= {"bsub", "bjobs"}
        assert job.state() is BatchState.HELD

    def test_a_waiting_job_is_explained(self, lsf, backend, submit):
        lsf.queues["normal"].starts = False

        assert backend.explain(submit(shell_job("true")).id) == "Job slot limit reached"

    def test_another_jobs_odd_name_spoils_nothing(self, lsf, submit):
        name = 'caf\udce9 "\\\n    },\n      "STAT":"DONE"'
        lsf.submit(Job("nobody", name, "normal", [], state=State.HELD))

        submit(shell_job("true"), held=True).reaches(BatchState.HELD)


def test_a_submit_that_timed_out_is_found(lsf, tmp_path):
    backend = new_backend(lsf, timeout=2)
    launch = new_launch(tmp_path, shell_job("true"))
    lsf.mute.add("bsub")

    with pytest.raises(OutcomeUnknown):
        backend.submit(launch, backend.wrapper(launch))

    assert new_backend(lsf).find({launch.tag}) == {launch.tag: str(lsf.jobs[0].id)}


def test_nothing_succeeds_while_lsf_is_down(lsf, tmp_path):
    backend, launch = new_backend(lsf), new_launch(tmp_path, shell_job("true"))
    lsf.down = True

    for attempt in (
        lambda: backend.submit(launch, backend.wrapper(launch)),
        lambda: list(backend.status()),
        lambda: backend.history([launch.tag]),
        lambda: backend.control(Action.CANCEL, ["7"], launch.account),
    ):
        with pytest.raises(TryLater, match="LSF is down"):
            attempt()


EMPTY = '{\n  "COMMAND":"bjobs",\n  "JOBS":0,\n  "RECORDS":[\n  ]\n}\n'


@pytest.mark.parametrize("answer", [Answer(EMPTY, "LSF is down. Please wait ...\n"), Answer()])
def test_an_empty_answer_with_status_0_is_not_an_empty_queue(lsf, answer):
    lsf.install("bjobs", lambda call: answer, answer)

    with pytest.raises(TryLater):
        list(new_backend(lsf).status())


def test_lsf_may_say_in_words_that_it_has_no_job(lsf):
    answer = Answer(stderr="No unfinished job found\n", status=255)
    lsf.install("bjobs", lambda call: answer, answer)

    assert list(new_backend(lsf).status()) == []


def test_each_queue_has_its_own_hosts_and_limits(lsf):
    lsf.hosts |= {"node2": Host(4), "node3": Host(2, up=False)}
    lsf.host_groups["small"], lsf.queue_hosts["short"] = ["node2"], "small"
    lsf.queues["short"].starts = False

    with new_backend(lsf).snapshot() as snapshot:
        assert snapshot.instances == [
            QueueInstance("normal", "node1", total_slots=8, free_slots=8),
            QueueInstance("normal", "node2", total_slots=4, free_slots=4),
            QueueInstance("normal", "node3", total_slots=2, free_slots=0, usable=False),
            QueueInstance(
                "short",
                "node2",
                total_slots=4,
                free_slots=4,
                usable=False,
                wall_seconds=3600,
                cpu_seconds=1800,
                draining=True,
            ),
        ]


def test_what_the_site_has_not_set_is_named(lsf):
    backend = new_backend(lsf, accounting_log=None, options={})

    with pytest.raises(Refused, match="max_user_priority"):
        backend.check(shell_job("true", priority=0))
    with pytest.raises(BadConfiguration, match="accounting_log"):
        backend.accounting_log()
    assert backend.history(["gunknown"]) == {}
