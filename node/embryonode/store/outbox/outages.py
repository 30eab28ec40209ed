"""A destination that is down is tried with one delivery at a time, and the rest cost nothing."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from embryonode.store.tables import DeliveryState, deliveries
from embryonode.store.tables.peers import outages

FAILURES_OF_AN_OUTAGE = 3
LONGEST_WAIT = timedelta(seconds=30)
"""So a destination that is back is noticed within this time."""
LONGEST_REST = timedelta(hours=1)
"""However long a destination asks to be left alone."""
LONGEST_WAIT_AFTER_A_REFUSAL = timedelta(minutes=15)
"""Each refusal is an entry in the destination's own log, or its queue of errors."""

PAUSED_UNTIL = (
    sa.select(outages.c.paused_until)
    .where(outages.c.destination == deliveries.c.destination)
    .scalar_subquery()
)
"""Of a delivery's destination. Null unless that is taken to be down."""


def back_off(failures: int, longest: timedelta = LONGEST_WAIT) -> timedelta:
    """1, 3, 9 seconds and so on: soon after a blip, and less often during an outage."""
    return min(timedelta(seconds=3 ** min(failures - 1, 9)), longest)


def note_failure(
    connection: sa.Connection, delivery_id: int, now: datetime, rest: timedelta
) -> None:
    """`rest` is how long the destination has asked to be left alone."""
    if not (destination := _destination_of(connection, delivery_id)):
        return
    its = outages.c.destination == destination
    known = connection.execute(sa.select(outages).where(its)).first()
    failures = known.failures + (known.last_delivery_id != delivery_id) if known else 1
    if failures >= FAILURES_OF_AN_OUTAGE:
        rest = max(rest, back_off(failures - FAILURES_OF_AN_OUTAGE + 1))
    write = (
        sa.update(outages).where(its)
        if known
        else sa.insert(outages).values(destination=destination, since=now)
    )
    until = now + rest if rest else None
    connection.execute(
        write.values(failures=failures, last_delivery_id=delivery_id, paused_until=until)
    )


def note_answer(connection: sa.Connection, delivery_id: int, now: datetime) -> None:
    """The destination is up. What failed while it was down need not sit out its wait."""
    destination = _destination_of(connection, delivery_id)
    ended = connection.execute(
        sa.delete(outages).where(outages.c.destination == destination).returning(outages)
    ).first()
    if ended and ended.paused_until:
        connection.execute(
            sa.update(deliveries)
            .where(deliveries.c.destination == destination, deliveries.c.due_at > now)
            .where(deliveries.c.state == DeliveryState.PENDING)
            .where(deliveries.c.attempted_at >= ended.since)
            .values(due_at=now)
        )


def forget(connection: sa.Connection, which_deliveries: sa.ColumnElement[bool]) -> None:
    theirs = sa.select(deliveries.c.destination).where(which_deliveries)
    connection.execute(sa.delete(outages).where(outages.c.destination.in_(theirs)))


def _destination_of(connection: sa.Connection, delivery_id: int) -> str | None:
    """None if the patient has been erased meanwhile."""
    its = sa.select(deliveries.c.destination).filter_by(id=delivery_id)
    destination: str | None = connection.scalar(its)
    return destination
