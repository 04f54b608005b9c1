import itertools
import os
import re
import signal
import subprocess
import sys
import time

from hypothesis import given
from hypothesis import strategies as st

from accounting.apel.jobmessage import HEADER, Job, job_record
from accounting.publish import MESSAGE_BYTES
from gridmodel.site import Site
from tests.accounting.logs import DAY, grid_line, message_records, queued_records, sge_line

JOB = Job("sge", "1", None, "q", "ann", "ce", "/CN=A", "/ops", "ops", 1, 1, 1, 1, 1, 2, None, None)

# Dies at its Nth fsync or rename. Together they bracket every step of a publication.
KILLED_PUBLISHER = """
import os, signal, sys
from pathlib import Path
from accounting.publish import publish
from accounting.store.database import open_store
from gridmodel.site import Site

left = int(sys.argv[1])

def dying(function):
    def call(*arguments):
        global left
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return call

os.fsync, os.rename = dying(os.fsync), dying(os.rename)
with open_store(Path(sys.argv[2])) as store:
    publish(store, Site(), Path(sys.argv[3]))
"""


def ids(queue):
    return [record["LocalJobId"] for record in queued_records(queue)]


def test_each_joined_job_is_written_once(books):
    books.add(grid_line(1), sge_line(1, task=1), sge_line(1, task=2), sge_line(2))
    assert books.publish() == (2, 1, 0)
    assert books.publish() == (0, 0, 0)
    books.add(grid_line(2))
    assert books.publish() == (1, 1, 0)
    assert ids(books.queue) == ["1.1", "1.2", "2"]
    for file in books.queue.glob("*/*"):
        assert re.fullmatch("[0-9a-f]{8}/[0-9a-f]{14}", str(file.relative_to(books.queue)))


def test_a_late_part_corrects_the_published_record(books):
    books.add(grid_line(1), sge_line(1))
    books.publish()
    books.add(sge_line(1, part="1.a", cpu=10))
    books.publish()
    first, corrected = queued_records(books.queue)
    assert corrected == first | {"CpuDuration": "100"}


def test_messages_are_split_by_count_and_by_size(books):
    for jobs, dn in ((range(1001), "/CN=A"), (range(2000, 3000), "é" * 300)):
        books.add(*(grid_line(job, dn=dn, vo="v" * len(dn)) for job in jobs))
        books.add(*map(sge_line, jobs))
        assert books.publish().messages >= 2
    assert len(set(ids(books.queue))) == len(ids(books.queue)) == 2001
    assert max(file.stat().st_size for file in books.queue.glob("*/*")) <= MESSAGE_BYTES


def test_a_job_that_ends_in_the_future_blocks_no_other(books):
    future = int(time.time()) + 3 * DAY
    books.add(grid_line(1, at=future), sge_line(1, at=future), grid_line(2), sge_line(2))
    assert books.publish() == (1, 1, 1)
    assert ids(books.queue) == ["2"]


def test_a_kill_at_any_step_loses_and_doubles_nothing(books):
    for step in itertools.count():
        books.add(grid_line(step), sge_line(step))
        arguments = [str(step), books.store.path.parent, books.queue]
        status = subprocess.call([sys.executable, "-I", "-c", KILLED_PUBLISHER, *arguments])
        # SSM takes what it sees before we come back.
        sent = ids(books.queue)
        for file in books.queue.glob("*/*"):
            file.unlink()
        books.publish()
        assert sent + ids(books.queue) == [str(step)]
        assert not list(books.queue.glob(".*"))
        for file in books.queue.glob("*/*"):
            file.unlink()
        if status != -signal.SIGKILL:
            break
    assert (status, step) == (os.EX_OK, 5)


@given(st.lists(st.text() | st.sampled_from(["%", "%%", "\nSite: X", "\x85"])).map("".join))
def test_values_stay_text(text):
    job = JOB._replace(dn=text, fqan=f"/{text}", vo=text, queue=text, account=text, ce_id=text)
    message = HEADER + job_record(job, Site())
    [record] = message_records(message)
    assert message.isascii()
    assert list(record) == list(message_records(HEADER + job_record(JOB, Site()))[0])
    assert record["Site"] == "LOCAL"


def test_escapes_are_those_of_openssl():
    record = job_record(JOB._replace(dn="/CN=Zoë 100%%"), Site())
    assert "GlobalUserName: /CN=Zo\\xC3\\xAB 100\\x25%\n" in record
