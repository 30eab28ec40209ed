"""Candidate models, promotions, and the Quality page's counts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "candidates",
        sa.Column("id", Id, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("started_by", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sha256", sa.Text),
        sa.Column("comparison", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_candidates"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "learnt",
        sa.Column("id", Id, nullable=False),
        sa.Column("candidate_id", Id, nullable=False),
        sa.Column("report_uid", sa.Text, nullable=False),
        sa.Column("pixels", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_learnt"),
        sa.ForeignKeyConstraint(["candidate_id"], ["candidates.id"], name="fk_learnt_candidate_id"),
    )
    op.create_index("ix_learnt_candidate_id", "learnt", ["candidate_id"])
    op.create_table(
        "promotions",
        sa.Column("id", Id, nullable=False),
        sa.Column("candidate_id", Id, nullable=False),
        sa.Column("rolled_back", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_promotions"),
        sa.ForeignKeyConstraint(
            ["candidate_id"], ["candidates.id"], name="fk_promotions_candidate_id"
        ),
    )
    op.create_table(
        "tallies",
        sa.Column("embryo_id", Id, nullable=False, autoincrement=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("embryo_id", name="pk_tallies"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_tallies_embryo_id"),
    )
    op.create_table(
        "totals",
        sa.Column("month", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("count", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("month", "topic", "code", "outcome", name="pk_totals"),
    )
