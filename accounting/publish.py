"""Writing each joined run to SSM's queue once.

A message is first a hidden draft, then a row in the store, and only then visible to SSM. After a
crash, a draft with no row is overwritten, and a row whose draft is gone has been released.
"""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from accounting.apel.jobmessage import HEADER, Job, job_record
from accounting.apel.outgoing import release_draft, write_draft
from accounting.store.database import execute_many
from accounting.store.tables import NO_TASK, cpu_seconds, grid_records, joined_runs, messages, runs
from gridhost.database import Database
from gridhost.files import locked
from gridmodel.site import Site

MESSAGE_JOBS = 1000
# Signed and in base64, this stays under the 1 MB that AMS accepts.
MESSAGE_BYTES = 700_000
# APEL refuses a whole message for one end time that lies two days ahead.
_FURTHEST_END = 86400

_UNPUBLISHED = runs.c.grid_record.is_not(None) & runs.c.message.is_(None)
_JOBS = (
    select(
        *runs.c["id", "lrms", "batch_id"],
        func.nullif(runs.c.task, NO_TASK),
        *runs.c["queue", "account"],
        *grid_records.c["ce_id", "dn", "fqan", "vo"],
        runs.c.wall_seconds,
        cpu_seconds,
        *runs.c["processors", "nodes", "started", "ended", "real_memory_kb", "virtual_memory_kb"],
    )
    .select_from(joined_runs)
    .where(_UNPUBLISHED)
    .order_by(runs.c.id)
    .limit(MESSAGE_JOBS)
)


class Published(NamedTuple):
    jobs: int
    messages: int
    # Joined jobs that were held back because they end in the future.
    postponed: int


def publish(store: Database, site: Site, queue: Path) -> Published:
    queue = queue.absolute()
    sizes = []
    with locked(store.path.with_suffix(".publishing")):
        _release_drafts(store)
        while size := _draft_message(store, site, queue):
            _release_drafts(store)
            sizes.append(size)
    with store.reading() as connection:
        query = select(func.count()).where(_UNPUBLISHED, runs.c.ended > _latest_end())
        return Published(sum(sizes), len(sizes), connection.execute(query).scalar_one())


def _draft_message(store: Database, site: Site, queue: Path) -> int:
    """Draft the next message, and count its jobs."""
    # Several stores may share a queue.
    draft = f".gridce-{hashlib.sha256(os.fsencode(store.path)).hexdigest()[:16]}"
    with store.writing() as connection:
        records = _next_records(connection, site)
        if not records:
            return 0
        write_draft(queue, draft, (HEADER + "".join(records.values())).encode("ascii"))
        row = {"created": int(time.time()), "queue": str(queue), "draft": draft, "released": False}
        message = connection.scalar(messages.insert().values(row).returning(messages.c.id))
        marks = [(message, run) for run in records]
        return execute_many(connection, "UPDATE runs SET message = ? WHERE id = ?", marks)


def _next_records(connection: Connection, site: Site) -> dict[int, str]:
    records = {}
    size = len(HEADER)
    for row in connection.execute(_JOBS.where(runs.c.ended <= _latest_end())).all():
        record = job_record(Job._make(row[1:]), site)
        size += len(record)
        if size > MESSAGE_BYTES:
            break
        records[row[0]] = record
    return records


def _release_drafts(store: Database) -> None:
    with store.writing() as connection:
        for message in connection.execute(select(messages).where(~messages.c.released)).all():
            release_draft(Path(message.queue), message.draft)
        connection.execute(messages.update().where(~messages.c.released).values(released=True))


def _latest_end() -> int:
    return int(time.time()) + _FURTHEST_END
