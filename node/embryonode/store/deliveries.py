"""The outbox: one row for each report, summary, supplement or withdrawal, and destination."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from embryonode.store.index import Index
from embryonode.store.tables import (
    DeliveryState,
    EmbryoState,
    Instant,
    SupplementState,
    attachments,
    deliveries,
    embryos,
    reports,
    supplements,
)

IS_OF_A_REPORT = deliveries.c.supplement_id.is_(None)
"""A version or its withdrawal, and no supplement."""
_IS_A_WITHDRAWAL = deliveries.c.withdrawal_uid.is_not(None)
_before, _taken_back, _later = deliveries.alias(), reports.alias(), reports.alias()
# One that has failed holds nothing up: a PACS that refuses rejection notes still needs the truth.
_AWAITS_A_WITHDRAWAL = sa.exists().where(
    _before.c.due_at.is_not(None),
    _before.c.withdrawal_uid.is_not(None),
    _before.c.destination == deliveries.c.destination,
    _before.c.id < deliveries.c.id,
    _before.c.report_id == _taken_back.c.id,
    (_taken_back.c.embryo_id == reports.c.embryo_id)
    | (_taken_back.c.cohort_id == reports.c.cohort_id),
)
_IS_DUE = (deliveries.c.due_at <= sa.bindparam("now")) & ~_AWAITS_A_WITHDRAWAL
_DUE = sa.select(*deliveries.c["id", "destination", "supplement_id"]).join(reports).where(_IS_DUE)
OUTDATED_BY_A_SIGNATURE = reports.c.signed_by.is_(None) & sa.exists().where(
    _later.c.embryo_id == reports.c.embryo_id,
    _later.c.assessment == reports.c.assessment,
    _later.c.signed_by.is_not(None),
)
_IS_OPEN = deliveries.c.state.not_in([DeliveryState.DELIVERED, DeliveryState.CANCELLED])


@dataclass(frozen=True)
class DueDelivery:
    id: int
    destination: str
    attempts: int
    report_uid: str
    supplement_id: int | None
    withdrawal_uid: str | None
    version: int
    embryo_id: int | None
    cohort_id: int | None
    embryo_is_held: bool | None


def _is_of(which_reports: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return deliveries.c.report_id.in_(sa.select(reports.c.id).where(which_reports))


def cancel(connection: sa.Connection, which_reports: sa.ColumnElement[bool]) -> None:
    """Nothing more of these reports is sent, or drawn, but a withdrawal."""
    connection.execute(
        sa.update(deliveries)
        .where(_is_of(which_reports), _IS_OPEN, ~_IS_A_WITHDRAWAL)
        .values(state=DeliveryState.CANCELLED, reason=None, due_at=None)
    )
    connection.execute(
        sa.delete(supplements).where(
            supplements.c.report_id.in_(sa.select(reports.c.id).where(which_reports)),
            supplements.c.state != SupplementState.DONE,
        )
    )


def queue_supplements(connection: sa.Connection, report_id: int, now: datetime) -> None:
    """Each goes to a destination once it is drawn and that destination has the report."""
    queued = deliveries.alias()
    holds = reports.c.withdrawn_at.is_(None) & ~OUTDATED_BY_A_SIGNATURE
    ready = (
        sa.select(supplements.c.id.label("supplement_id"), deliveries.c.destination)
        .join_from(supplements, deliveries, deliveries.c.report_id == supplements.c.report_id)
        .where(
            supplements.c.report_id == report_id,
            _is_of((reports.c.id == report_id) & holds),
            IS_OF_A_REPORT,
            deliveries.c.state == DeliveryState.DELIVERED,
            sa.exists().where(attachments.c.supplement_id == supplements.c.id),
            ~sa.exists().where(
                queued.c.report_id == report_id,
                queued.c.supplement_id == supplements.c.id,
                queued.c.destination == deliveries.c.destination,
            ),
        )
    )
    pending = {"state": DeliveryState.PENDING, "attempts": 0, "due_at": now}
    for row in connection.execute(ready).mappings().all():
        connection.execute(sa.insert(deliveries).values(report_id=report_id, **pending, **row))


class Deliveries:
    def __init__(self, index: Index) -> None:
        self._index = index

    def due(self, now: datetime) -> list[tuple[int, str]]:
        """Each one's ID and destination, in the order that the reports were issued.

        A destination's supplements wait for its reports, and then go one by one, so that no report
        queues behind more than one.
        """
        with self._index.reading() as connection:
            rows = sorted(connection.execute(_DUE, {"now": now}))
        due = [(row.id, row.destination) for row in rows if row.supplement_id is None]
        busy = {destination for _, destination in due}
        oldest = {row.destination: row.id for row in reversed(rows) if row.destination not in busy}
        return due + [(row_id, destination) for destination, row_id in oldest.items()]

    def load_if_due(self, delivery_id: int, now: datetime) -> DueDelivery | None:
        query = (
            sa.select(
                deliveries.c.id,
                deliveries.c.destination,
                deliveries.c.attempts,
                reports.c.uid.label("report_uid"),
                deliveries.c.supplement_id,
                deliveries.c.withdrawal_uid,
                reports.c.version,
                reports.c.embryo_id,
                reports.c.cohort_id,
                (embryos.c.state == EmbryoState.HELD).label("embryo_is_held"),
            )
            .select_from(deliveries.join(reports).outerjoin(embryos))
            .where(deliveries.c.id == delivery_id, _IS_DUE)
        )
        with self._index.reading() as connection:
            row = connection.execute(query, {"now": now}).mappings().first()
        return DueDelivery(**row) if row else None

    def begin(self, delivery_id: int, now: datetime) -> bool:
        """From now on the destination may have it. False if it has just been cancelled."""
        first = sa.func.coalesce(deliveries.c.first_sent_at, sa.literal(now, Instant))
        this_one = sa.update(deliveries).where(deliveries.c.id == delivery_id, _IS_OPEN)
        with self._index.writing() as connection:
            return bool(connection.execute(this_one.values(first_sent_at=first)).rowcount)

    def record_attempt(
        self,
        delivery_id: int,
        state: DeliveryState,
        reason: str | None,
        now: datetime,
        due_at: datetime | None = None,
    ) -> None:
        """One that was cancelled during the attempt stays so, unless the attempt succeeded."""
        applies = sa.true() if state is DeliveryState.DELIVERED else _IS_OPEN
        with self._index.writing() as connection:
            report_id = connection.scalar(
                sa.update(deliveries)
                .where(deliveries.c.id == delivery_id, applies)
                .values(
                    state=state,
                    reason=reason,
                    attempts=deliveries.c.attempts + 1,
                    attempted_at=now,
                    due_at=due_at,
                )
                .returning(deliveries.c.report_id)
            )
            if report_id and state is DeliveryState.DELIVERED:
                queue_supplements(connection, report_id, now)

    def delivered(self, embryo_id: int) -> list[tuple[int, str]]:
        """Each version of an embryo's report that a destination confirmed, with its name."""
        query = (
            sa.select(reports.c.version, deliveries.c.destination)
            .select_from(deliveries.join(reports))
            .where(reports.c.embryo_id == embryo_id, deliveries.c.state == DeliveryState.DELIVERED)
            .where(IS_OF_A_REPORT, ~_IS_A_WITHDRAWAL)
        )
        with self._index.reading() as connection:
            return sorted((row.version, row.destination) for row in connection.execute(query))

    def retry(
        self, now: datetime, embryo_id: int | None = None, destination: str | None = None
    ) -> int:
        """Make what is not yet delivered due at once with all its attempts, and count it."""
        undelivered = sa.update(deliveries).where(_IS_OPEN)
        if embryo_id is not None:
            undelivered = undelivered.where(_is_of(reports.c.embryo_id == embryo_id))
        if destination is not None:
            undelivered = undelivered.where(deliveries.c.destination == destination)
        with self._index.writing() as connection:
            return connection.execute(
                undelivered.values(state=DeliveryState.PENDING, attempts=0, due_at=now)
            ).rowcount
