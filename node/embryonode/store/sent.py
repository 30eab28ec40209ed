"""What a correction of some embryos would withdraw, and from where."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from embryonode.store.index import Index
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
    stands, first = reports.c.withdrawn_at.is_(None), reports.alias()
    naming = (first.c.document.contains(f'"uid":"{uid}"', autoescape=True) for uid in uids)
    named_by_then = sa.exists().where(
        first.c.cohort_id == reports.c.cohort_id,
        first.c.id <= reports.c.id,
        first.c.withdrawn_at.is_(None),
        sa.or_(sa.false(), *naming),
    )
    tried = (deliveries.c.report_id == reports.c.id) & deliveries.c.first_sent_at.is_not(None)
    query = (
        sa.select(*reports.c["embryo_id", "version", "signed_by"], deliveries.c.destination)
        .select_from(reports.outerjoin(deliveries, tried))
        .where(stands, reports.c.embryo_id.in_(embryo_ids) | named_by_then)
        .order_by(reports.c.id, deliveries.c.id)
    )
    with index.reading() as connection:
        return list(dict.fromkeys(Issued._make(row) for row in connection.execute(query)))
