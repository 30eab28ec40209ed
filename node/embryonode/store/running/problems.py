"""Everything in the store that is stuck, with the reason."""

from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from embryonode.sdk import Frozen
from embryonode.store.folder import Store
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.outbox.deliveries import IS_OF_A_REPORT
from embryonode.store.outbox.outages import PAUSED_UNTIL
from embryonode.store.received.holdings import IN_USE
from embryonode.store.tables import (
    CohortState,
    DeliveryState,
    EmbryoState,
    ObjectState,
    SupplementState,
    cohorts,
    deliveries,
    embryos,
    objects,
    reports,
    supplements,
)

LISTED = 100
"""The newest of each kind that are listed. The counts cover them all."""
_OF_A_REPORT = (
    embryos.c.id.label("embryo"),
    cohorts.c.id.label("cohort"),
    sa.func.coalesce(embryos.c.identifier, cohorts.c.name).label("identifier"),
    reports.c.version,
)


class EmbryoProblem(Frozen):
    embryo: int
    identifier: str
    state: EmbryoState
    reason: str
    last_received_at: datetime


class CohortProblem(Frozen):
    cohort: int
    name: str
    state: CohortState
    reason: str


class _OfAReport(Frozen):
    embryo: int | None
    cohort: int | None
    identifier: str
    """The embryo's or the cohort's name."""
    version: int


class SupplementProblem(_OfAReport):
    code: str
    """The finding to be explained. Empty for the report's own pictures."""
    state: SupplementState
    reason: str


class DeliveryProblem(_OfAReport):
    destination: str
    is_supplement: bool
    state: DeliveryState
    reason: str
    attempts: int
    next_attempt_at: datetime | None


class ObjectProblem(Frozen):
    state: ObjectState
    reason: str
    calling_ae: str
    received_at: datetime
    path: Path


def embryo_problems(connection: sa.Connection) -> tuple[EmbryoProblem, ...]:
    query = (
        sa.select(
            embryos.c.id.label("embryo"),
            *embryos.c["identifier", "state", "reason", "last_received_at"],
        )
        .where(embryos.c.reason.is_not(None))
        # Empty wells are many and need nobody, so they must not crowd out what does.
        .order_by(
            embryos.c.state.in_([EmbryoState.HELD, EmbryoState.FAILED]).desc(),
            embryos.c.last_received_at.desc(),
        )
        .limit(LISTED)
    )
    return tuple(EmbryoProblem(**row) for row in connection.execute(query).mappings())


def cohort_problems(connection: sa.Connection) -> tuple[CohortProblem, ...]:
    query = (
        sa.select(cohorts.c.id.label("cohort"), *cohorts.c["name", "state", "reason"])
        .where(cohorts.c.reason.is_not(None))
        .order_by(cohorts.c.changed_at.desc())
        .limit(LISTED)
    )
    return tuple(CohortProblem(**row) for row in connection.execute(query).mappings())


def delivery_problems(connection: sa.Connection) -> tuple[DeliveryProblem, ...]:
    due_at = deliveries.c.due_at
    query = (
        sa.select(
            *_OF_A_REPORT,
            (~IS_OF_A_REPORT).label("is_supplement"),
            *deliveries.c["destination", "state", "reason", "attempts"],
            sa.case((due_at < PAUSED_UNTIL, PAUSED_UNTIL), else_=due_at).label("next_attempt_at"),
        )
        .select_from(deliveries.join(reports).outerjoin(embryos).outerjoin(cohorts))
        .where(deliveries.c.reason.is_not(None))
        # One destination's outage must not crowd out what waits for a person at another.
        .order_by(deliveries.c.state == DeliveryState.PENDING, deliveries.c.id.desc())
        .limit(LISTED)
    )
    return tuple(DeliveryProblem(**row) for row in connection.execute(query).mappings())


def supplement_problems(connection: sa.Connection) -> tuple[SupplementProblem, ...]:
    query = (
        sa.select(*_OF_A_REPORT, *supplements.c["code", "state", "reason"])
        .select_from(supplements.join(reports).outerjoin(embryos).outerjoin(cohorts))
        .where(supplements.c.state != SupplementState.DONE, supplements.c.reason.is_not(None))
        .order_by(supplements.c.id.desc())
        .limit(LISTED)
    )
    return tuple(SupplementProblem(**row) for row in connection.execute(query).mappings())


def object_problems(connection: sa.Connection, store: Store) -> tuple[ObjectProblem, ...]:
    query = (
        sa.select(*objects.c["state", "reason", "calling_ae", "received_at", "fingerprint"])
        .where(objects.c.state.in_(set(ObjectState) - {*IN_USE, ObjectState.DISCARDED}))
        .where(~IS_EXPIRED)
        .order_by(objects.c.id.desc())
        .limit(LISTED)
    )
    return tuple(
        ObjectProblem(
            state=row.state,
            reason=row.reason,
            calling_ae=row.calling_ae,
            received_at=row.received_at,
            path=store.files.path(row.fingerprint),
        )
        for row in connection.execute(query)
    )
