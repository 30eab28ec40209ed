"""The objects that an embryo has, as corrected."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from embryonode.domain.corrections import Correction, Reassignment
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.errors import EmbryonodeError
from embryonode.intake.assembly.corrected import corrected, owner_mark
from embryonode.store.files import Files
from embryonode.store.received import watch_doubts
from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects

IN_USE = (ObjectState.STORED, ObjectState.ENTRY)
_ROWS = sa.select(*objects.c["id", "state", "reason", "fingerprint", "header"]).order_by("id")
# An expression has no index. So each query goes by the column that singles out few rows.
_STATE, _EMBRYO = objects.c.state + "", objects.c.embryo_id + 0
_IN_USE = _ROWS.where(objects.c.embryo_id == sa.bindparam("embryo"), _STATE.in_(IN_USE))
_DISPUTED = _ROWS.where(objects.c.state == ObjectState.DISPUTED, sa.bindparam("embryo") == _EMBRYO)
_NUMBERED = _ROWS.where(objects.c.id.in_(sa.bindparam("numbers", expanding=True)))
_NUMBERS_IN_A_QUERY = 500


class RemovedError(EmbryonodeError):
    pass


def in_use(
    connection: sa.Connection,
    files: Files,
    embryo_id: int,
    corrections: Sequence[Correction],
    *,
    after: int = 0,
    through: int | None = None,
    most: int | None = None,
) -> list[StoredInstance]:
    """In order of arrival. `after` and `through` are objects' numbers."""
    query = _IN_USE.where(objects.c.id > after).limit(most)
    query = query if through is None else query.where(objects.c.id <= through)
    rows = connection.execute(query, {"embryo": embryo_id})
    return [corrected(_stored(row, files), corrections) for row in rows]


def numbered(
    connection: sa.Connection,
    files: Files,
    numbers: Collection[int],
    corrections: Sequence[Correction],
) -> list[StoredInstance]:
    """Raises `RemovedError` if one of them has been erased or set aside."""
    wanted, found = sorted(set(numbers)), []
    for start in range(0, len(wanted), _NUMBERS_IN_A_QUERY):
        some = {"numbers": wanted[start : start + _NUMBERS_IN_A_QUERY]}
        found += [row for row in connection.execute(_NUMBERED, some) if row.state in IN_USE]
    if len(found) < len(wanted):
        raise RemovedError("Some of its images were removed while it was being read.")
    return [corrected(_stored(row, files), corrections) for row in found]


def has_images_after(connection: sa.Connection, embryo_id: int, number: int) -> bool:
    later = sa.exists().where(
        objects.c.embryo_id == embryo_id, objects.c.id > number, _STATE == ObjectState.STORED
    )
    return bool(connection.scalar(later.select()))


def count_after(connection: sa.Connection, embryo_id: int, number: int) -> int:
    """Those that await analysis. An entry that repeats the last one never has any."""
    awaited = sa.exists().where(
        embryos.c.id == embryo_id, embryos.c.state.in_([EmbryoState.WAITING, EmbryoState.FAILED])
    )
    later = sa.select(sa.func.count()).where(
        objects.c.embryo_id == embryo_id, objects.c.id > number, objects.c.state.in_(IN_USE)
    )
    return connection.execute(later.where(awaited)).scalar_one()


def last_number(connection: sa.Connection, embryo_id: int | None = None) -> int:
    its = sa.true() if embryo_id is None else objects.c.embryo_id == embryo_id
    return connection.scalar(sa.select(sa.func.max(objects.c.id)).where(its)) or 0


def disputed(connection: sa.Connection, files: Files, embryo_id: int) -> list[StoredInstance]:
    rows = connection.execute(_DISPUTED, {"embryo": embryo_id})
    return [_stored(row, files) for row in rows]


def dispute(
    connection: sa.Connection, embryo_id: int, corrections: Sequence[Correction]
) -> str | None:
    """Why its identity is in doubt. A reassignment settles the claims that it was made among."""
    settled = [
        (each.last_object, each.change.replaces)
        for each in corrections
        if isinstance(each.change, Reassignment) and each.embryo_id == embryo_id and not each.undone
    ]
    for row in connection.execute(_DISPUTED, {"embryo": embryo_id}).all():
        claim = owner_mark(Instance.model_validate_json(row.header))
        if not any(row.id <= last or claim in replaced for last, replaced in settled):
            return str(row.reason)
    is_doubted = watch_doubts.is_doubted(connection, embryo_id, corrections)
    return watch_doubts.REASON if is_doubted else None


def refile(
    connection: sa.Connection, files: Files, embryo_id: int, corrections: Sequence[Correction]
) -> None:
    """Point each of its objects at the embryo that the corrections now give it to."""
    moving: dict[str, list[dict[str, str]]] = {}
    for each in in_use(connection, files, embryo_id, corrections):
        uid = {"uid": each.instance.sop_instance_uid}
        moving.setdefault(each.instance.embryo_key, []).append(uid)
    for key, uids in moving.items():
        owner = connection.scalar(sa.select(embryos.c.id).where(embryos.c.key == key))
        if owner != embryo_id:  # Conflicting copies follow the one that is in use.
            copies = sa.update(objects).where(objects.c.sop_instance_uid == sa.bindparam("uid"))
            connection.execute(copies.values(embryo_id=owner), uids)


def _stored(row: sa.Row[Any], files: Files) -> StoredInstance:
    instance = Instance.model_validate_json(row.header)
    return StoredInstance(instance, files.path(row.fingerprint), row.fingerprint, row.id)
