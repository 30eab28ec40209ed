"""Taking in one received object. Each method returns only once file and index are durable."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from embryonode.domain.cohort import Cohort
from embryonode.domain.corrections import Correction
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.intake.corrected import corrected
from embryonode.store import corrections, members
from embryonode.store.content import fingerprint_of, same_content
from embryonode.store.embryos import DUE_AGAIN
from embryonode.store.files import Files
from embryonode.store.holdings import IN_USE
from embryonode.store.index import Index
from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects

# These run for every image, and building a statement costs more than running it.
_KNOWN = sa.select(*objects.c["id", "fingerprint", "state", "embryo_id", "header"]).where(
    (objects.c.fingerprint == sa.bindparam("fingerprint"))
    | (objects.c.sop_instance_uid == sa.bindparam("uid"))
)
_CHANGE_EMBRYO = (
    sa.update(embryos)
    .where(embryos.c.key == sa.bindparam("embryo_key"))
    .values(revision=embryos.c.revision + 1, **DUE_AGAIN)
    .returning(embryos.c.id)
)
_CORRECTED = sa.select(embryos.c.id).where(
    embryos.c.key == sa.bindparam("embryo_key"), embryos.c.corrected > 0
)
_ADD_OBJECT = sa.insert(objects)
_SET_ASIDE = (ObjectState.QUARANTINED, ObjectState.DISCARDED)


@dataclass(frozen=True)
class Arrival:
    encoded: bytes
    """A Part 10 file."""
    calling_ae: str
    received_at: datetime

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.encoded)

    def columns(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "calling_ae": self.calling_ae,
            "size_bytes": len(self.encoded),
            "received_at": self.received_at,
        }


class Objects:
    def __init__(self, index: Index, files: Files) -> None:
        self._index = index
        self._files = files

    def keep(
        self, arrival: Arrival, instance: Instance, due_at: datetime, cohort: Cohort | None = None
    ) -> ObjectState | None:
        """Store an object and put off its embryo's analysis until `due_at`. None for a resend."""
        if self._state_of(arrival) not in (None, *_SET_ASIDE):
            return None
        # The file comes first, so that the index never names a missing one.
        self._files.write(arrival.fingerprint, arrival.encoded)
        with self._index.writing() as connection:
            known = connection.execute(
                _KNOWN, {"fingerprint": arrival.fingerprint, "uid": instance.sop_instance_uid}
            ).all()
            for row in known:
                if row.fingerprint == arrival.fingerprint:
                    if row.state not in _SET_ASIDE:
                        return None
                    # Discarded and sent again, or readable now with a new profile or version.
                    connection.execute(
                        sa.delete(objects).where(objects.c.fingerprint == row.fingerprint)
                    )
            first = next((row for row in known if row.state in IN_USE), None)
            if first is None:
                state = ObjectState.ENTRY if instance.entered_at else ObjectState.STORED
                reason = None
                made = _corrections_for(connection, instance)
                stored = StoredInstance(instance, Path(), arrival.fingerprint)
                joined = corrected(stored, made).instance
                embryo_id = _repeats_an_entry(connection, joined)
                embryo_id = embryo_id or _schedule(connection, joined, arrival, due_at)
                if cohort and all(each.undone for each in made):
                    members.expect(connection, embryo_id, cohort, arrival.received_at)
            elif same_content(arrival.encoded, self._files.path(first.fingerprint)):
                self._files.path(arrival.fingerprint).unlink(missing_ok=True)
                return None
            else:
                original = Instance.model_validate_json(first.header)
                state, reason = _conflict(original, instance)
                embryo_id = first.embryo_id
                if state is ObjectState.DISPUTED:
                    stored = StoredInstance(original, Path(), first.fingerprint, first.id)
                    joined = corrected(stored, _corrections_for(connection, original)).instance
                    _schedule(connection, joined, arrival, due_at)
            connection.execute(
                _ADD_OBJECT,
                arrival.columns()
                | {
                    "state": state,
                    "reason": reason,
                    "sop_instance_uid": instance.sop_instance_uid,
                    "embryo_id": embryo_id,
                    "header": instance.model_dump_json(),
                },
            )
        return state

    def quarantine(self, arrival: Arrival, reason: str) -> bool:
        """Keep an object that will not be analysed. False if it is there already."""
        if self._state_of(arrival):
            return False
        self._files.write(arrival.fingerprint, arrival.encoded)
        with self._index.writing() as connection:
            if connection.execute(_KNOWN, {"fingerprint": arrival.fingerprint, "uid": ""}).first():
                return False
            connection.execute(
                _ADD_OBJECT,
                arrival.columns() | {"state": ObjectState.QUARANTINED, "reason": reason},
            )
        return True

    def _state_of(self, arrival: Arrival) -> str | None:
        """A first look, which spares a resend from writing. Only a writer's look is final."""
        if not self._files.path(arrival.fingerprint).exists():
            return None
        with self._index.reading() as connection:
            row = connection.execute(
                _KNOWN, {"fingerprint": arrival.fingerprint, "uid": ""}
            ).first()
        return str(row.state) if row else None


def _conflict(original: Instance, resent: Instance) -> tuple[ObjectState, str]:
    again = f"Instance {resent.sop_instance_uid} came again"
    if (resent.embryo_key, resent.patient) == (original.embryo_key, original.patient):
        return ObjectState.CONFLICTING, f"{again} with other content. The first copy is in use."
    return ObjectState.DISPUTED, (
        f"{again} for another patient or embryo. Find out at the sender which is right."
    )


def _corrections_for(connection: sa.Connection, instance: Instance) -> list[Correction]:
    embryo_id = connection.scalar(_CORRECTED, {"embryo_key": instance.embryo_key})
    return corrections.around(connection, embryo_id) if embryo_id else []


def _repeats_an_entry(connection: sa.Connection, instance: Instance) -> int | None:
    """Its embryo, if the latest entry there says the same. That is no cause for a new version."""
    if not instance.entered_at:
        return None
    rows = connection.execute(
        sa.select(objects.c.embryo_id, objects.c.header)
        .join(embryos)
        .where(embryos.c.key == instance.embryo_key, objects.c.state == ObjectState.ENTRY)
    ).all()
    entries = (Instance.model_validate_json(row.header) for row in rows)
    latest = max(entries, key=lambda each: each.entry_order, default=None)
    return int(rows[0].embryo_id) if latest and latest.specimen == instance.specimen else None


def _schedule(
    connection: sa.Connection, instance: Instance, arrival: Arrival, due_at: datetime
) -> int:
    key, identifier = instance.embryo_key, instance.specimen.identifier
    news = {"identifier": identifier, "due_at": due_at, "last_received_at": arrival.received_at}
    embryo_id: int = (
        connection.scalar(_CHANGE_EMBRYO, news | {"embryo_key": key})
        or connection.execute(
            sa.insert(embryos)
            .values(key=key, revision=1, state=EmbryoState.WAITING, attempts=0, **news)
            .returning(embryos.c.id)
        ).scalar_one()
    )
    return embryo_id
