"""Cohorts that are due for a summary, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from embryonode.domain.cohort import Cohort, Member, Summary
from embryonode.store.assessed import reports as issued
from embryonode.store.database.index import Index
from embryonode.store.outbox import deliveries as outbox
from embryonode.store.people import audit
from embryonode.store.people.audit import THE_NODE, Action, Actor
from embryonode.store.tables import (
    CohortState,
    DeliveryState,
    EmbryoState,
    cohorts,
    deliveries,
    embryos,
    members,
    reports,
)

_MORE_IS_COMING = sa.exists().where(
    members.c.cohort_id == cohorts.c.id,
    members.c.embryo_id == embryos.c.id,
    (embryos.c.state == EmbryoState.WAITING) | (embryos.c.state == EmbryoState.LIVE),
)
_DUE = sa.select(cohorts).where(
    cohorts.c.state == CohortState.WAITING,
    cohorts.c.changed_at <= sa.bindparam("quiet_since"),
    ~_MORE_IS_COMING | (cohorts.c.changed_at <= sa.bindparam("busy_since")),
)
_WAS_CANCELLED = sa.exists().where(
    deliveries.c.report_id == reports.c.id, deliveries.c.state == DeliveryState.CANCELLED
)


class Unchanged(NamedTuple):
    """Since when a cohort must have been unchanged, to be due."""

    quiet_since: datetime
    busy_since: datetime
    """Where one of its embryos is being received, analysed or recorded."""


@dataclass(frozen=True)
class DueCohort:
    """A cohort as it stood when its job began."""

    id: int
    revision: int
    cohort: Cohort
    members: Sequence[Member]
    latest: Summary | None
    """The newest that has not been withdrawn."""
    is_outdated: bool
    """Whether the newest version was withdrawn or cancelled, and so needs a successor."""
    next_version: int
    assessment: int
    is_published: bool
    """Whether a destination may have one of its versions."""


class Cohorts:
    def __init__(self, index: Index) -> None:
        self._index = index

    def due(self, unchanged: Unchanged) -> Sequence[int]:
        with self._index.reading() as connection:
            return [row.id for row in connection.execute(_DUE, unchanged._asdict())]

    def load_if_due(self, cohort_id: int, unchanged: Unchanged) -> DueCohort | None:
        may_have_arrived = sa.exists().where(
            reports.c.cohort_id == cohort_id,
            reports.c.withdrawn_at.is_(None),
            deliveries.c.report_id == reports.c.id,
            (deliveries.c.state != DeliveryState.CANCELLED) | (deliveries.c.attempts > 0),
        )
        with self._index.reading() as connection:
            this_one = _DUE.where(cohorts.c.id == cohort_id)
            if (row := connection.execute(this_one, unchanged._asdict()).first()) is None:
                return None
            documents = connection.scalars(
                sa.select(members.c.document).where(members.c.cohort_id == cohort_id)
            )
            withdrawn = sa.case((reports.c.withdrawn_at.is_not(None), reports.c.assessment))
            version, closed = connection.execute(
                sa.select(sa.func.max(reports.c.version), sa.func.max(withdrawn)).where(
                    reports.c.cohort_id == cohort_id
                )
            ).one()
            is_outdated = sa.exists().where(
                reports.c.cohort_id == cohort_id,
                reports.c.version == (version or 0),
                reports.c.withdrawn_at.is_not(None) | _WAS_CANCELLED,
            )
            return DueCohort(
                row.id,
                row.revision,
                Cohort(uid=row.uid, name=row.name),
                members=[Member.model_validate_json(each) for each in documents if each],
                latest=_latest(connection, cohort_id),
                is_outdated=bool(connection.scalar(is_outdated.select())),
                next_version=(version or 0) + 1,
                assessment=(closed or 0) + 1,
                is_published=bool(connection.scalar(may_have_arrived.select())),
            )

    def conclude(
        self,
        cohort: DueCohort,
        state: CohortState,
        *,
        reason: str | None = None,
        summary: Summary | None = None,
        destinations: Sequence[str] = (),
        to_explain: Mapping[str, str] | None = None,
    ) -> bool:
        """All or nothing, and nothing if one of its embryos has changed in the meantime."""
        with self._index.writing() as connection:
            current = connection.execute(
                sa.update(cohorts)
                .where(cohorts.c.id == cohort.id, cohorts.c.revision == cohort.revision)
                .values(state=state, reason=reason)
            ).rowcount
            if current and summary:
                # An order that is out of date helps nobody, so it is not sent after an outage.
                outbox.cancel(connection, reports.c.cohort_id == cohort.id)
                issued.add(
                    connection, cohort.id, cohort.revision, summary, destinations, to_explain or {}
                )
                by, detail = Actor(THE_NODE, summary.issued_at), f"version {summary.version}"
                audit.record(connection, by.did(Action.SUMMARISED, cohort=cohort.id, detail=detail))
        return bool(current)

    def current(self) -> list[Summary]:
        """The latest version of every cohort that has one."""
        with self._index.reading() as connection:
            ids = connection.scalars(sa.select(cohorts.c.id).order_by(cohorts.c.id)).all()
            return [summary for each in ids if (summary := _latest(connection, each))]

    def retry(self) -> int:
        """Make failed and held cohorts due again, and count them."""
        stuck = cohorts.c.state.in_([CohortState.FAILED, CohortState.HELD])
        with self._index.writing() as connection:
            return connection.execute(
                sa.update(cohorts).where(stuck).values(state=CohortState.WAITING, reason=None)
            ).rowcount


def _latest(connection: sa.Connection, cohort_id: int) -> Summary | None:
    query = sa.select(reports.c.document).where(
        reports.c.cohort_id == cohort_id, reports.c.withdrawn_at.is_(None)
    )
    document = connection.scalar(query.order_by(reports.c.version.desc()).limit(1))
    return Summary.model_validate_json(document) if document else None
