"""What the node remembers about each destination. Nothing here names a patient."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

# A destination whose last attempt failed in a way that may pass.
outages = sa.Table(
    "outages",
    metadata,
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("since", Instant, nullable=False),
    # One delivery that fails again and again counts once: the fault may be its own.
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("last_delivery_id", Id, nullable=False),
    # Null until the destination is taken to be down.
    sa.Column("paused_until", Instant),
)

# The SOP class under which a destination has, or may have, each report.
filings = sa.Table(
    "filings",
    metadata,
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("uid", sa.Text, primary_key=True),
    sa.Column("sop_class_uid", sa.Text, nullable=False),
)

# Requests for storage commitment.
commitments = sa.Table(
    "commitments",
    metadata,
    sa.Column("transaction_uid", sa.Text, primary_key=True),
    # SOP Instance UIDs, separated by spaces.
    sa.Column("instances", sa.Text, nullable=False),
    sa.Column("asked_at", Instant, nullable=False, index=True),
    # Null until the attempt that asked has ended. The answer may come first.
    sa.Column("delivery_id", Id, sa.ForeignKey("deliveries.id", ondelete="CASCADE"), index=True),
    sa.Column("answered", sa.Boolean, nullable=False),
    sa.Column("problem", sa.Text),
)
