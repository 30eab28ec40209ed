"""What a correction of some embryos would withdraw, and from where."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.reviewed.withdrawals import first_summaries_naming
from embryonode.store.tables import deliveries, reports


class Issued(NamedTuple):
    embryo_id: int | None
    """None for a cohort's summary."""
    version: int
    signed_by: str | None
    destination: str | None
    """One that may have it. None where it has gone nowhere."""


def standing(index: Index, embryo_ids: Collection[int], uids: Collection[str]) -> list[Issued]:
    """Their reports, and each summary from the first that named one of these Specimen UIDs."""
    stands = reports.c.withdrawn_at.is_(None)
    tried = (deliveries.c.report_id == reports.c.id) & deliveries.c.first_sent_at.is_not(None)
    query = (
        sa.select(*reports.c["embryo_id", "version", "signed_by"], deliveries.c.destination)
        .select_from(reports.outerjoin(deliveries, tried))
        .order_by(reports.c.id, deliveries.c.id)
    )
    with index.reading() as connection:
        summaries = (
            (reports.c.cohort_id == cohort_id) & (reports.c.id >= first)
            for cohort_id, first in first_summaries_naming(connection, uids)
        )
        query = query.where(stands, sa.or_(reports.c.embryo_id.in_(embryo_ids), *summaries))
        return list(dict.fromkeys(map(Issued._make, connection.execute(query))))
