"""Each embryo's outline, and the results that are remembered for it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "outlines",
        sa.Column("embryo_id", Id, nullable=False, autoincrement=False),
        sa.Column("corrected", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("embryo_id", name="pk_outlines"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_outlines_embryo_id"),
    )
    op.create_table(
        "memos",
        sa.Column("embryo_id", Id, nullable=False, autoincrement=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("embryo_id", name="pk_memos"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_memos_embryo_id"),
    )
