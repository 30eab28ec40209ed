"""Received objects, and the embryos that they show."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

embryos = sa.Table(
    "embryos",
    metadata,
    sa.Column("id", Id, primary_key=True),
    # The evidence that joins its images.
    sa.Column("key", sa.Text, nullable=False, unique=True),
    # The laboratory's name for it, from the image that came last.
    sa.Column("identifier", sa.Text, nullable=False),
    # Counts images, signatures and corrections, so that a job can tell whether it saw them all.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Instant, index=True),
    sa.Column("last_received_at", Instant, nullable=False),
    # Counts the times that people have changed which images it has, or what they say.
    sa.Column("corrected", sa.Integer, nullable=False, server_default="0"),
    sqlite_autoincrement=True,  # People quote these numbers, so none is ever used again.
)

objects = sa.Table(
    "objects",
    metadata,
    sa.Column("id", Id, primary_key=True),
    # The SHA-256 of the data set, which also names the file.
    sa.Column("fingerprint", sa.Text, nullable=False, unique=True),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("sop_instance_uid", sa.Text),
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id")),
    sa.Column("header", sa.Text),
    sa.Column("calling_ae", sa.Text, nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("received_at", Instant, nullable=False),
    sa.Index("ix_objects_sop_instance_uid_state", "sop_instance_uid", "state"),
    # Without the number, PostgreSQL finds an embryo's last object by walking back through all.
    sa.Index("ix_objects_embryo_id_id", "embryo_id", "id"),
    sqlite_autoincrement=True,  # Rows are erased, and a job must not find another in one's place.
)
