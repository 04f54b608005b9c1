"""The job store's tables. A change here needs a revision in migrations/."""

from pathlib import Path

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

from gridhost.database import Schema

SCHEMA = Schema("jobs", Path(__file__).parent / "migrations")

metadata = MetaData()

# One row: the last job id that was handed out.
job_ids = Table("job_ids", metadata, Column("last", BigInteger, nullable=False))

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("tag", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("dn", Text, nullable=False),
    Column("fqans", JSON, nullable=False),
    Column("vo", Text),
    Column("account", Text, nullable=False),
    Column("backend", Text, nullable=False),
    Column("queue", Text),
    Column("patient", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("cause", Text),
    Column("changed", Double, nullable=False),
    Column("engine", Text),
    Column("batch_id", Text),
    Column("host", Text),
    Column("started", Double),
    Column("ended", Double),
    Column("exit_code", Integer),
    Column("signal", Integer),
    Column("cpu_seconds", Double),
    Column("request", Text),
    Column("request_reason", Text),
    Column("request_cause", Text),
    Column("request_sent", Double),
    Index("jobs_by_tag", "tag", unique=True),
    Index("jobs_by_lease", "engine", "backend", "state"),
    Index("jobs_by_request", "request"),
)

# Apart from the jobs, since they are large and seldom read.
specs = Table(
    "specs",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("spec", Text, nullable=False),
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("time", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Index("history_by_job", "job_id"),
    sqlite_autoincrement=True,
)

# Gridinfo lines that are decided and not yet known to be in their file.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("file", Text, nullable=False),
    Column("line", Text, nullable=False),
    sqlite_autoincrement=True,
)
