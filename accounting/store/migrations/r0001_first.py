"""Runs, grid records, messages, bookmarks and bad lines."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
    text,
)

revision = "0001"
down_revision = None

_RowId = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "grid_records",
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
    op.create_table(
        "messages",
        Column("id", _RowId, primary_key=True),
        Column("created", BigInteger, nullable=False),
        Column("queue", Text, nullable=False),
        Column("draft", Text, nullable=False),
        Column("released", Boolean, nullable=False),
    )
    op.create_table(
        "runs",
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
    )
    op.create_table(
        "parts",
        Column("batch_id", Text, primary_key=True),
        Column("lrms", Text, primary_key=True),
        Column("task", BigInteger, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("host", Text, primary_key=True),
        Column("started", BigInteger, primary_key=True),
        Column("ended", BigInteger, primary_key=True),
        Column("cpu_seconds", BigInteger, nullable=False),
    )
    op.create_table(
        "bookmarks",
        Column("format", Text, primary_key=True),
        Column("file", Text, primary_key=True),
        Column("bytes_read", BigInteger, nullable=False),
        Column("lines_read", BigInteger, nullable=False),
        Column("fingerprint", Text, nullable=False),
        Column("modified_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "bad_lines",
        Column("format", Text, primary_key=True),
        Column("digest", Text, primary_key=True),
        Column("file", Text, nullable=False),
        Column("line", BigInteger, nullable=False),
        Column("cause", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    unpublished = text("grid_record IS NOT NULL AND message IS NULL")
    op.create_index(
        "runs_unpublished", "runs", ["id"], sqlite_where=unpublished, postgresql_where=unpublished
    )
