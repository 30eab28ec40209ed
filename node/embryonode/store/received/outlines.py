"""Each embryo as it was last assembled, and its objects, read a few at a time."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import ValidationError

from embryonode.domain.corrections import Correction
from embryonode.domain.instance import StoredInstance
from embryonode.domain.outline import Outline
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.received import holdings
from embryonode.store.tables import embryos
from embryonode.store.tables.outlines import memos, outlines


@dataclass(frozen=True)
class Holding:
    """An embryo's objects up to the `last`, as corrected. Only a correction changes those."""

    index: Index
    files: Files
    embryo_id: int
    corrections: Sequence[Correction]
    last: int

    def after(self, number: int, most: int | None = None) -> list[StoredInstance]:
        """In order of arrival."""
        span = {"after": number, "through": self.last}
        with self.index.reading() as connection:
            return holdings.in_use(
                connection, self.files, self.embryo_id, self.corrections, most=most, **span
            )

    def numbered(self, numbers: Collection[int]) -> list[StoredInstance]:
        with self.index.reading() as connection:
            return holdings.numbered(connection, self.files, numbers, self.corrections)

    def has_images_after(self, number: int) -> bool:
        with self.index.reading() as connection:
            return holdings.has_images_after(connection, self.embryo_id, number)


def of(connection: sa.Connection, embryo_id: int) -> Outline | None:
    """Objects may have come since. One that cannot be read counts as none, and is made again."""
    query = sa.select(outlines.c.document).join(embryos)
    document = connection.scalar(
        query.where(embryos.c.id == embryo_id, embryos.c.corrected == outlines.c.corrected)
    )
    with suppress(ValidationError):
        return Outline.model_validate_json(document or "")
    return None


def memo_of(connection: sa.Connection, embryo_id: int) -> str | None:
    memo: str | None = connection.scalar(sa.select(memos.c.document).filter_by(embryo_id=embryo_id))
    return memo


def keep(
    connection: sa.Connection,
    embryo_id: int,
    corrected: int,
    outline: Outline | None,
    memo: str | None,
) -> None:
    """Nothing, if the embryo has been corrected or erased since these were made."""
    now = connection.scalar(sa.select(embryos.c.corrected).filter_by(id=embryo_id))
    if outline is None or now != corrected:
        return
    for table in (outlines, memos) if memo else (outlines,):
        connection.execute(sa.delete(table).filter_by(embryo_id=embryo_id))
    row = {"embryo_id": embryo_id, "corrected": corrected, "document": outline.model_dump_json()}
    connection.execute(sa.insert(outlines), row)
    if memo:
        connection.execute(sa.insert(memos), {"embryo_id": embryo_id, "document": memo})


def forget_memo(connection: sa.Connection, embryo_id: int) -> None:
    """It comes from the pixels, and goes when they do."""
    connection.execute(sa.delete(memos).filter_by(embryo_id=embryo_id))
