"""The objects that an embryo has, as corrected."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from embryonode.domain.corrections import Correction, Reassignment
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.intake.corrected import corrected, owner_mark
from embryonode.store.files import Files
from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects

IN_USE = (ObjectState.STORED, ObjectState.ENTRY)
_OF = (
    sa.select(*objects.c["id", "state", "reason", "fingerprint", "sop_instance_uid", "header"])
    .where(objects.c.embryo_id == sa.bindparam("embryo"))
    .order_by(objects.c.id)
)
_IN_USE = _OF.where(objects.c.state.in_(IN_USE))
_IS_DISPUTED = objects.c.state == ObjectState.DISPUTED


def in_use(
    connection: sa.Connection,
    files: Files,
    embryo_id: int,
    corrections: Sequence[Correction],
    *,
    after: int = 0,
    through: int | None = None,
) -> list[StoredInstance]:
    """In order of arrival. `after` and `through` are objects' numbers."""
    query = _IN_USE.where(objects.c.id > after)
    query = query if through is None else query.where(objects.c.id <= through)
    rows = connection.execute(query, {"embryo": embryo_id})
    return [corrected(_stored(row, files), corrections) for row in rows]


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
    rows = connection.execute(_OF.where(_IS_DISPUTED), {"embryo": embryo_id})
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
    for row in connection.execute(_OF.where(_IS_DISPUTED), {"embryo": embryo_id}).all():
        claim = owner_mark(Instance.model_validate_json(row.header))
        if not any(row.id <= last or claim in replaced for last, replaced in settled):
            return str(row.reason)
    return None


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
