"""Each person's unsigned entries. Nobody else's draft, and no image, ever changes them."""

from collections.abc import Collection

import sqlalchemy as sa

from embryonode.domain.review import Changes, Draft
from embryonode.store.tables.reviews import drafts


def get(connection: sa.Connection, embryo_id: int, account: str) -> Draft | None:
    document = connection.scalar(sa.select(drafts.c.document).where(_is(embryo_id, account)))
    return Draft.model_validate_json(document) if document else None


def put(connection: sa.Connection, embryo_id: int, account: str, draft: Draft) -> None:
    connection.execute(sa.delete(drafts).where(_is(embryo_id, account)))
    row = {"embryo_id": embryo_id, "account": account, "document": draft.model_dump_json()}
    connection.execute(sa.insert(drafts).values(row))


def clear(connection: sa.Connection, embryo_id: int, account: str) -> None:
    """What was entered blind stays, since the machine's grades cannot be unseen."""
    draft = get(connection, embryo_id, account)
    if draft and draft.has_graded:
        put(connection, embryo_id, account, draft.model_copy(update={"changes": Changes()}))
    else:
        connection.execute(sa.delete(drafts).where(_is(embryo_id, account)))


def drop_values(connection: sa.Connection, embryo_id: int, codes: Collection[str]) -> None:
    """From everybody's draft."""
    for row in connection.execute(sa.select(drafts).where(drafts.c.embryo_id == embryo_id)).all():
        draft = Draft.model_validate_json(row.document)
        left = draft.model_copy(update={"changes": draft.changes.without(codes)})
        put(connection, embryo_id, row.account, left)


def _is(embryo_id: int, account: str) -> sa.ColumnElement[bool]:
    return (drafts.c.embryo_id == embryo_id) & (drafts.c.account == account)
