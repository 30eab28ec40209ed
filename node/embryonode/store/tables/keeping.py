"""What retention and erasure have removed, or are still to remove."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Instant, metadata

# The object's own row stays, so that its embryo is known to be incomplete whatever becomes of it.
expired = sa.Table(
    "expired",
    metadata,
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("at", Instant, nullable=False),
)

# Written with the change that frees each file, so that a crash before the unlinking leaves none.
leftovers = sa.Table(
    "leftovers",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
)
