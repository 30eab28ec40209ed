"""Records a signed version, and stops what it has made out of date."""

from collections.abc import Sequence

import sqlalchemy as sa

from embryonode.domain.cohort import Cohort, Member
from embryonode.domain.history import is_same_time
from embryonode.domain.results import Report
from embryonode.store.assessed import members
from embryonode.store.assessed import reports as issued
from embryonode.store.assessed.dossiers import Dossier
from embryonode.store.assessed.embryos import DUE_AGAIN
from embryonode.store.outbox import deliveries
from embryonode.store.reviewed import drafts
from embryonode.store.tables import EmbryoState, embryos, reports


def add(
    connection: sa.Connection,
    dossier: Dossier,
    report: Report,
    destinations: Sequence[str],
    cohort: Cohort | None,
    member: Member,
) -> None:
    assert report.review
    assert dossier.analysed
    now, newest = report.issued_at, dossier.analysed
    issued.add(connection, dossier.id, dossier.revision, report, destinations, {})
    its = reports.c.embryo_id == dossier.id
    deliveries.cancel(connection, its & deliveries.OUTDATED_BY_A_SIGNATURE)
    members.record(connection, dossier.id, cohort, member, now)
    if dossier.cohort_id:
        deliveries.cancel(connection, reports.c.cohort_id == dossier.cohort_id)
        members.changed(connection, dossier.cohort_id, now)
    drafts.clear(connection, dossier.id, report.review.reviewer.account)
    # The new revision voids an assessment that began before the signature.
    change = sa.update(embryos).where(embryos.c.id == dossier.id)
    connection.execute(change.values(revision=embryos.c.revision + 1))
    if dossier.state in (EmbryoState.WAITING, EmbryoState.LIVE):
        return
    if not is_same_time(newest.basis.newest_stack, report.newest_stack):
        connection.execute(change.values(due_at=now, **DUE_AGAIN))
    elif not dossier.unanalysed:
        connection.execute(change.values(state=EmbryoState.REPORTED, reason=None))
