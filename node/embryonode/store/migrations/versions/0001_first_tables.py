"""Embryos, objects, analyses, cohorts, reports and deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "embryos",
        sa.Column("id", Id, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("identifier", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", Instant),
        sa.Column("last_received_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_embryos"),
        sa.UniqueConstraint("key", name="uq_embryos_key"),
        sa.Index("ix_embryos_state", "state"),
        sa.Index("ix_embryos_due_at", "due_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "objects",
        sa.Column("id", Id, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("sop_instance_uid", sa.Text),
        sa.Column("embryo_id", Id),
        sa.Column("header", sa.Text),
        sa.Column("calling_ae", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("received_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_objects"),
        sa.UniqueConstraint("fingerprint", name="uq_objects_fingerprint"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_objects_embryo_id"),
        sa.Index("ix_objects_state", "state"),
        sa.Index("ix_objects_embryo_id_id", "embryo_id", "id"),
        sa.Index("ix_objects_sop_instance_uid_state", "sop_instance_uid", "state"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "analyses",
        sa.Column("embryo_id", Id, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("analysed_at", Instant, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("embryo_id", name="pk_analyses"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_analyses_embryo_id"),
    )
    op.create_table(
        "cohorts",
        sa.Column("id", Id, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("changed_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_cohorts"),
        sa.UniqueConstraint("uid", name="uq_cohorts_uid"),
        sa.Index("ix_cohorts_state", "state"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "members",
        sa.Column("embryo_id", Id, nullable=False),
        sa.Column("cohort_id", Id, nullable=False),
        sa.Column("document", sa.Text),
        sa.PrimaryKeyConstraint("embryo_id", name="pk_members"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_members_embryo_id"),
        sa.ForeignKeyConstraint(["cohort_id"], ["cohorts.id"], name="fk_members_cohort_id"),
        sa.Index("ix_members_cohort_id", "cohort_id"),
    )
    op.create_table(
        "reports",
        sa.Column("id", Id, nullable=False),
        sa.Column("embryo_id", Id),
        sa.Column("cohort_id", Id),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("issued_at", Instant, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reports"),
        sa.UniqueConstraint("uid", name="uq_reports_uid"),
        sa.UniqueConstraint("embryo_id", "version", name="uq_reports_embryo_id_version"),
        sa.ForeignKeyConstraint(["embryo_id"], ["embryos.id"], name="fk_reports_embryo_id"),
        sa.UniqueConstraint("cohort_id", "version", name="uq_reports_cohort_id_version"),
        sa.ForeignKeyConstraint(["cohort_id"], ["cohorts.id"], name="fk_reports_cohort_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "shadows",
        sa.Column("plugin", sa.Text, nullable=False),
        sa.Column("report_id", Id, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("plugin", "report_id", name="pk_shadows"),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name="fk_shadows_report_id"),
    )
    op.create_table(
        "supplements",
        sa.Column("id", Id, nullable=False),
        sa.Column("report_id", Id, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("asked", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", Instant),
        sa.Column("document", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_supplements"),
        sa.UniqueConstraint("report_id", "code", name="uq_supplements_report_id_code"),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name="fk_supplements_report_id"),
        sa.Index("ix_supplements_state", "state"),
        sa.Index("ix_supplements_due_at", "due_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "attachments",
        sa.Column("id", Id, nullable=False),
        sa.Column("supplement_id", Id, nullable=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_attachments"),
        sa.UniqueConstraint("uid", name="uq_attachments_uid"),
        sa.ForeignKeyConstraint(
            ["supplement_id"], ["supplements.id"], name="fk_attachments_supplement_id"
        ),
        sa.Index("ix_attachments_supplement_id", "supplement_id"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", Id, nullable=False),
        sa.Column("report_id", Id, nullable=False),
        sa.Column("supplement_id", Id),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", Instant),
        sa.Column("attempted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
        sa.UniqueConstraint(
            "report_id",
            "destination",
            "supplement_id",
            name="uq_deliveries_report_id_destination_supplement_id",
        ),
        sa.ForeignKeyConstraint(
            ["supplement_id"], ["supplements.id"], name="fk_deliveries_supplement_id"
        ),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name="fk_deliveries_report_id"),
        sa.Index("ix_deliveries_state", "state"),
        sa.Index("ix_deliveries_due_at", "due_at"),
        sqlite_autoincrement=True,
    )
