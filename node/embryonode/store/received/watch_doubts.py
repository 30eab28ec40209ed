"""Holds an embryo once its watched folder's spreadsheet says otherwise than it was taken under."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from embryonode.domain.corrections import Correction, Reassignment
from embryonode.store.assessed import members
from embryonode.store.reviewed import corrections
from embryonode.store.tables import EmbryoState, embryos
from embryonode.store.tables.watch import recordings

REASON = (
    "A watched folder's spreadsheet no longer gives it this patient, name, cycle and time. If the "
    "spreadsheet is right, retract this embryo, and its images are taken again. If not, put the "
    "row back."
)
_GONE = (EmbryoState.RETRACTED, EmbryoState.DISCARDED, EmbryoState.MERGED)
_DOUBTED = (
    sa.select(embryos.c.id, recordings.c.doubted_at)
    .join_from(recordings, embryos, embryos.c.key == recordings.c.embryo_key)
    .where(recordings.c.doubted_at.is_not(None))
)


def is_doubted(connection: sa.Connection, embryo_id: int, made: Sequence[Correction]) -> bool:
    """A reassignment that was made since is a person's word on whose it is."""
    settled = [
        each.made.at
        for each in made
        if isinstance(each.change, Reassignment) and each.embryo_id == embryo_id and not each.undone
    ]
    rows = connection.execute(_DOUBTED.where(embryos.c.id.in_(_kin(embryo_id, made)))).all()
    return any(all(at < row.doubted_at for at in settled) for row in rows)


def doubt(connection: sa.Connection, key: str, now: datetime) -> None:
    """At once, so that nothing queued goes out before the embryo is next assessed."""
    _mark(connection, key, now)
    for number in _make_due(connection, key, now, state=EmbryoState.HELD, reason=REASON):
        members.hold(connection, number, now)


def trust(connection: sa.Connection, key: str, now: datetime) -> None:
    """Its next assessment lifts the hold, unless that finds another cause."""
    _mark(connection, key, None)
    _make_due(connection, key, now)


def _mark(connection: sa.Connection, key: str, at: datetime | None) -> None:
    connection.execute(sa.update(recordings).filter_by(key=key).values(doubted_at=at))


def _make_due(connection: sa.Connection, key: str, now: datetime, **values: str) -> Sequence[int]:
    its_key = sa.select(recordings.c.embryo_key).filter_by(key=key).scalar_subquery()
    if (number := connection.scalar(sa.select(embryos.c.id).filter_by(key=its_key))) is None:
        return ()
    kin = _kin(number, corrections.around(connection, number))
    return connection.scalars(
        sa.update(embryos)
        .where(embryos.c.id.in_(kin), embryos.c.state.not_in(_GONE))
        .values(revision=embryos.c.revision + 1, due_at=now, attempts=0, **values)
        .returning(embryos.c.id)
    ).all()


def _kin(embryo_id: int, made: Sequence[Correction]) -> set[int]:
    """A split or a merge gives a recording's images to other embryos."""
    return {embryo_id, *(it for each in made if not each.undone for it in each.embryo_ids)}
