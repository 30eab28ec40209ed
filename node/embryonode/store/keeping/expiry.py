"""Which images retention has removed, and what happens when one is sent again."""

from datetime import datetime

import sqlalchemy as sa

from embryonode.store.tables import EmbryoState, ObjectState, embryos, objects
from embryonode.store.tables.keeping import expired

IS_EXPIRED = sa.exists().where(expired.c.fingerprint == objects.c.fingerprint)
_ANY = sa.select(expired.c.fingerprint).limit(1)
_COUNT = sa.select(sa.func.count()).where(
    objects.c.embryo_id == sa.bindparam("embryo"),
    # An expression has no index, so this goes by the embryo.
    objects.c.state + "" == ObjectState.STORED,
    IS_EXPIRED,
)


def count(connection: sa.Connection, embryo_id: int) -> int:
    """Of the objects that it is analysed from."""
    if connection.scalar(_ANY) is None:  # Spares reading its thousands of rows.
        return 0
    return connection.execute(_COUNT, {"embryo": embryo_id}).scalar_one()


def came_again(connection: sa.Connection, fingerprint: str, now: datetime) -> None:
    """For a resend whose file is in place. The last to come back lets a failed embryo carry on."""
    if not connection.execute(sa.delete(expired).filter_by(fingerprint=fingerprint)).rowcount:
        return
    embryo_id = connection.scalar(
        sa.update(objects)
        .filter_by(fingerprint=fingerprint)
        .values(received_at=now)
        .returning(objects.c.embryo_id)
    )
    if embryo_id is None:
        return
    its = sa.update(embryos).where(embryos.c.id == embryo_id)
    connection.execute(its.values(last_received_at=now))
    if not count(connection, embryo_id):
        # The new revision voids an assessment that has just found it incomplete.
        stuck = its.where(embryos.c.state.in_([EmbryoState.FAILED, EmbryoState.WAITING]))
        again = {"state": EmbryoState.WAITING, "reason": None, "attempts": 0, "due_at": now}
        connection.execute(stuck.values(revision=embryos.c.revision + 1, **again))
