"""Decides what each object of a batch is to the store: new, a resend, or in conflict."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from embryonode.domain.instance import Instance, StoredInstance
from embryonode.durable import flush_names
from embryonode.intake.assembly.corrected import corrected
from embryonode.store.files import Files
from embryonode.store.keeping import expiry
from embryonode.store.received.arrivals import Parcel, Taken, ToKeep, ToQuarantine
from embryonode.store.received.content import same_content
from embryonode.store.received.holdings import IN_USE
from embryonode.store.received.scheduling import Schedule
from embryonode.store.reviewed import corrections
from embryonode.store.tables import ObjectState, embryos, objects

SET_ASIDE = (ObjectState.QUARANTINED, ObjectState.DISCARDED)

_KNOWN = sa.select(*objects.c["id", "fingerprint", "state", "embryo_id", "header"]).where(
    (objects.c.fingerprint == sa.bindparam("fingerprint"))
    | (objects.c.sop_instance_uid == sa.bindparam("uid"))
)
_KNOWN_AMONG = sa.select(objects.c.fingerprint, objects.c.sop_instance_uid).where(
    objects.c.fingerprint.in_(sa.bindparam("fingerprints", expanding=True))
    | objects.c.sop_instance_uid.in_(sa.bindparam("uids", expanding=True))
)
_ADD = sa.insert(objects)
_NAMES_IN_A_QUERY = 500


def index_batch(
    connection: sa.Connection, files: Files, batch: Sequence[tuple[Parcel, Path]]
) -> list[Taken]:
    """Each parcel comes with its flushed file, which is placed if it is wanted.

    Files are placed within the transaction, so that no race can replace or unlink an acknowledged
    one, and before its commit, so that the index never names a missing one.
    """
    indexing = _Indexing(connection, files, [parcel for parcel, _ in batch])
    taken = [indexing.take(parcel, file) for parcel, file in batch]
    indexing.finish()
    return taken


class _Indexing:
    def __init__(self, connection: sa.Connection, files: Files, parcels: Sequence[Parcel]) -> None:
        self._connection = connection
        self._files = files
        self._schedule = Schedule(connection)
        self._rows: list[dict[str, Any]] = []
        self._wanted: dict[str, Path] = {}
        # Nearly all are new, and one query says so for a whole batch. Others get a closer look.
        names = [_names(each) for each in parcels]
        self._familiar = set(names[0]) if len(names) == 1 else _known_among(connection, names)

    def take(self, parcel: Parcel, file: Path) -> Taken:
        fingerprint, uid = names = _names(parcel)
        known: Sequence[sa.Row[Any]] = ()
        if not self._familiar.isdisjoint(names):
            self._add_rows()
            known = self._connection.execute(_KNOWN, {"fingerprint": fingerprint, "uid": uid}).all()
        self._familiar.update(names)
        same = next((row for row in known if row.fingerprint == fingerprint), None)
        if isinstance(parcel, ToQuarantine):
            if same:
                return Taken()
            self._add(parcel, file, ObjectState.QUARANTINED, reason=parcel.reason)
            return Taken(ObjectState.QUARANTINED)
        if same:
            expiry.came_again(self._connection, fingerprint, parcel.arrival.received_at)
            if same.state not in SET_ASIDE:
                if (path := self._files.path(fingerprint)).exists():
                    flush_names(path.parent)  # Another sender may only just have linked it.
                else:
                    self._wanted.setdefault(fingerprint, file)
                return Taken()
            # Discarded and sent again, or readable now with a new profile or version.
            self._connection.execute(sa.delete(objects).where(objects.c.id == same.id))
        first = next((row for row in known if row.state in IN_USE), None)
        return self._second(parcel, file, first) if first else self._first(parcel, file)

    def finish(self) -> None:
        self._add_rows()
        self._schedule.write()
        self._files.place(self._wanted)

    def _first(self, parcel: ToKeep, file: Path) -> Taken:
        instance = parcel.instance
        state = ObjectState.ENTRY if instance.entered_at else ObjectState.STORED
        joined, is_corrected = self._as_corrected(
            StoredInstance(instance, file, parcel.arrival.fingerprint)
        )
        if embryo_id := self._repeats_an_entry(joined):
            self._add(parcel, file, state, embryo_id)
            return Taken(state, embryo_id)
        embryo, begins_burst = self._schedule.put_off(joined, parcel)
        if not is_corrected:
            self._schedule.expect(embryo, parcel)
        self._add(parcel, file, state, embryo.id)
        return Taken(state, embryo.id, begins_burst)

    def _second(self, parcel: ToKeep, file: Path, first: sa.Row[Any]) -> Taken:
        """Of two with one SOP Instance UID."""
        kept = self._wanted.get(first.fingerprint) or self._files.path(first.fingerprint)
        if same_content(file, kept):
            # It was linked in advance, or set aside before.
            self._files.path(parcel.arrival.fingerprint).unlink(missing_ok=True)
            return Taken()
        original, resent = Instance.model_validate_json(first.header), parcel.instance
        again = f"Instance {resent.sop_instance_uid} came again"
        if (resent.embryo_key, resent.patient) == (original.embryo_key, original.patient):
            reason = f"{again} with other content. The first copy is in use."
            self._add(parcel, file, ObjectState.CONFLICTING, first.embryo_id, reason)
            return Taken(ObjectState.CONFLICTING, first.embryo_id)
        joined, _ = self._as_corrected(StoredInstance(original, kept, first.fingerprint, first.id))
        embryo, begins_burst = self._schedule.put_off(joined, parcel)
        reason = f"{again} for another patient or embryo. Find out at the sender which is right."
        self._add(parcel, file, ObjectState.DISPUTED, first.embryo_id, reason)
        return Taken(ObjectState.DISPUTED, embryo.id, begins_burst)

    def _as_corrected(self, stored: StoredInstance) -> tuple[Instance, bool]:
        """And whether any correction is in force around its embryo."""
        embryo = self._schedule.find(stored.instance.embryo_key)
        if not (embryo and embryo.corrected):
            return stored.instance, False
        made = corrections.around(self._connection, embryo.id)
        return corrected(stored, made).instance, not all(each.undone for each in made)

    def _repeats_an_entry(self, instance: Instance) -> int | None:
        """Its embryo, if the latest entry there says the same: no cause for a new version."""
        if not instance.entered_at:
            return None
        self._add_rows()
        rows = self._connection.execute(
            sa.select(objects.c.embryo_id, objects.c.header)
            .join(embryos)
            .where(embryos.c.key == instance.embryo_key, objects.c.state == ObjectState.ENTRY)
        ).all()
        entries = (Instance.model_validate_json(row.header) for row in rows)
        latest = max(entries, key=lambda each: each.entry_order, default=None)
        return int(rows[0].embryo_id) if latest and latest.specimen == instance.specimen else None

    def _add(
        self,
        parcel: Parcel,
        file: Path,
        state: ObjectState,
        embryo_id: int | None = None,
        reason: str | None = None,
    ) -> None:
        arrival, instance = parcel.arrival, parcel.instance if isinstance(parcel, ToKeep) else None
        self._wanted[arrival.fingerprint] = file
        self._rows.append(
            {
                "fingerprint": arrival.fingerprint,
                "calling_ae": arrival.calling_ae,
                "size_bytes": arrival.size_bytes,
                "received_at": arrival.received_at,
                "state": state,
                "reason": reason,
                "embryo_id": embryo_id,
                "sop_instance_uid": instance and instance.sop_instance_uid,
                "header": instance and instance.model_dump_json(),
            }
        )

    def _add_rows(self) -> None:
        if self._rows:
            self._connection.execute(_ADD, self._rows)
            self._rows = []


def _names(parcel: Parcel) -> tuple[str, str]:
    uid = parcel.instance.sop_instance_uid if isinstance(parcel, ToKeep) else ""
    return parcel.arrival.fingerprint, uid


def _known_among(connection: sa.Connection, names: Sequence[tuple[str, str]]) -> set[str]:
    known: set[str] = set()
    for start in range(0, len(names), _NAMES_IN_A_QUERY):
        fingerprints, uids = zip(*names[start : start + _NAMES_IN_A_QUERY], strict=True)
        for row in connection.execute(_KNOWN_AMONG, {"fingerprints": fingerprints, "uids": uids}):
            known.update(row)
    return known
