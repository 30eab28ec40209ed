"""Rewrites the rows that stay after an erasure, so that they no longer name the patient."""

import json

import sqlalchemy as sa

from embryonode.store.keeping.anonymity import Anonymity
from embryonode.store.keeping.traces import Traces
from embryonode.store.reviewed.corrections import around
from embryonode.store.tables import (
    analyses,
    attachments,
    embryos,
    members,
    objects,
    reports,
    supplements,
)
from embryonode.store.tables.reviews import corrections, drafts, earlier_analyses, withdrawals

_OF_AN_EMBRYO = (
    objects.c.header,
    reports.c.document,
    corrections.c.document,
    analyses.c.basis,
    earlier_analyses.c.basis,
    members.c.document,
    drafts.c.document,
)


def hide(connection: sa.Connection, traces: Traces, anonymity: Anonymity) -> None:
    staying = traces.shells | traces.others
    its_reports = sa.select(reports.c.id).where(reports.c.embryo_id.in_(staying))
    its_cohorts = sa.select(members.c.cohort_id).where(members.c.embryo_id.in_(staying))
    its_supplements = sa.select(supplements.c.id).where(supplements.c.report_id.in_(its_reports))
    # The reason for a correction is repeated in each withdrawal that it caused.
    made = (each for n in staying | traces.embryos for each in around(connection, n))
    reasons = {act.reason for each in made for act in (each.made, each.undone) if act}
    quoting = (
        withdrawals.c.document.contains(json.dumps(each, ensure_ascii=False), autoescape=True)
        for each in reasons
    )
    for column, which in (
        *((each, each.table.c.embryo_id.in_(staying)) for each in _OF_AN_EMBRYO),
        (reports.c.document, reports.c.cohort_id.in_(its_cohorts)),
        (attachments.c.document, attachments.c.supplement_id.in_(its_supplements)),
        (withdrawals.c.document, sa.or_(sa.false(), *quoting)),
    ):
        keys = column.table.primary_key.columns
        query = sa.select(column, *keys).where(which, column.is_not(None))
        for document, *values in connection.execute(query).all():
            this_one = sa.update(column.table).filter_by(
                **dict(zip(keys.keys(), values, strict=True))
            )
            connection.execute(this_one.values({column: anonymity.document(document)}))
    for row in connection.execute(sa.select(embryos).where(embryos.c.id.in_(staying))).all():
        connection.execute(
            sa.update(embryos)
            .filter_by(id=row.id)
            .values(identifier=anonymity.text(row.identifier))
            .values(reason=row.reason and anonymity.text(row.reason))
            # So that no job or page goes on with what it read before.
            .values(revision=row.revision + 1, corrected=row.corrected + 1)
        )
