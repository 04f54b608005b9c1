import pytest

from lrms.lsf.options import LSFOptions
from tests.launching import shell_job

MEMORY = 1500 * 2**20
SPREAD = shell_job("true", count=8, host_count=2, max_memory_bytes=MEMORY, disk_bytes=2**30)


@pytest.mark.parametrize(
    ("unit", "size"), [(None, "1500MB"), ("KB", "1536000"), ("MB", "1500"), ("GB", "2")]
)
def test_memory_is_rounded_up_to_the_sites_unit(unit, size):
    options, job = LSFOptions(memory_unit=unit), shell_job("true", max_memory_bytes=MEMORY)

    assert options.memory_limit(job) == size
    assert options.requirement(job) == f"rusage[mem={size}] span[hosts=1]"


@pytest.mark.parametrize(
    ("scope", "limit"),
    [("process", "1500MB"), ("slot", "1500MB"), ("host", "6000MB"), ("job", "12000MB")],
)
def test_the_limit_covers_its_scope(scope, limit):
    assert LSFOptions(memory_limit_scope=scope).memory_limit(SPREAD) == limit


def test_a_single_process_may_use_the_memory_of_all_its_slots():
    job = shell_job("true", count=4, job_type="single", max_memory_bytes=MEMORY)

    assert LSFOptions().memory_limit(job) == "6000MB"


@pytest.mark.parametrize(
    ("scope", "usage"),
    [
        ("slot", "mem=1500MB:tmp=256MB"),
        ("host", "mem=6000MB:tmp=1024MB"),
        ("job", "mem=12000MB:tmp=2048MB"),
    ],
)
def test_the_reservation_covers_its_scope(scope, usage):
    requirement = LSFOptions(reservation_scope=scope).requirement(SPREAD)

    assert requirement == f"rusage[{usage}] span[ptile=4]"
