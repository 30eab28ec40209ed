"""What watched folders have held.

These rows outlive the images, so that what was erased is not taken again. Names and patients are
therefore in them only as hashes, except in a problem, which lasts only while its cause does.
"""

import sqlalchemy as sa

from embryonode.store.tables.columns import Instant, metadata

# The files that form one embryo, and what the spreadsheet said when they were first taken.
recordings = sa.Table(
    "watch_recordings",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("claim", sa.Text, nullable=False),
    # Counts the times that a person has taken its embryo back.
    sa.Column("retaken", sa.Integer, nullable=False),
    sa.Column("embryo_key", sa.Text, nullable=False, index=True),
    sa.Column("is_stored", sa.Boolean, nullable=False),
    sa.Column("entries", sa.Text),
    sa.Column("entered_at", Instant),
    # Since when the spreadsheet has said otherwise.
    sa.Column("doubted_at", Instant),
)

folders = sa.Table(
    "watch_folders",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("first_watched_at", Instant, nullable=False),
)

# Files as they stood, and rows of .pdb files, that need no reading again.
files = sa.Table(
    "watch_files",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("recording", sa.Text, nullable=False, index=True),
    # Later images are checked and timed against these.
    sa.Column("is_anchor", sa.Boolean, nullable=False),
)

# What was stored for each embryo, time and plane, whatever its file is called by now.
places = sa.Table(
    "watch_places",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("content", sa.Text, nullable=False),
)

problems = sa.Table(
    "watch_problems",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("folder", sa.Text, nullable=False),
    sa.Column("export", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("since", Instant, nullable=False),
)
