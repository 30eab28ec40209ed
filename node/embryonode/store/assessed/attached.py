"""Finds what has been drawn or explained for an embryo's reports."""

import sqlalchemy as sa

from embryonode.domain.attachments import Attachment
from embryonode.store.assessed.supplements import PICTURES, Supplement
from embryonode.store.folder import Store
from embryonode.store.tables import attachments, reports, supplements


def explanations(store: Store, report_uid: str) -> list[Supplement]:
    """Those that are made, waiting or have failed, in the order of asking."""
    query = (
        sa.select(supplements.c.id)
        .join(reports)
        .where(reports.c.uid == report_uid, supplements.c.code != PICTURES)
        .order_by(supplements.c.id)
    )
    with store.index.reading() as connection:
        ids = connection.scalars(query).all()
    return list(filter(None, map(store.supplements.get, ids)))


def pdfs(store: Store, embryo_id: int) -> dict[int, Attachment]:
    """By version."""
    query = (
        sa.select(reports.c.version, attachments.c.document)
        .select_from(attachments.join(supplements).join(reports))
        .where(reports.c.embryo_id == embryo_id, supplements.c.code == PICTURES)
    )
    with store.index.reading() as connection:
        rows = connection.execute(query).all()
    found = ((row.version, Attachment.model_validate_json(row.document)) for row in rows)
    return {version: each for version, each in found if not each.is_picture}
