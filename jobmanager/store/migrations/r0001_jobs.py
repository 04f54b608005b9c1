"""Jobs, their specs and history, and the gridinfo outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    job_ids = op.create_table("job_ids", sa.Column("last", sa.BigInteger, nullable=False))
    op.bulk_insert(job_ids, [{"last": 0}])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("dn", sa.Text, nullable=False),
        sa.Column("fqans", sa.JSON, nullable=False),
        sa.Column("vo", sa.Text),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("backend", sa.Text, nullable=False),
        sa.Column("queue", sa.Text),
        sa.Column("patient", sa.Boolean, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("cause", sa.Text),
        sa.Column("changed", sa.Double, nullable=False),
        sa.Column("engine", sa.Text),
        sa.Column("batch_id", sa.Text),
        sa.Column("host", sa.Text),
        sa.Column("started", sa.Double),
        sa.Column("ended", sa.Double),
        sa.Column("exit_code", sa.Integer),
        sa.Column("signal", sa.Integer),
        sa.Column("cpu_seconds", sa.Double),
        sa.Column("request", sa.Text),
        sa.Column("request_reason", sa.Text),
        sa.Column("request_cause", sa.Text),
        sa.Column("request_sent", sa.Double),
        sa.Index("jobs_by_tag", "tag", unique=True),
        sa.Index("jobs_by_lease", "engine", "backend", "state"),
        sa.Index("jobs_by_request", "request"),
    )
    op.create_table(
        "specs",
        sa.Column(
            "job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("spec", sa.Text, nullable=False),
    )
    op.create_table(
        "history",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Index("history_by_job", "job_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
