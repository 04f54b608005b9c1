from collections import Counter

import pytest

from gridmodel.cluster import BatchState, ClusterJob, ClusterSnapshot, QueueInstance
from gridmodel.errors import TryLater
from gridmodel.site import Site
from gridmodel.site.info import InfoSettings
from infoprovider.glue1 import ce_entry
from infoprovider.state import queue_states
from templates.ldif import render_ldif
from tests.infoprovider.scene import SCENE, TRUTH, recorded, snapshot_of
from tests.templates.test_ldif import read_ldif

NOW = 1_800_000_000


def states_of(snapshot):
    return {state.queue.name: state for state in queue_states(snapshot, InfoSettings(), NOW)}


def published(snapshot, *attributes):
    entries = [ce_entry(Site(), "sge", state) for state in states_of(snapshot).values()]
    return {
        entry["GlueCEName"][0]: " ".join(entry[f"GlueCE{name}"][0] for name in attributes)
        for entry in read_ldif(render_ldif(entries)).values()
    }


def job(state, age=0, **others):
    return ClusterJob("1", "alice", BatchState(state), 1, (), NOW - age, **others)


def test_counts_equal_the_truth():
    for name, state in states_of(snapshot_of(SCENE)).items():
        truth = [TRUTH["queues"][name]]
        if name == "drain.q":  # the first or only queue that fits each of these jobs
            truth.append(TRUTH["queues"]["(no single queue)"])
        for kind in BatchState:
            key = kind.replace("waiting", "pending")
            assert state.tally.jobs[kind] == sum(each[key] for each in truth)
            assert state.tally.slots[kind] == sum(each[f"{key}_slots"] for each in truth)


def test_the_scene_in_glue():
    jobs = ["StateRunningJobs", "StateWaitingJobs", "StateTotalJobs"]
    offer = ["InfoTotalCPUs", "StateFreeJobSlots", "PolicyMaxWallClockTime", "StateStatus"]
    assert published(snapshot_of(SCENE), *jobs, *offer) == {
        "short.q": "2 0 2 6 4 60 Production",
        "atlas.q": "5 9 14 10 2 2880 Production",
        "cms.q": "2 4 6 4 1 4320 Production",
        "ops.q": "1 9 10 1 0 30 Production",
        "drain.q": "1 4 5 0 0 2147483647 Draining",
        "suspended_with_a_long_name.q": "0 1 1 0 0 720 Closed",
    }


def test_a_dead_host_offers_nothing():
    offer = ["StateStatus", "StateFreeJobSlots", "StateEstimatedResponseTime"]
    offers = published(snapshot_of(recorded("execd-down")), *offer)
    assert Counter(offers.values()) == {"Closed 0 2147483647": 6}


def test_hosts_add_up_within_the_clusters_limit():
    hosts = [
        QueueInstance("q", "a", 4, 4, wall_seconds=119),
        QueueInstance("q", "b", 4, 4, wall_seconds=600),
        QueueInstance("q", "c", 4, 4, usable=False),
    ]
    limits = ["PolicyMaxWallClockTime", "PolicyMaxObtainableWallClockTime"]
    offers = published(ClusterSnapshot(hosts, [], 5), "InfoTotalCPUs", "StateFreeJobSlots", *limits)
    assert offers == {"q": "8 5 1 10"}


def test_a_job_that_names_no_queue_goes_to_the_first_open_one_that_fits():
    instances = [
        QueueInstance("closed", "a", 1, 0, usable=False),
        QueueInstance("short", "a", 1, 1, wall_seconds=60),
        QueueInstance("long", "a", 1, 1),
    ]
    snapshot = ClusterSnapshot(instances, [job("waiting"), job("held", wall_seconds=61, tasks=2)])
    assert published(snapshot, "StateWaitingJobs") == {"closed": "0", "short": "1", "long": "2"}


@pytest.mark.parametrize(
    ("free", "jobs", "times"),
    [
        (2, [job("held")], (0, 0)),
        (2, [job("waiting")], (60, 60)),
        (2, [job("waiting", age=900)], (900, 900)),
        (0, [job("waiting", tasks=3)], (3600, 7200)),
        (0, [job("running", age=500, tasks=2)], (500, 3600)),
        (0, [job("running", age=500, tasks=2), job("waiting", tasks=5)], (3000, 10800)),
    ],
)
def test_response_times(free, jobs, times):
    instance = QueueInstance("q", "a", 2, free, wall_seconds=3600)
    assert states_of(ClusterSnapshot([instance], jobs))["q"].response == times


def test_names_are_published_in_ascii():
    snapshot = ClusterSnapshot([QueueInstance("é", "a", 1, 1)], [])
    assert published(snapshot, "StateStatus") == {r"\xe9": "Production"}


def test_no_queues_is_an_error():
    with pytest.raises(TryLater, match="no queues"):
        states_of(ClusterSnapshot([], [job("waiting")]))
