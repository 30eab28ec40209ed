"""Takes versions out of use, and queues a withdrawal for each destination that may have one."""

from collections.abc import Collection
from importlib.metadata import version

import sqlalchemy as sa

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.corrections import Act
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Report
from embryonode.domain.withdrawal import Cause, Withdrawal, Withdrawn
from embryonode.store import tables
from embryonode.store.assessed import members
from embryonode.store.database.index import Index
from embryonode.store.outbox import deliveries as outbox
from embryonode.store.tables import DeliveryState, attachments, deliveries, reports
from embryonode.store.tables.reviews import withdrawals

_STANDING = (
    sa.select(*reports.c["id", "cohort_id", "document"])
    .where(reports.c.withdrawn_at.is_(None))
    .order_by(reports.c.id)
)


def withdraw_embryo(connection: sa.Connection, embryo_id: int, cause: Cause, act: Act) -> None:
    """Its reports, and the summaries that named it."""
    rows = connection.execute(_STANDING.where(reports.c.embryo_id == embryo_id))
    own = {row.id: Report.model_validate_json(row.document) for row in rows}
    _withdraw(connection, dict(own), cause, act)
    named = {each.specimen.uid for each in own.values()}
    named |= {
        each.specimen.uid
        for each in members.of(connection, tables.members.c.embryo_id == embryo_id)
    }
    for cohort_id, first in first_summaries_naming(connection, named):
        # Later versions go too, since they share its place in the chart.
        since = _STANDING.where(reports.c.cohort_id == cohort_id, reports.c.id >= first)
        rows = connection.execute(since)
        summaries = {row.id: Summary.model_validate_json(row.document) for row in rows}
        _withdraw(connection, dict(summaries), cause, act)
        outbox.cancel(connection, reports.c.cohort_id == cohort_id)
        members.changed(connection, cohort_id, act.at)


def first_summaries_naming(
    connection: sa.Connection, uids: Collection[str]
) -> list[tuple[int, int]]:
    """Each cohort, with its first standing version that has one of these Specimen UIDs."""
    naming = (reports.c.document.contains(f'"uid":"{uid}"', autoescape=True) for uid in uids)
    firsts = connection.execute(
        sa.select(reports.c.cohort_id, sa.func.min(reports.c.id))
        .where(reports.c.cohort_id.is_not(None), reports.c.withdrawn_at.is_(None))
        .where(sa.or_(sa.false(), *naming))
        .group_by(reports.c.cohort_id)
    )
    return [(cohort_id, first) for cohort_id, first in firsts]


def _withdraw(
    connection: sa.Connection, documents: dict[int, Document], cause: Cause, act: Act
) -> None:
    these = reports.c.id.in_(documents)
    outbox.cancel(connection, these)
    connection.execute(sa.update(reports).where(these).values(withdrawn_at=act.at))
    sent = connection.execute(
        sa.select(deliveries.c.report_id, deliveries.c.destination, attachments.c.document)
        .outerjoin(attachments, attachments.c.supplement_id == deliveries.c.supplement_id)
        .where(deliveries.c.report_id.in_(documents), deliveries.c.first_sent_at.is_not(None))
        .order_by(deliveries.c.report_id, attachments.c.id)
    ).all()
    batches: dict[tuple[object, ...], dict[int, list[Attachment]]] = {}
    for report_id, destination, attachment in sent:
        batch = batches.setdefault((destination, *_filing(documents[report_id])), {})
        attached = batch.setdefault(report_id, [])
        attached += [Attachment.model_validate_json(attachment)] if attachment else []
    for (destination, *_), batch in batches.items():
        items = [Withdrawn(document=documents[n], attachments=tuple(batch[n])) for n in batch]
        uids = [each.uid for item in items for each in (item.document, *item.attachments)]
        withdrawal = Withdrawal(
            uid=derived_uid("withdrawal", *uids),
            issued_at=act.at,
            by=act.by,
            cause=cause,
            reason=act.reason,
            items=tuple(items),
            node_version=version("embryonode"),
        )
        if not _has(connection, withdrawal.uid):
            row = {"uid": withdrawal.uid, "document": withdrawal.model_dump_json()}
            connection.execute(sa.insert(withdrawals).values(row))
        connection.execute(
            sa.insert(deliveries).values(
                report_id=max(batch),
                withdrawal_uid=withdrawal.uid,
                destination=destination,
                state=DeliveryState.PENDING,
                attempts=0,
                due_at=act.at,
            )
        )


def _filing(document: Document) -> tuple[object, ...]:
    if isinstance(document, Summary):
        return document.patient, document.study.uid
    source = document.newest_stack.central_plane.source
    return document.patient, source and source.study.uid, document.specimen.uid


def _has(connection: sa.Connection, uid: str) -> bool:
    return bool(connection.scalar(sa.exists().where(withdrawals.c.uid == uid).select()))


class Withdrawals:
    def __init__(self, index: Index) -> None:
        self._index = index

    def has(self, uid: str) -> bool:
        with self._index.reading() as connection:
            return _has(connection, uid)

    def get(self, uid: str) -> Withdrawal:
        query = sa.select(withdrawals.c.document).where(withdrawals.c.uid == uid)
        with self._index.reading() as connection:
            return Withdrawal.model_validate_json(connection.execute(query).scalar_one())
