"""`gridce account`: from batch and gridinfo logs to reports and APEL messages."""

import click

from gridce.cli.account.ingest import bad_lines, ingest, retry
from gridce.cli.account.publish import publish
from gridce.cli.account.reports import audit, jobs, report

account = click.Group(
    "account",
    commands=[ingest, bad_lines, retry, jobs, report, publish, audit],
    help="Join batch logs with grid records, report, and publish to APEL.",
)
