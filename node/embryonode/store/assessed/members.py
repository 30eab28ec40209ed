"""Which cohort each embryo is in. These run within the transaction that changes the embryo."""

from datetime import datetime

import sqlalchemy as sa

from embryonode.domain.cohort import Cohort, Member
from embryonode.sdk import Facts
from embryonode.store.outbox import deliveries
from embryonode.store.tables import CohortState, cohorts, members, reports

_HELD = "Its images are held until a person has checked them."
_ROW = sa.select(members).where(members.c.embryo_id == sa.bindparam("embryo"))


def expect(connection: sa.Connection, embryo_id: int, cohort: Cohort, now: datetime) -> None:
    """From its first image on, so that its cohort's summary waits for its analysis."""
    if connection.execute(_ROW, {"embryo": embryo_id}).first() is None:
        cohort_id = _id_of(connection, cohort, now)
        connection.execute(sa.insert(members).values(embryo_id=embryo_id, cohort_id=cohort_id))


def record(
    connection: sa.Connection,
    embryo_id: int,
    cohort: Cohort | None,
    member: Member,
    now: datetime,
    *,
    keep_report: bool = False,
) -> None:
    """With `keep_report`, an embryo that has a report in this cohort stays as that has it."""
    cohort_id = cohort and _id_of(connection, cohort, now)
    old_id, old = _current(connection, embryo_id)
    if old_id != cohort_id:
        remove(connection, embryo_id, now)
    elif old and (old == member or (keep_report and old.report)):
        return
    if cohort_id:
        _put(connection, embryo_id, cohort_id, member, now)


def hold(connection: sa.Connection, embryo_id: int, now: datetime) -> None:
    """Nothing is said of it but its name, not even by a summary that is already queued."""
    cohort_id, old = _current(connection, embryo_id)
    if cohort_id and old and old.obstacle != _HELD:
        specimen = old.specimen.model_copy(update={"facts": Facts()})
        remove(connection, embryo_id, now)
        held = Member(specimen=specimen, obstacle=_HELD, route=old.route)
        _put(connection, embryo_id, cohort_id, held, now)


def remove(connection: sa.Connection, embryo_id: int, now: datetime) -> None:
    cohort_id, old = _current(connection, embryo_id)
    connection.execute(sa.delete(members).where(members.c.embryo_id == embryo_id))
    if cohort_id and old:
        changed(connection, cohort_id, now)
    if old and old.report:
        deliveries.cancel(connection, reports.c.cohort_id == cohort_id)


def cohort_id_of(connection: sa.Connection, embryo_id: int) -> int | None:
    row = connection.execute(_ROW, {"embryo": embryo_id}).first()
    return int(row.cohort_id) if row else None


def of(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[Member]:
    """`which` is a condition on members and cohorts."""
    documents = connection.scalars(sa.select(members.c.document).join(cohorts).where(which))
    return [Member.model_validate_json(each) for each in documents if each]


def _current(connection: sa.Connection, embryo_id: int) -> tuple[int | None, Member | None]:
    row = connection.execute(_ROW, {"embryo": embryo_id}).first()
    if row is None:
        return None, None
    return row.cohort_id, Member.model_validate_json(row.document) if row.document else None


def _put(
    connection: sa.Connection, embryo_id: int, cohort_id: int, member: Member, now: datetime
) -> None:
    connection.execute(sa.delete(members).where(members.c.embryo_id == embryo_id))
    connection.execute(
        sa.insert(members).values(
            embryo_id=embryo_id, cohort_id=cohort_id, document=member.model_dump_json()
        )
    )
    changed(connection, cohort_id, now)


def changed(connection: sa.Connection, cohort_id: int, now: datetime) -> None:
    """Its summary is due again."""
    connection.execute(
        sa.update(cohorts)
        .where(cohorts.c.id == cohort_id)
        .values(
            revision=cohorts.c.revision + 1, state=CohortState.WAITING, reason=None, changed_at=now
        )
    )


def _id_of(connection: sa.Connection, cohort: Cohort, now: datetime) -> int:
    cohort_id: int = (
        connection.scalar(sa.select(cohorts.c.id).where(cohorts.c.uid == cohort.uid))
        or connection.execute(
            sa.insert(cohorts)
            .values(**cohort.model_dump(), revision=0, state=CohortState.UNRANKED, changed_at=now)
            .returning(cohorts.c.id)
        ).scalar_one()
    )
    return cohort_id
