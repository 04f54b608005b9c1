"""Made-up log lines, and a store with two logs to append them to."""

from pathlib import Path

from accounting import reports
from accounting.formats import BatchLog, GridLog
from accounting.ingest import Ingest
from accounting.publish import publish
from gridmodel.gridrecord import GridRecord
from gridmodel.site import Site
from lrms.sge.accounting import read_record

SAMPLES = Path(__file__).parents[1] / "samples" / "accounting"
T0 = 1_743_451_200
DAY = 86400
SGE = BatchLog("sge", "Grid Engine", read_record)


def sge_line(job, *, at=T0, wall=100, cpu=90, task=0, part="NONE", name="job", user="atl01"):
    """A job that was submitted at a time and started ten seconds later."""
    return (
        f"grid.q:wn1:atlas:{user}:{name}:{job}:sge:0:{at}:{at + 10}:{at + 10 + wall}:0:0:{wall}:"
        f"0:0:2048.0:{'0:' * 14}NONE:dept:NONE:1:{task}:{cpu}:0.0:0.0:-q grid.q:0.000000:{part}:"
        "4194304.0:0:0\n"
    )


def grid_line(job, vo="atlas", *, at=T0, lrms="sge", dn="/CN=Ann"):
    fqans = (f"/{vo}",) if vo else ()
    ce_id = f"ce:2119/jobmanager-{lrms}-grid"
    return GridRecord(at, dn, fqans, ce_id, f"id{at}", str(job), "atl01").line()


def append(path, *lines):
    with path.open("ab") as file:
        file.writelines(line.encode() if isinstance(line, str) else line for line in lines)


def queued_records(queue):
    """Every record that SSM would find, each as a dictionary."""
    records = []
    for file in sorted(queue.glob("*/*")):
        records += message_records(file.read_bytes().decode("ascii"))
    return records


def message_records(message):
    header, _, body = message.partition("\n")
    assert header == "APEL-individual-job-message: v0.3"
    return [
        dict(line.split(": ", 1) for line in record.strip("\n").splitlines())
        for record in body.split("%%")[:-1]
    ]


class Books:
    def __init__(self, store, directory):
        self.store = store
        self.batch_log = directory / "accounting"
        self.grid_log = directory / "grid-jobmap"
        self.queue = directory / "outgoing"
        self.warnings = []

    def read(self, path=None, log_format=SGE):
        reading = Ingest(self.store, log_format, self.warnings.append)
        reading.read(path or self.batch_log)
        return reading

    def add(self, *lines):
        """Append each line to the log of its kind, and read both."""
        append(self.grid_log, *(line for line in lines if line[0] == '"'))
        append(self.batch_log, *(line for line in lines if line[0] != '"'))
        assert not self.read(self.grid_log, GridLog("local")).failures
        assert not self.read().failures

    def column(self, key):
        return [job[key] for job in reports.jobs(self.store)]

    def publish(self):
        return publish(self.store, Site(), self.queue)
