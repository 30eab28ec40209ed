"""The record of corrections. None is ever deleted: one that is undone says so."""

import sqlalchemy as sa

from embryonode.domain.corrections import Correction
from embryonode.store.tables.reviews import corrections

_OF = sa.select(corrections.c.document).where(
    (corrections.c.embryo_id == sa.bindparam("embryo"))
    | (corrections.c.other_id == sa.bindparam("embryo"))
)


def around(connection: sa.Connection, embryo_id: int) -> list[Correction]:
    """Those of an embryo and of all that it was ever split from or merged with, oldest first."""
    found: dict[int, Correction] = {}
    met = [embryo_id]
    for embryo in met:  # It grows.
        for document in connection.scalars(_OF, {"embryo": embryo}).all():
            correction = Correction.model_validate_json(document)
            found[correction.id] = correction
            met += [each for each in correction.embryo_ids if each not in met]
    return [found[number] for number in sorted(found)]


def get(connection: sa.Connection, correction_id: int) -> Correction | None:
    query = sa.select(corrections.c.document).where(corrections.c.id == correction_id)
    document = connection.scalar(query)
    return Correction.model_validate_json(document) if document else None


def add(connection: sa.Connection, correction: Correction) -> Correction:
    """It is given its number here."""
    row = {"embryo_id": correction.embryo_id, "other_id": correction.other_id, "document": ""}
    number = connection.scalar(sa.insert(corrections).values(row).returning(corrections.c.id))
    return save(connection, correction.model_copy(update={"id": number}))


def save(connection: sa.Connection, correction: Correction) -> Correction:
    this_one = sa.update(corrections).where(corrections.c.id == correction.id)
    connection.execute(this_one.values(document=correction.model_dump_json()))
    return correction
