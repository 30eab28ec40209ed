"""What reviewers have on screen, enter, correct and take back."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

earlier_analyses = sa.Table(
    "earlier_analyses",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), nullable=False, index=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("replaced_at", Instant, nullable=False, index=True),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
)

drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True),
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)

corrections = sa.Table(
    "corrections",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), nullable=False, index=True),
    sa.Column("other_id", Id, sa.ForeignKey("embryos.id"), index=True),
    sa.Column("document", sa.Text, nullable=False),
)

withdrawals = sa.Table(
    "withdrawals",
    metadata,
    sa.Column("uid", sa.Text, primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)
