"""The outbox: one row for each report, summary, supplement or withdrawal, and destination."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.outbox import outages, schedule
from embryonode.store.people import audit
from embryonode.store.tables import (
    DeliveryState,
    Instant,
    SupplementState,
    attachments,
    deliveries,
    reports,
    supplements,
)

IS_OF_A_REPORT = deliveries.c.supplement_id.is_(None)
"""A version or its withdrawal, and no supplement."""
_IS_A_WITHDRAWAL = deliveries.c.withdrawal_uid.is_not(None)
_later = reports.alias()
OUTDATED_BY_A_SIGNATURE = reports.c.signed_by.is_(None) & sa.exists().where(
    _later.c.embryo_id == reports.c.embryo_id,
    _later.c.assessment == reports.c.assessment,
    _later.c.signed_by.is_not(None),
)
_IS_OPEN: sa.ColumnElement[bool] = deliveries.c.state.not_in(
    [DeliveryState.DELIVERED, DeliveryState.CANCELLED]
)
_AUDITED = {DeliveryState.DELIVERED: audit.Action.DELIVERED, DeliveryState.FAILED: "gave-up"}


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


def record(
    connection: sa.Connection,
    delivery_id: int,
    state: DeliveryState,
    now: datetime,
    **values: object,
) -> None:
    """One that was cancelled meanwhile stays so, unless it has arrived."""
    has_arrived = state is DeliveryState.DELIVERED
    applies = deliveries.c.state != state if has_arrived else _IS_OPEN
    row = connection.execute(
        sa.update(deliveries)
        .where(deliveries.c.id == delivery_id, applies)
        .values({"state": state, "reason": None, "due_at": None} | values)
        .returning(deliveries)
    ).first()
    if row and has_arrived:
        queue_supplements(connection, row.report_id, now)
    if row and state in _AUDITED:
        its = sa.select(*reports.c["embryo_id", "cohort_id", "version"]).filter_by(id=row.report_id)
        embryo, cohort, version = connection.execute(its).one()
        part = "withdrawal of " if row.withdrawal_uid else "pages of " if row.supplement_id else ""
        detail = f"{part}version {version} to {row.destination}"
        node = audit.Actor(audit.THE_NODE, now)
        entry = node.did(_AUDITED[state], embryo=embryo, cohort=cohort, detail=detail)
        audit.record(connection, entry)


def attempted(now: datetime) -> dict[str, object]:
    return {"attempts": deliveries.c.attempts + 1, "attempted_at": now}


class Deliveries:
    def __init__(self, index: Index) -> None:
        self._index = index

    def due(self, now: datetime, but_for: Sequence[str] = ()) -> list[tuple[int, str]]:
        with self._index.reading() as connection:
            return schedule.due(connection, now, but_for)

    def load_if_due(self, delivery_id: int, now: datetime) -> schedule.DueDelivery | None:
        with self._index.reading() as connection:
            return schedule.load_if_due(connection, delivery_id, now)

    def is_overtaken(self, delivery_id: int) -> bool:
        with self._index.reading() as connection:
            return schedule.is_overtaken(connection, delivery_id)

    def replaced_by(self, delivery_id: int) -> list[str]:
        with self._index.reading() as connection:
            return schedule.replaced_by(connection, delivery_id)

    def drop(self, delivery_id: int) -> None:
        """It holds nothing that its destination takes, so it is no delivery."""
        with self._index.writing() as connection:
            connection.execute(sa.delete(deliveries).where(deliveries.c.id == delivery_id))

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
        rest: timedelta = timedelta(0),
    ) -> None:
        """With `due_at` it is tried again. Its whole destination is left alone for `rest`."""
        with self._index.writing() as connection:
            if state is DeliveryState.DELIVERED:
                outages.note_answer(connection, delivery_id, now)
            elif due_at:
                outages.note_failure(connection, delivery_id, now, rest)
            values = attempted(now) | {"reason": reason, "due_at": due_at}
            record(connection, delivery_id, state, now, **values)

    def give_up(self, delivery_id: int, reason: str | None, now: datetime) -> None:
        """Without another attempt."""
        with self._index.writing() as connection:
            record(connection, delivery_id, DeliveryState.FAILED, now, reason=reason)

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
        which = _IS_OPEN
        if embryo_id is not None:
            which &= _is_of(reports.c.embryo_id == embryo_id)
        if destination is not None:
            which &= deliveries.c.destination == destination
        again = {"state": DeliveryState.PENDING, "attempts": 0, "due_at": now}
        with self._index.writing() as connection:
            outages.forget(connection, which)
            return connection.execute(sa.update(deliveries).where(which).values(again)).rowcount
