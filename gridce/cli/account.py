"""`gridce account`: from batch and gridinfo logs to reports and APEL messages."""

import sys
import time
from pathlib import Path

import click

from accounting import reports
from accounting.apel.jobmessage import UNSCALED
from accounting.formats import BatchLog, GridLog, LogFormat, Record
from accounting.ingest import Ingest
from accounting.publish import publish as publish_jobs
from accounting.store.database import open_store
from gridce.cli.listing import print_json_array, print_table
from gridce.cli.main import complain
from gridce.cli.options import json_option, pass_installation
from gridce.installation import Installation
from gridhost.database import Database
from gridmodel.errors import BadInput, GridceError, Place
from gridmodel.gridrecord import LOG_DIRECTORY
from gridmodel.text import printable

_JOB_COLUMNS = (
    *("batch_id", "task", "vo", "account", "queue", "start", "end"),
    *("wall_seconds", "cpu_seconds", "processors"),
)
_LOG_PATH = click.Path(readable=False, path_type=Path)


@click.group()
def account() -> None:
    """Join batch logs with grid records, report, and publish to APEL."""


@account.command()
@click.option("--batch-log", type=_LOG_PATH, help="A file or directory, if not the back end's log.")
@click.option("--gridinfo", type=_LOG_PATH, help="A file or directory, if not the home's log.")
@pass_installation
def ingest(installation: Installation, batch_log: Path | None, gridinfo: Path | None) -> None:
    """Read what is new in the logs, and join it."""
    for named in (batch_log, gridinfo):
        if named and not named.exists():
            raise BadInput("there is no such file or directory", place=Place(str(named)))
    backend = installation.backend()
    batch_format = BatchLog(backend.lrms, backend.title, backend.read_accounting)
    batch_log = batch_log or backend.accounting_log()
    gridinfo = gridinfo or installation.home / LOG_DIRECTORY
    with open_store(installation.home) as store:
        failures = _read_log(store, GridLog(installation.site.local_vo), gridinfo)
        failures += _read_log(store, batch_format, batch_log)
        held = reports.counts(store)
    click.echo(f"{_count(held.jobs, 'job')} in all, {held.joined} joined with a grid record")
    for failure in failures:
        complain(str(failure))
    sys.exit(max((failure.exit_status for failure in failures), default=0))


@account.command()
@json_option
@pass_installation
def jobs(installation: Installation, as_json: bool) -> None:
    """List every finished job. One with no grid record has no VO."""
    with open_store(installation.home) as store:
        rows = reports.jobs(store)
        if as_json:
            print_json_array(rows)
        else:
            dated = (row | {"start": _utc(row["start"]), "end": _utc(row["end"])} for row in rows)
            print_table(_JOB_COLUMNS, ([row[key] for key in _JOB_COLUMNS] for row in dated))


@account.command()
@click.option(
    "--by",
    metavar="KEY,...",
    multiple=True,
    default=["vo"],
    help=f"Any of {', '.join(reports.KEYS)}. The default is vo.",
)
@json_option
@pass_installation
def report(installation: Installation, by: tuple[str, ...], as_json: bool) -> None:
    """Total the jobs, wall time and CPU time."""
    keys = list(dict.fromkeys(key.strip().lower() for key in ",".join(by).split(",")))
    for key in keys:
        if key not in reports.KEYS:
            raise BadInput(
                f"cannot report by {key!r}", remedy=f"choose from {', '.join(reports.KEYS)}"
            )
    with open_store(installation.home) as store:
        rows = reports.totals(store, keys)
        if as_json:
            print_json_array(rows)
        else:
            print_table([*keys, *reports.TOTALS], (list(row.values()) for row in rows))


@account.command()
@click.option(
    "--to",
    "queue",
    required=True,
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    help="SSM's outgoing queue, usually /var/spool/apel/outgoing.",
)
@pass_installation
def publish(installation: Installation, queue: Path) -> None:
    """Write the joined jobs that are new as APEL messages."""
    site = installation.site
    with open_store(installation.home) as store:
        published = publish_jobs(store, site, queue)
        held = reports.counts(store)
    written = f"{_count(published.jobs, 'job')} in {_count(published.messages, 'message')}"
    click.echo(printable(f"{queue}: wrote {written}"))
    if held.jobs > held.joined:
        click.echo(f"left out {_count(held.jobs - held.joined, 'job')} with no grid record")
    if published.postponed:
        complain(f"held back {_count(published.postponed, 'job')} whose end lies in the future")
    if published.jobs and not site.accounting.benchmark:
        complain(
            f"no benchmark is configured, so these jobs claim {UNSCALED.type} {UNSCALED.value:g} "
            "per core; set accounting.benchmark in gridce.yaml"
        )


def _read_log(store: Database, log_format: LogFormat[Record], path: Path) -> list[GridceError]:
    reading = Ingest(store, log_format, complain)
    reading.read(path)
    news = [_count(reading.new_records, "new record")]
    if reading.new_bad_lines:
        news.append(f"{_count(reading.new_bad_lines, 'bad line')} set aside")
    if not reading.failures and not path.exists():
        news.append("it does not exist yet")
    click.echo(printable(f"{log_format.title} {path}: {'; '.join(news)}"))
    return reading.failures


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _utc(epoch: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))
