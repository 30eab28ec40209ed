"""The work that is not done, and the room that is left. It reads no row of finished work."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from embryonode.sdk import Frozen
from embryonode.store.tables import (
    DeliveryState,
    cohorts,
    deliveries,
    embryos,
    objects,
    supplements,
)
from embryonode.store.tables.peers import outages

_OUTAGES = sa.select(outages.c.destination, outages.c.since, deliveries.c.reason).outerjoin(
    deliveries, deliveries.c.id == outages.c.last_delivery_id
)


class Queue(Frozen):
    waiting: int = 0
    held: int = 0
    failed: int = 0
    waiting_since: datetime | None = None
    """When the oldest that waits first fell due, which may be still to come."""

    def waited_seconds(self, now: datetime) -> float:
        return max((now - (self.waiting_since or now)).total_seconds(), 0)


class Outbox(Queue):
    failing_since: datetime | None = None
    failure: str | None = None
    """Why the last attempt failed, unless the destination has answered since."""


class Backlog(Frozen):
    analyses: Queue = Queue()
    summaries: Queue = Queue()
    """They have no `waiting_since`: one rightly waits for days while its embryos develop."""
    pictures: Queue = Queue()
    destinations: Mapping[str, Outbox] = {}
    """Only those with something undelivered."""


class Disk(Frozen):
    free_bytes: int
    size_bytes: int
    floor_bytes: int

    @property
    def is_full(self) -> bool:
        return self.free_bytes < self.floor_bytes

    @property
    def room(self) -> str:
        return f"{self.free_bytes / 2**30:,.1f} of {self.size_bytes / 2**30:,.1f} GB free"

    @property
    def shortage(self) -> str:
        return (
            f"The disk has {self.free_bytes >> 20:,} MB free, less than the "
            f"{self.floor_bytes >> 20:,} MB that are kept free, so images are refused."
        )


def waited_in_words(queue: Queue, now: datetime) -> str:
    """Empty if nothing is overdue."""
    seconds = int(queue.waited_seconds(now))
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return f"{seconds} s" if seconds else ""


def disk(folder: Path, min_free_megabytes: int) -> Disk:
    usage = shutil.disk_usage(folder)
    return Disk(free_bytes=usage.free, size_bytes=usage.total, floor_bytes=min_free_megabytes << 20)


def backlog(connection: sa.Connection) -> Backlog:
    def queue(table: sa.Table, since: sa.ColumnElement[Any]) -> Queue:
        return Queue(**_tally(connection.execute(_undone(table, "waiting", since)).all()))

    first_due = sa.func.coalesce(deliveries.c.first_sent_at, deliveries.c.due_at)
    query = _undone(deliveries, DeliveryState.PENDING, first_due)
    by_destination = query.add_columns(deliveries.c.destination).group_by(deliveries.c.destination)
    rows = connection.execute(by_destination).all()
    failing = {
        name: {"failing_since": since, "failure": reason}
        for name, since, reason in connection.execute(_OUTAGES)
    }
    return Backlog(
        analyses=queue(embryos, embryos.c.due_at),
        summaries=queue(cohorts, sa.cast(sa.null(), sa.Integer)),
        pictures=queue(supplements, supplements.c.due_at),
        destinations={
            name: Outbox(
                **_tally([row for row in rows if row.destination == name]), **failing.get(name, {})
            )
            for name in sorted({row.destination for row in rows})
        },
    )


def newest_object(connection: sa.Connection) -> tuple[int, datetime | None]:
    """Its number and when it came. Objects are numbered in turn, so this spares counting them."""
    query = sa.select(*objects.c["id", "received_at"]).order_by(objects.c.id.desc()).limit(1)
    row = connection.execute(query).first()
    return (row.id, row.received_at) if row else (0, None)


def _undone(table: sa.Table, waiting: str, since: sa.ColumnElement[Any]) -> Any:
    columns = table.c.state, sa.func.count().label("number"), sa.func.min(since).label("since")
    is_undone = table.c.state.in_([waiting, "held", "failed"])
    return sa.select(*columns).where(is_undone).group_by(table.c.state)


def _tally(rows: Sequence[Any]) -> dict[str, Any]:
    tally: dict[str, Any] = {}
    for row in rows:
        if row.state in ("held", "failed"):
            tally[row.state] = row.number
        else:
            tally["waiting"], tally["waiting_since"] = row.number, row.since
    return tally
