"""The first tables."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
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
        Column("account", Text),
        UniqueConstraint("batch_id", "logged", "ce_id", "grid_id", name="grid_records_once"),
    )
    op.create_table(
        "jma_lines",
        Column("request", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("logged", BigInteger, primary_key=True),
        Column("value", Text, primary_key=True),
    )
    op.create_table(
        "messages",
        Column("id", _RowId, primary_key=True),
        Column("created", BigInteger, nullable=False),
        Column("format", Text, nullable=False),
        Column("records", BigInteger, nullable=False),
        Column("draft", Text),
        Column("refusal", Text),
        Column("delivered", BigInteger),
        Column("destination", Text),
    )
    op.create_table(
        "runs",
        Column("id", _RowId, primary_key=True),
        Column("lrms", Text, nullable=False),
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
        Column("own_real_kb", BigInteger),
        Column("own_virtual_kb", BigInteger),
        Column("part_cpu_seconds", BigInteger, nullable=False, server_default="0"),
        Column("part_real_kb", BigInteger),
        Column("part_virtual_kb", BigInteger),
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
        Column("real_kb", BigInteger),
        Column("virtual_kb", BigInteger),
    )
    op.create_table(
        "totals",
        Column("format", Text, primary_key=True),
        Column("month", Text, primary_key=True),
        Column("empty", Text, primary_key=True),
        Column("record", Text, nullable=False),
        Column("message", _RowId, ForeignKey("messages.id"), nullable=False),
    )
    op.create_table("unsynced_months", Column("month", Text, primary_key=True))
    op.create_table(
        "bdii_benchmarks",
        Column("ce_id", Text, primary_key=True),
        Column("since", BigInteger, primary_key=True),
        Column("si2k", Double, nullable=False),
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
        Column("writer", Text),
    )
    op.create_index("runs_by_message", "runs", ["message"])
    op.create_index("runs_by_end", "runs", ["ended"])
