"""The index's tables. A change here needs a migration, and a test compares the two.

The `document` and `header` columns hold domain types as JSON. Those types may gain fields that have
defaults; any other change to them needs a migration too.
"""

from datetime import UTC, datetime
from enum import StrEnum

import sqlalchemy as sa


class ObjectState(StrEnum):
    STORED = "stored"
    ENTRY = "entry"
    """In use too, but no image: it holds what the laboratory has entered."""
    CONFLICTING = "conflicting"
    """A stored object has the same SOP Instance UID and other content. The first one is used."""
    DISPUTED = "disputed"
    """A conflicting object that also names another patient or embryo."""
    QUARANTINED = "quarantined"
    DISCARDED = "discarded"
    """A person set it aside with the rest of a held embryo. It counts again if it is sent again."""


class EmbryoState(StrEnum):
    WAITING = "waiting"
    LIVE = "live"
    """Analysed, and waiting for the next checkpoint or the end of the recording."""
    REPORTED = "reported"
    NO_EMBRYO = "no-embryo"
    HELD = "held"
    """Left only by an assessment that finds nothing wrong, or by being discarded."""
    DISCARDED = "discarded"
    FAILED = "failed"
    RETRACTED = "retracted"
    MERGED = "merged"
    """Its images are another embryo's now."""


class CohortState(StrEnum):
    WAITING = "waiting"
    SUMMARISED = "summarised"
    UNRANKED = "unranked"
    """It has no two embryos to compare yet."""
    HELD = "held"
    FAILED = "failed"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    """Never sent: it was withdrawn or discarded, or a later version has made it wrong."""
    HELD = "held"
    FAILED = "failed"


class SupplementState(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"


class Instant(sa.TypeDecorator[datetime]):
    """A time with its zone. SQLite keeps no zone, so every time is stored in UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value if value.tzinfo else value.replace(tzinfo=UTC))


# SQLite numbers rows by itself only in a column that is declared INTEGER, which has 64 bits there.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

metadata = sa.MetaData(
    # SQLite can alter a constraint only if it has a name.
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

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
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), index=True),
    sa.Column("header", sa.Text),
    sa.Column("calling_ae", sa.Text, nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("received_at", Instant, nullable=False),
    sa.Index("ix_objects_sop_instance_uid_state", "sop_instance_uid", "state"),
    sqlite_autoincrement=True,  # Rows are erased, and a job must not find another in one's place.
)

# The newest analysis of each embryo, whether or not it has become a report.
analyses = sa.Table(
    "analyses",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("analysed_at", Instant, nullable=False),
    sa.Column("basis", sa.Text),
    sa.Column("document", sa.Text, nullable=False),
)

cohorts = sa.Table(
    "cohorts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("uid", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    # Counts changes to its members.
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("changed_at", Instant, nullable=False),
    sqlite_autoincrement=True,
)

members = sa.Table(
    "members",
    metadata,
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id"), primary_key=True),
    sa.Column("cohort_id", Id, sa.ForeignKey("cohorts.id"), nullable=False, index=True),
    # Null until its first assessment.
    sa.Column("document", sa.Text),
)

# An embryo's report or a cohort's summary. Rows are added, and only `withdrawn_at` ever changes.
reports = sa.Table(
    "reports",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("embryo_id", Id, sa.ForeignKey("embryos.id")),
    sa.Column("cohort_id", Id, sa.ForeignKey("cohorts.id")),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("uid", sa.Text, nullable=False, unique=True),
    sa.Column("issued_at", Instant, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("assessment", sa.Integer, nullable=False, server_default="1"),
    # The reviewer's name. Null for the machine's versions, and for summaries.
    sa.Column("signed_by", sa.Text),
    sa.Column("withdrawn_at", Instant),
    sa.UniqueConstraint("embryo_id", "version"),
    sa.UniqueConstraint("cohort_id", "version"),
    sqlite_autoincrement=True,
)

# What a plugin in shadow mode found in the images of a report.
shadows = sa.Table(
    "shadows",
    metadata,
    sa.Column("plugin", sa.Text, primary_key=True),
    sa.Column("report_id", Id, sa.ForeignKey("reports.id"), primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)

# What follows a report: its pictures and pages, or the explanation of one finding.
supplements = sa.Table(
    "supplements",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("report_id", Id, sa.ForeignKey("reports.id"), nullable=False),
    sa.Column("code", sa.Text, nullable=False),
    # Whether a person asked for it.
    sa.Column("asked", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Instant, index=True),
    sa.Column("document", sa.Text),
    sa.UniqueConstraint("report_id", "code"),
    sqlite_autoincrement=True,  # A job may outlive its row, and must not find another in its place.
)

attachments = sa.Table(
    "attachments",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("supplement_id", Id, sa.ForeignKey("supplements.id"), nullable=False, index=True),
    sa.Column("uid", sa.Text, nullable=False, unique=True),
    sa.Column("document", sa.Text, nullable=False),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("report_id", Id, sa.ForeignKey("reports.id"), nullable=False),
    # Null for the report itself.
    sa.Column("supplement_id", Id, sa.ForeignKey("supplements.id")),
    sa.Column("destination", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Instant, index=True),
    sa.Column("attempted_at", Instant),
    # Set before the first attempt, since even one that a crash cut short may have arrived.
    sa.Column("first_sent_at", Instant),
    # Set where the row takes back its report, and perhaps earlier versions.
    sa.Column("withdrawal_uid", sa.Text),
    sa.UniqueConstraint("report_id", "destination", "supplement_id"),
    sqlite_autoincrement=True,
)
