"""Storage commitment. One process asks, and any other may get the answer, sooner or later."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.outbox.deliveries import attempted, record
from embryonode.store.outbox.outages import LONGEST_WAIT_AFTER_A_REFUSAL, back_off, note_answer
from embryonode.store.tables import DeliveryState, deliveries
from embryonode.store.tables.peers import commitments

_KEPT = timedelta(days=8)
"""Longer than a destination can be told to wait for an answer."""


class Commitments:
    def __init__(self, index: Index) -> None:
        self._index = index

    def ask(self, transaction_uid: str, instances: Collection[str]) -> None:
        """Before the request goes out."""
        now = datetime.now(UTC)
        row = {"transaction_uid": transaction_uid, "instances": " ".join(instances)}
        with self._index.writing() as connection:
            connection.execute(sa.delete(commitments).where(commitments.c.asked_at < now - _KEPT))
            connection.execute(sa.insert(commitments).values(**row, asked_at=now, answered=False))

    def is_answered(self, transaction_uid: str) -> bool:
        query = sa.select(commitments.c.answered).filter_by(transaction_uid=transaction_uid)
        with self._index.reading() as connection:
            return bool(connection.scalar(query))

    def answer(
        self, transaction_uid: str, committed: Collection[str], why_not: str, now: datetime
    ) -> bool:
        """False if no such request is known. An instance that is not named is not committed."""
        its = commitments.c.transaction_uid == transaction_uid
        with self._index.writing() as connection:
            asked = connection.execute(sa.select(commitments).where(its)).first()
            if asked and not asked.answered:
                problem = None if set(asked.instances.split()) <= set(committed) else why_not
                connection.execute(
                    sa.update(commitments).where(its).values(answered=True, problem=problem)
                )
                if asked.delivery_id:
                    _settle(connection, asked.delivery_id, problem, now)
        return asked is not None

    def await_answer(
        self, transaction_uid: str, delivery_id: int, reason: str, now: datetime, until: datetime
    ) -> DeliveryState:
        """End the attempt that asked. Without an answer, the delivery is due again at `until`."""
        with self._index.writing() as connection:
            note_answer(connection, delivery_id, now)
            values = attempted(now) | {"reason": reason, "due_at": until}
            record(connection, delivery_id, DeliveryState.PENDING, now, **values)
            asked = connection.execute(
                sa.update(commitments)
                .filter_by(transaction_uid=transaction_uid)
                .values(delivery_id=delivery_id)
                .returning(commitments)
            ).one()
            if asked.answered:
                _settle(connection, delivery_id, asked.problem, now)
        is_committed = asked.answered and not asked.problem
        return DeliveryState.DELIVERED if is_committed else DeliveryState.PENDING


def _settle(
    connection: sa.Connection, delivery_id: int, problem: str | None, now: datetime
) -> None:
    if problem is None:
        record(connection, delivery_id, DeliveryState.DELIVERED, now)
        return
    waiting = (deliveries.c.id == delivery_id) & (deliveries.c.state == DeliveryState.PENDING)
    if made := connection.scalar(sa.select(deliveries.c.attempts).where(waiting)):
        again = {"reason": problem, "due_at": now + back_off(made, LONGEST_WAIT_AFTER_A_REFUSAL)}
        connection.execute(sa.update(deliveries).where(waiting).values(again))
