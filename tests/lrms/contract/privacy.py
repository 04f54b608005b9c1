"""Takes other users out of a command's output, for a report that leaves the site.

It keeps what it knows to be ours, so an output of an unknown shape loses text and leaks none.
"""

import json
import re
from contextlib import suppress

# The commands that describe the server, its queues or its hosts, and no job.
_OF_THE_CLUSTER = re.compile(
    r"(?:pbsnodes|sinfo|bqueues|bhosts|bmgroup|bparams|lshosts|lsid|qconf|qhost|nodelist|partlist)\b"
    r"|condor_(?:status|version|config_val)\b|qstat\b.* -(?:B|Q|help)\b|\S+ (?:--version|-V)$"
    r"|scontrol\b.* show (?:config|part|node)|sh -c .* lsf\.conf$|qselect -pe "
)
# Where those name people, or quote them.
_PEOPLE = re.compile(
    r"(?mi)^ *(?:acl_(?:users|groups|roots|resv_\w+)|managers|operators|mail_\w+|comment"
    r"|(?:max|queued_jobs)_[\w.]+(?= = \[)|\w*license\w*|USERS|ADMINISTRATORS)\b.*\n(?:\t.*\n)*"
    r"|<(status|note)>[^<]*</\1>|^ *\"Remote(?:User|Owner)\": .*,\n"
)
_XML_JOB = re.compile(r"(?s)<(Job|job_list)\b[^>]*>.*?</\1>")
# A line, with the indented and blank ones after it.
_ENTRY = re.compile(r"(?m)^.+\n?(?:[ \t].*\n?|\n)*")
# One job in a long listing of LSF's, and the head of its table.
_LSF_JOB = re.compile(r"(?ms)^Job <\d.*?(?=^Job <\d|\Z)")
_LSF_HEAD = re.compile(r"(?:JOBID +USER .*\n|No matching job found\n)?")
_FIRST_NUMBER = re.compile(r"(?:<[^<]*>\s*)*(?:Job ?I[Dd]: |Job <)?(\d+)")


class OwnJobs:
    """Knows the suite's jobs by their random names, or by the id that an entry starts with."""

    def __init__(self):
        self.tags = set()
        self._numbers = set()

    def add_id(self, batch_id):
        self._numbers.add(re.match(r"\d*", batch_id)[0])

    def has(self, entry):
        first = _FIRST_NUMBER.match(entry)
        return any(tag in entry for tag in self.tags) or bool(first and first[1] in self._numbers)

    def part_of(self, command_line, output):
        if _OF_THE_CLUSTER.match(command_line):
            return _PEOPLE.sub("", output)
        if re.match(r"\s*(?:<\?xml[^>]*>\s*)?<(?:Data|job_info)\b", output):
            kept = _XML_JOB.sub(lambda job: job[0] if self.has(job[0]) else "", output)
            # The start of a job that was cut short.
            return re.sub(r"(?s)<(Job|job_list)\b(?!.*</\1>).*", "", kept)
        with suppress(ValueError):
            whole = json.loads(output)
            if (kept := self._pruned(whole)) == whole:
                return output
            # As HTCondor lays it out, which prints nothing for no jobs.
            text = json.dumps(kept, indent=0).replace("\n},\n", "\n}\n,\n")
            return f"{text}\n" if kept else ""
        entries = _LSF_JOB.findall(output) or _ENTRY.findall(output)
        return _LSF_HEAD.match(output)[0] + "".join(filter(self.has, entries))

    def _pruned(self, value):
        if isinstance(value, dict) and any(isinstance(each, list) for each in value.values()):
            kept = {k: self._pruned(v) if isinstance(v, list) else v for k, v in value.items()}
            # LSF's count of the records.
            return kept | {"JOBS": len(kept["RECORDS"])} if {"JOBS", "RECORDS"} <= {*kept} else kept
        if isinstance(value, list):
            return [each for each in value if self._has_record(each)]
        return value if self._has_record(value) else {}

    def _has_record(self, record):
        ids = (record.get(key) for key in ("JOBID", "ClusterId")) if type(record) is dict else ()
        return self.has(json.dumps(record)) or any(str(each) in self._numbers for each in ids)
