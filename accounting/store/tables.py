"""The tables of the accounting store. Times are seconds since the epoch."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

# Stands for no array task, since a NULL would defeat the unique keys.
NO_TASK = -1

# SQLite numbers rows by itself only in a column of type INTEGER.
_RowId = BigInteger().with_variant(Integer, "sqlite")
_UNPUBLISHED = text("grid_record IS NOT NULL AND message IS NULL")

metadata = MetaData()

grid_records = Table(
    "grid_records",
    metadata,
    Column("id", _RowId, primary_key=True),
    Column("batch_id", Text, nullable=False),
    Column("logged", BigInteger, nullable=False),
    Column("ce_id", Text, nullable=False),
    Column("grid_id", Text, nullable=False),
    Column("dn", Text),
    Column("fqan", Text),
    Column("vo", Text, nullable=False),
    UniqueConstraint("batch_id", "logged", "ce_id", "grid_id", name="grid_records_once"),
)

messages = Table(
    "messages",
    metadata,
    Column("id", _RowId, primary_key=True),
    Column("created", BigInteger, nullable=False),
    Column("queue", Text, nullable=False),
    Column("draft", Text, nullable=False),
    Column("released", Boolean, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", _RowId, primary_key=True),
    Column("lrms", Text, nullable=False),
    Column("month", Text, nullable=False),
    Column("batch_id", Text, nullable=False),
    Column("task", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("unix_group", Text),
    Column("queue", Text),
    Column("host", Text),
    Column("submitted", BigInteger),
    Column("started", BigInteger, nullable=False),
    Column("ended", BigInteger, nullable=False),
    Column("wall_seconds", BigInteger, nullable=False),
    Column("own_cpu_seconds", BigInteger, nullable=False),
    Column("processors", BigInteger, nullable=False),
    Column("nodes", BigInteger),
    Column("real_memory_kb", BigInteger),
    Column("virtual_memory_kb", BigInteger),
    Column("part_cpu_seconds", BigInteger, nullable=False, server_default="0"),
    Column("grid_record", _RowId, ForeignKey("grid_records.id")),
    Column("message", _RowId, ForeignKey("messages.id")),
    UniqueConstraint("batch_id", "lrms", "task", "ended", "started", name="runs_once"),
    Index("runs_unpublished", "id", sqlite_where=_UNPUBLISHED, postgresql_where=_UNPUBLISHED),
)

# Processes of parallel jobs that a log lists apart from their job.
parts = Table(
    "parts",
    metadata,
    Column("batch_id", Text, primary_key=True),
    Column("lrms", Text, primary_key=True),
    Column("task", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("host", Text, primary_key=True),
    Column("started", BigInteger, primary_key=True),
    Column("ended", BigInteger, primary_key=True),
    Column("cpu_seconds", BigInteger, nullable=False),
)

bookmarks = Table(
    "bookmarks",
    metadata,
    Column("format", Text, primary_key=True),
    Column("file", Text, primary_key=True),
    Column("bytes_read", BigInteger, nullable=False),
    Column("lines_read", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("modified_ns", BigInteger, nullable=False),
)

bad_lines = Table(
    "bad_lines",
    metadata,
    Column("format", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("file", Text, nullable=False),
    Column("line", BigInteger, nullable=False),
    Column("cause", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

joined_runs = runs.join(grid_records)
all_runs = runs.outerjoin(grid_records)
cpu_seconds = runs.c.own_cpu_seconds + runs.c.part_cpu_seconds
