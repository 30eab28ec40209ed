"""What is kept of each embryo to spare work. Either can be made again from its objects."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, metadata

outlines = sa.Table(
    "outlines",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True),
    # It holds only while the embryo's count is this.
    sa.Column("corrected", sa.Integer, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
)

# The small results that plugins worked out for a recording's time points.
memos = sa.Table(
    "memos",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)
