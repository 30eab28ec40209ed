"""What watched folders have held."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "watch_recordings",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("claim", sa.Text, nullable=False),
        sa.Column("retaken", sa.Integer, nullable=False),
        sa.Column("embryo_key", sa.Text, nullable=False),
        sa.Column("is_stored", sa.Boolean, nullable=False),
        sa.Column("entries", sa.Text),
        sa.Column("entered_at", sa.DateTime(timezone=True)),
        sa.Column("doubted_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("key", name="pk_watch_recordings"),
    )
    op.create_index("ix_watch_recordings_embryo_key", "watch_recordings", ["embryo_key"])
    op.create_table(
        "watch_folders",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("first_watched_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_watch_folders"),
    )
    op.create_table(
        "watch_files",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("recording", sa.Text, nullable=False),
        sa.Column("is_anchor", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_watch_files"),
    )
    op.create_index("ix_watch_files_recording", "watch_files", ["recording"])
    op.create_table(
        "watch_places",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_watch_places"),
    )
    op.create_table(
        "watch_problems",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("export", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_watch_problems"),
    )
