"""Signatures, drafts, corrections and withdrawals."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    for table, column in (
        ("embryos", sa.Column("corrected", sa.Integer, nullable=False, server_default="0")),
        ("analyses", sa.Column("basis", sa.Text)),
        ("reports", sa.Column("assessment", sa.Integer, nullable=False, server_default="1")),
        ("reports", sa.Column("signed_by", sa.Text)),
        ("reports", sa.Column("withdrawn_at", Instant)),
        ("deliveries", sa.Column("first_sent_at", Instant)),
        ("deliveries", sa.Column("withdrawal_uid", sa.Text)),
    ):
        op.add_column(table, column)
    op.create_table(
        "earlier_analyses",
        sa.Column("id", Id, nullable=False),
        sa.Column("embryo_id", Id, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("replaced_at", Instant, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_earlier_analyses"),
        sa.ForeignKeyConstraint(
            ["embryo_id"], ["embryos.id"], name="fk_earlier_analyses_embryo_id"
        ),
        sa.Index("ix_earlier_analyses_embryo_id", "embryo_id"),
        sa.Index("ix_earlier_analyses_replaced_at", "replaced_at"),
    )
    op.create_table(
        "drafts",
        sa.Column("embryo_id", Id, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("embryo_id", "account", name="pk_drafts"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_drafts_embryo_id"),
    )
    op.create_table(
        "corrections",
        sa.Column("id", Id, nullable=False),
        sa.Column("embryo_id", Id, nullable=False),
        sa.Column("other_id", Id),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_corrections"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_corrections_embryo_id"),
        sa.ForeignKeyConstraint(["other_id"], ["embryos.id"], name="fk_corrections_other_id"),
        sa.Index("ix_corrections_embryo_id", "embryo_id"),
        sa.Index("ix_corrections_other_id", "other_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "withdrawals",
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("uid", name="pk_withdrawals"),
    )
