"""What new objects do to their embryos, within the transaction that indexes them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from embryonode.domain.instance import Instance
from embryonode.store import tables
from embryonode.store.assessed import members
from embryonode.store.assessed.embryos import DUE_AGAIN
from embryonode.store.people import audit
from embryonode.store.received.arrivals import Arrival, ToKeep
from embryonode.store.tables import EmbryoState, embryos, objects

BURST_GAP = timedelta(minutes=1)
"""After this silence, or the sender's quiet period if longer, an object begins a new burst."""

# These run for every image, and building a statement costs more than running it.
_FIND = sa.select(
    *embryos.c["id", "corrected", "last_received_at"],
    sa.exists().where(tables.members.c.embryo_id == embryos.c.id).label("is_member"),
    sa.select(objects.c.calling_ae)
    .where(objects.c.embryo_id == embryos.c.id)
    .order_by(objects.c.id.desc())
    .limit(1)
    .label("last_sender"),
).where(embryos.c.key == sa.bindparam("embryo_key"))
_CHANGE = (
    sa.update(embryos)
    .where(embryos.c.id == sa.bindparam("embryo"))
    .values(revision=embryos.c.revision + sa.bindparam("added"), **DUE_AGAIN)
)


@dataclass
class Embryo:
    id: int
    corrected: int = 0
    last_received_at: datetime | None = None
    is_member: bool = False
    last_sender: str | None = None
    added: int = 0


class Schedule:
    """Each embryo is read once and written once, however many of its images a batch has."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._found: dict[str, Embryo | None] = {}
        self._changes: dict[int, dict[str, object]] = {}

    def find(self, key: str) -> Embryo | None:
        if key not in self._found:
            row = self._connection.execute(_FIND, {"embryo_key": key}).first()
            self._found[key] = Embryo(**row._mapping) if row else None
        return self._found[key]

    def put_off(self, instance: Instance, parcel: ToKeep) -> tuple[Embryo, bool]:
        """`instance` is as corrected. Also says whether the object begins a burst."""
        arrival, key = parcel.arrival, instance.embryo_key
        news = {
            "identifier": instance.specimen.identifier,
            "due_at": parcel.due_at,
            "last_received_at": arrival.received_at,
        }
        if (embryo := self.find(key)) is None:
            new = {"key": key, "revision": 0, "state": EmbryoState.WAITING, "attempts": 0}
            added = self._connection.execute(sa.insert(embryos).returning(embryos.c.id), new | news)
            embryo = self._found[key] = Embryo(added.scalar_one())
        if begins := _begins_burst(embryo, arrival, parcel.due_at):
            node = audit.Actor(audit.THE_NODE, arrival.received_at, arrival.calling_ae)
            audit.record(self._connection, node.did(audit.Action.RECEIVED, embryo=embryo.id))
        embryo.added += 1
        embryo.last_received_at, embryo.last_sender = arrival.received_at, arrival.calling_ae
        self._changes[embryo.id] = news | {"embryo": embryo.id, "added": embryo.added}
        return embryo, begins

    def expect(self, embryo: Embryo, parcel: ToKeep) -> None:
        if parcel.cohort and not embryo.is_member:
            members.expect(self._connection, embryo.id, parcel.cohort, parcel.arrival.received_at)
            embryo.is_member = True

    def write(self) -> None:
        if self._changes:
            self._connection.execute(_CHANGE, list(self._changes.values()))


def _begins_burst(embryo: Embryo, arrival: Arrival, due_at: datetime) -> bool:
    if embryo.last_received_at is None or embryo.last_sender != arrival.calling_ae:
        return True
    now = arrival.received_at
    return now - embryo.last_received_at > max(BURST_GAP, due_at - now)
