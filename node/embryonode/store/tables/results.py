"""Analyses, cohorts, reports, and their deliveries."""

import sqlalchemy as sa

from embryonode.store.tables.columns import Id, Instant, metadata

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
