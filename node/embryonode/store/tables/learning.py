"""Models trained on the clinic's reviews, which of them are live, and the Quality page's counts."""

from enum import StrEnum

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata


class CandidateState(StrEnum):
    TRAINING = "training"
    READY = "ready"
    FAILED = "failed"


candidates = sa.Table(
    "candidates",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # The step in hand, or why it failed.
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("started_by", sa.Text, nullable=False),
    sa.Column("started_at", Instant, nullable=False),
    sa.Column("sha256", sa.Text),
    # How it last compared with the live model.
    sa.Column("comparison", sa.Text),
    sqlite_autoincrement=True,  # The number names its folder.
)

# One row for each image that a candidate was given.
learnt = sa.Table(
    "learnt",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("candidate_id", Id, sa.ForeignKey("candidates.id"), nullable=False, index=True),
    sa.Column("report_uid", sa.Text, nullable=False),
    sa.Column("pixels", sa.Text, nullable=False),
)

# A task's live model is that of its newest row which has not been rolled back.
promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("candidate_id", Id, sa.ForeignKey("candidates.id"), nullable=False),
    sa.Column("rolled_back", sa.Boolean, nullable=False),
)

# These two are derived, and may be emptied together at any time.
tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True, autoincrement=False),
    # How the embryo stood when it was counted.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # What it adds to `totals`, so that it can be taken out again.
    sa.Column("document", sa.Text, nullable=False),
)

totals = sa.Table(
    "totals",
    metadata,
    sa.Column("month", sa.Text, primary_key=True),
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("code", sa.Text, primary_key=True),
    sa.Column("outcome", sa.Text, primary_key=True),
    sa.Column("count", sa.Integer, nullable=False),
)
