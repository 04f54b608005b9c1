"""What a report keeps of each shape of listing."""

import pytest

from tests.lrms.contract.privacy import OwnJobs


@pytest.fixture
def own():
    jobs = OwnJobs()
    jobs.tags.add("gourtag")
    jobs.add_id("7[].srv")
    return jobs


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        ("6|thesis|7\n7_1|ann\n8|gourtag\nthesis\n", "7_1|ann\n8|gourtag\n"),
        (
            "Job Id: 70.srv\n    a = thesis\n\nJob Id: 7[1].srv\n    a = b\n\tc\n\n",
            "Job Id: 7[1].srv\n    a = b\n\tc\n\n",
        ),
        (
            "<Data><Job><Job_Id>7.s</Job_Id></Job><Job><Job_Id>8.s</Job_Id>thesis</Job></Data>",
            "<Data><Job><Job_Id>7.s</Job_Id></Job></Data>",
        ),
        ("<Data><Job><Job_Id>8.s</Job_Id>thesis", "<Data>"),
        (
            '<job_info><job_list state="r">\n<n>8</n>thesis</job_list></job_info>',
            "<job_info></job_info>",
        ),
        (
            '{"JOBS": 2, "RECORDS": [{"JOBID": "7"}, {"JOBID": "8", "n": "thesis"}]}',
            '{\n"JOBS": 1,\n"RECORDS": [\n{\n"JOBID": "7"\n}\n]\n}\n',
        ),
        ('[{"n": "thesis", "in": [1]}]', ""),
        ('{"Jobs": {"8.s": {"n": "thesis"}}}', ""),
        ('[{"n": "gourtag"}]\n', '[{"n": "gourtag"}]\n'),
    ],
)
def test_only_our_own_jobs_are_kept(own, output, kept):
    assert own.part_of("lister --all", output) == kept


def test_a_queue_is_kept_without_its_people(own):
    queue = "Queue: q\n    acl_users = ann,\n\tbob\n    max_run = [u:ann=2]\n    enabled = True\n"

    assert own.part_of("qstat -Q -f", queue) == "Queue: q\n    enabled = True\n"
