"""Outages, the SR class of each report at each PACS, and storage commitment."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "outages",
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("since", _INSTANT, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("last_delivery_id", _ID, nullable=False),
        sa.Column("paused_until", _INSTANT),
        sa.PrimaryKeyConstraint("destination", name="pk_outages"),
    )
    op.create_table(
        "filings",
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("sop_class_uid", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("destination", "uid", name="pk_filings"),
    )
    op.create_table(
        "commitments",
        sa.Column("transaction_uid", sa.Text, nullable=False),
        sa.Column("instances", sa.Text, nullable=False),
        sa.Column("asked_at", _INSTANT, nullable=False),
        sa.Column("delivery_id", _ID),
        sa.Column("answered", sa.Boolean, nullable=False),
        sa.Column("problem", sa.Text),
        sa.PrimaryKeyConstraint("transaction_uid", name="pk_commitments"),
        sa.ForeignKeyConstraint(
            ["delivery_id"],
            ["deliveries.id"],
            name="fk_commitments_delivery_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_commitments_asked_at", "commitments", ["asked_at"])
    op.create_index("ix_commitments_delivery_id", "commitments", ["delivery_id"])
