"""The GRAM door's owners, job contacts and callback subscriptions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "gram_owners",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("port", sa.Integer, nullable=False),
        sa.Column("proxy", sa.LargeBinary, nullable=False),
        sa.Index("gram_owners_by_port", "port", unique=True),
    )
    op.create_table(
        "gram_jobs",
        sa.Column(
            "job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("serial", sa.Integer, nullable=False),
        sa.Column("two_phase", sa.Boolean, nullable=False),
        sa.Column("substitutions", sa.JSON, nullable=False),
    )
    op.create_table(
        "gram_callbacks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("mask", sa.Integer, nullable=False),
        sa.Column("mode", sa.Text, nullable=False),
        sa.Column("told", sa.Integer, nullable=False),
        sa.Index("gram_callbacks_by_job", "job_id", "url", unique=True),
        sqlite_autoincrement=True,
    )
