"""Monthly totals for the Quality page, so that showing it opens no embryo's documents."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.tables import embryos
from embryonode.store.tables.learning import tallies, totals


class Key(NamedTuple):
    month: str
    """Such as 2026-03."""
    topic: str
    code: str
    outcome: str


class Stamp(NamedTuple):
    """How an embryo stood just before it was counted."""

    embryo_id: int
    revision: int
    state: str


_IS_STALE = tallies.c.revision.is_distinct_from(embryos.c.revision) | (
    tallies.c.state != embryos.c.state
)


class Tallies:
    def __init__(self, index: Index) -> None:
        self._index = index

    def stale(self, limit: int) -> list[Stamp]:
        """Newest first."""
        query = sa.select(*embryos.c["id", "revision", "state"]).outerjoin(tallies).where(_IS_STALE)
        with self._index.reading() as connection:
            rows = connection.execute(query.order_by(embryos.c.id.desc()).limit(limit))
            return [Stamp(*row) for row in rows]

    def count_stale(self) -> int:
        query = sa.select(sa.func.count()).select_from(embryos.outerjoin(tallies)).where(_IS_STALE)
        with self._index.reading() as connection:
            return connection.execute(query).scalar_one()

    def put(self, counted: Sequence[tuple[Stamp, Sequence[Key]]]) -> None:
        """In place of whatever these embryos added before."""
        changes = Counter(key for _, keys in counted for key in keys)
        rows = [stamp._asdict() | {"document": json.dumps(keys)} for stamp, keys in counted]
        theirs = tallies.c.embryo_id.in_([stamp.embryo_id for stamp, _ in counted])
        with self._index.writing() as connection:
            old = connection.scalars(sa.delete(tallies).where(theirs).returning(tallies.c.document))
            changes.subtract(Key(*key) for document in old.all() for key in json.loads(document))
            connection.execute(sa.insert(tallies), rows)
            for key, change in changes.items():
                row = key._asdict()
                added = sa.update(totals).filter_by(**row).values(count=totals.c.count + change)
                if change and not connection.execute(added).rowcount:
                    connection.execute(sa.insert(totals).values(count=change, **row))

    def between(self, first_month: str, last_month: str) -> Counter[Key]:
        query = sa.select(totals).where(totals.c.month.between(first_month, last_month))
        with self._index.reading() as connection:
            return +Counter({Key(*key): count for *key, count in connection.execute(query)})
