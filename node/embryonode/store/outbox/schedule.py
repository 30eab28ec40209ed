"""Which deliveries are due."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from embryonode.store.outbox.outages import PAUSED_UNTIL
from embryonode.store.tables import (
    DeliveryState,
    EmbryoState,
    Instant,
    deliveries,
    embryos,
    reports,
)

_before, _taken_back = deliveries.alias(), reports.alias()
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
_NOW = sa.bindparam("now", type_=Instant)
_IS_DUE = sa.and_(
    deliveries.c.due_at <= _NOW,
    sa.func.coalesce(PAUSED_UNTIL, _NOW) <= _NOW,
    ~_AWAITS_A_WITHDRAWAL,
)
_DUE = (
    sa.select(*deliveries.c["id", "destination", "supplement_id", "attempts"])
    .add_columns(*reports.c["embryo_id", "cohort_id"], PAUSED_UNTIL.is_not(None).label("is_down"))
    .join_from(deliveries, reports)
    .where(deliveries.c.destination.not_in(sa.bindparam("but_for", expanding=True)), _IS_DUE)
)
_ONE = (
    sa.select(
        *deliveries.c["id", "destination", "attempts", "reason", "supplement_id", "withdrawal_uid"],
        deliveries.c.first_sent_at,
        *reports.c["version", "embryo_id", "cohort_id"],
        reports.c.uid.label("report_uid"),
        (embryos.c.state == EmbryoState.HELD).label("embryo_is_held"),
    )
    .select_from(deliveries.join(reports).outerjoin(embryos))
    .where(deliveries.c.id == sa.bindparam("id"), _IS_DUE)
)


@dataclass(frozen=True)
class DueDelivery:
    id: int
    destination: str
    attempts: int
    reason: str | None
    report_uid: str
    supplement_id: int | None
    withdrawal_uid: str | None
    first_sent_at: datetime | None
    version: int
    embryo_id: int | None
    cohort_id: int | None
    embryo_is_held: bool | None


def due(connection: sa.Connection, now: datetime, but_for: Sequence[str]) -> list[tuple[int, str]]:
    """Each one's ID and destination, in the order that the reports were issued.

    The destinations in `but_for` are left out. A destination's supplements wait for its reports,
    and then go one by one, so that no report queues behind more than one.
    """
    rows = _in_turn(sorted(connection.execute(_DUE, {"now": now, "but_for": but_for})))
    found = [(row.id, row.destination) for row in rows if row.supplement_id is None]
    busy = {destination for _, destination in found}
    oldest = {row.destination: row.id for row in reversed(rows) if row.destination not in busy}
    return found + [(row_id, destination) for destination, row_id in oldest.items()]


def _in_turn(rows: Sequence[sa.Row[Any]]) -> list[sa.Row[Any]]:
    """Only the first, for a destination that is down.

    What has failed most goes last, in case the fault is its own. No version overtakes another.
    """
    subject = attrgetter("destination", "embryo_id", "cohort_id")
    failures = {subject(row): row.attempts for row in reversed(rows)}
    ordered = sorted(rows, key=lambda row: failures[subject(row)])
    first = {row.destination: row.id for row in reversed(ordered)}
    return [row for row in ordered if not row.is_down or first[row.destination] == row.id]


def load_if_due(connection: sa.Connection, delivery_id: int, now: datetime) -> DueDelivery | None:
    row = connection.execute(_ONE, {"id": delivery_id, "now": now}).mappings().first()
    return DueDelivery(**row) if row else None


def is_overtaken(connection: sa.Connection, delivery_id: int) -> bool:
    """Whether the destination may have a later version of the same assessment."""
    sent, later = deliveries.alias(), reports.alias()
    has_a_later = sa.exists().where(
        sent.c.destination == deliveries.c.destination,
        sent.c.first_sent_at.is_not(None),
        sent.c.report_id == later.c.id,
        (later.c.embryo_id == reports.c.embryo_id) | (later.c.cohort_id == reports.c.cohort_id),
        later.c.assessment == reports.c.assessment,
        later.c.version > reports.c.version,
    )
    this_one = (deliveries.c.id == delivery_id) & deliveries.c.withdrawal_uid.is_(None)
    query = sa.select(deliveries.c.id).join(reports).where(this_one, has_a_later)
    return connection.scalar(query) is not None


def replaced_by(connection: sa.Connection, delivery_id: int) -> list[str]:
    """The earlier versions that the destination may be showing: its last confirmed, and on."""
    this, its = deliveries.alias(), reports.alias()
    sent = (
        sa.select(reports.c.uid, deliveries.c.state)
        .join_from(deliveries, reports)
        .where(
            this.c.id == delivery_id,
            its.c.id == this.c.report_id,
            deliveries.c.destination == this.c.destination,
            deliveries.c.first_sent_at.is_not(None),
            deliveries.c.supplement_id.is_(None),
            deliveries.c.withdrawal_uid.is_(None),
            reports.c.embryo_id == its.c.embryo_id,
            reports.c.assessment == its.c.assessment,
            reports.c.version < its.c.version,
        )
        .order_by(reports.c.version.desc())
    )
    uids = []
    for row in connection.execute(sent).all():
        uids.append(row.uid)
        if row.state == DeliveryState.DELIVERED:
            break
    return uids
