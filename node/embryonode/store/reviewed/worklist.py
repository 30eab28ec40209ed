"""Cycles, and embryos that have none, in order of what needs a person."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

import sqlalchemy as sa

from embryonode.domain.wording import natural_order
from embryonode.sdk import Frozen
from embryonode.store.database.index import Index
from embryonode.store.outbox.deliveries import IS_OF_A_REPORT
from embryonode.store.tables import (
    CohortState,
    DeliveryState,
    cohorts,
    deliveries,
    embryos,
    members,
    reports,
)
from embryonode.store.tables.worklist import Standing, search_words, worklist

Need = Literal["all", "held", "failed", "unsigned", "uncertain", "signed"]

_VERSION = sa.func.coalesce(
    sa.select(sa.func.max(reports.c.version))
    .where(reports.c.embryo_id == embryos.c.id)
    .scalar_subquery(),
    0,
)
_STALE = (
    sa.select(embryos.c.id.label("embryo_id"), *embryos.c["revision", "state", "last_received_at"])
    .add_columns(_VERSION.label("version"))
    .select_from(embryos.outerjoin(worklist))
    .where(
        worklist.c.revision.is_distinct_from(embryos.c.revision)
        | (worklist.c.state != embryos.c.state)
        | (worklist.c.version != _VERSION)
    )
)
_IS_UNDELIVERED = worklist.c.embryo_id.in_(
    sa.select(reports.c.embryo_id)
    .join_from(deliveries, reports)
    .where(deliveries.c.state.in_([DeliveryState.HELD, DeliveryState.FAILED]), IS_OF_A_REPORT)
    .where(reports.c.signed_by.is_not(None) | deliveries.c.withdrawal_uid.is_not(None))
)
# An embryo with no cycle is a group of its own.
_GROUP = sa.func.coalesce(worklist.c.cohort_id, -worklist.c.embryo_id)


class Stamp(Frozen):
    """How an embryo stood just before its row was made."""

    embryo_id: int
    revision: int
    state: str
    version: int
    last_received_at: datetime


class Listed(Frozen):
    embryo_id: int
    cohort_id: int | None
    standing: Standing
    uncertain: bool
    """Whether it is unsigned, and has a finding but a size that is uncertain or withheld."""
    simulated: bool
    identifier: str
    patient_name: str
    patient_id: str


class Group(Frozen):
    """A cycle, or one embryo that has none."""

    cohort_id: int | None
    cycle: str | None
    problem: str | None
    """Why the cycle's summary is held or has failed."""
    last_received_at: datetime
    embryos: tuple[Listed, ...]
    found: tuple[int, ...]
    """Its embryos that the search names, where it does not name them all."""
    undelivered: tuple[int, ...]
    """Its embryos with a signature or a withdrawal that a destination has not taken."""


class Page(Frozen):
    counts: dict[Need, int]
    """Of the groups that the search finds."""
    groups: tuple[Group, ...]


class Worklist:
    def __init__(self, index: Index) -> None:
        self._index = index

    def stale(self) -> list[Stamp]:
        with self._index.reading() as connection:
            return [Stamp(**row) for row in connection.execute(_STALE).mappings()]

    def put(self, rows: Sequence[tuple[Stamp, Listed, str]]) -> None:
        """Each with the text that is to find it."""
        values = [
            stamp.model_dump() | listed.model_dump() | {"words": " ".join(search_words(text))}
            for stamp, listed, text in rows
        ]
        ids = [stamp.embryo_id for stamp, _, _ in rows]
        with self._index.writing() as connection:
            connection.execute(sa.delete(worklist).where(worklist.c.embryo_id.in_(ids)))
            connection.execute(sa.insert(worklist), values)

    def page(self, search: str, need: Need, start: int, size: int) -> Page:
        """Held first, then failed, then unsigned, and within each the newest images first."""
        words = (worklist.c.words.contains(word) for word in search_words(search))
        matches = sa.and_(sa.true(), *words) if search_words(search) else sa.literal(not search)
        groups = (
            sa.select(_GROUP.label("id"), sa.func.max(worklist.c.last_received_at).label("last"))
            .add_columns(*(_any(test).label(name) for name, test in _tests().items()))
            .select_from(worklist.outerjoin(cohorts, cohorts.c.id == worklist.c.cohort_id))
            .group_by(_GROUP)
            .having(_any(matches) == 1)
            .subquery()
        )
        urgency = sa.case(
            *((groups.c[name] == 1, n) for n, name in enumerate(("held", "failed", "unsigned"))),
            else_=3,
        )
        wanted = {name: groups.c[name] == 1 for name in _tests()} | {
            "all": sa.true(),
            "signed": (groups.c.signed == 1) & (urgency == 3),
        }
        counting = (sa.func.count().filter(wanted[name]).label(name) for name in get_args(Need))
        chosen = sa.select(groups.c.id, groups.c.last).where(wanted[need])
        chosen = chosen.order_by(urgency, groups.c.last.desc(), groups.c.id.desc())
        with self._index.reading() as connection:
            counts = connection.execute(sa.select(*counting).select_from(groups)).mappings().one()
            order = connection.execute(chosen.offset(start).limit(size)).all()
            return Page(counts=dict(counts), groups=_groups(connection, order, matches))

    def cohort(self, cohort_id: int) -> tuple[str, str | None, Sequence[int]] | None:
        """Its name, why it is stuck if it is, and its embryos."""
        its = sa.select(members.c.embryo_id).where(members.c.cohort_id == cohort_id)
        with self._index.reading() as connection:
            row = connection.execute(sa.select(cohorts).where(cohorts.c.id == cohort_id)).first()
            return row and (row.name, row.reason, sorted(connection.scalars(its)))

    def names_in(self, cohort_id: int) -> list[tuple[int, str]]:
        """The number and name of each of its embryos, in order of name."""
        query = sa.select(embryos.c.id, embryos.c.identifier).join(members)
        with self._index.reading() as connection:
            rows = connection.execute(query.where(members.c.cohort_id == cohort_id))
            named = [(row.id, row.identifier) for row in rows]
        return sorted(named, key=lambda each: (natural_order(each[1]), each[0]))


def _tests() -> dict[str, sa.ColumnElement[bool]]:
    standing = worklist.c.standing
    return {
        "held": (standing == Standing.HELD) | (cohorts.c.state == CohortState.HELD),
        "failed": sa.or_(
            standing == Standing.FAILED, cohorts.c.state == CohortState.FAILED, _IS_UNDELIVERED
        ),
        "unsigned": standing.in_([Standing.UNSIGNED, Standing.WAITING]),
        "uncertain": worklist.c.uncertain,
        "signed": standing == Standing.SIGNED,
    }


def _any(test: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.max(sa.case((test, 1), else_=0))


def _groups(
    connection: sa.Connection,
    order: Sequence[sa.Row[int, datetime]],
    matches: sa.ColumnElement[bool],
) -> tuple[Group, ...]:
    rows = connection.execute(
        sa.select(worklist, cohorts.c.name, cohorts.c.reason)
        .add_columns(_GROUP.label("group_id"), matches.label("matches"))
        .add_columns(_IS_UNDELIVERED.label("undelivered"))
        .select_from(worklist.outerjoin(cohorts, cohorts.c.id == worklist.c.cohort_id))
        .where(
            worklist.c.cohort_id.in_([group for group, _ in order])
            | worklist.c.embryo_id.in_([-group for group, _ in order])
        )
        .order_by(worklist.c.embryo_id)
    ).all()
    groups = []
    for group_id, last_received_at in order:
        its = [row for row in rows if row.group_id == group_id]
        found = tuple(row.embryo_id for row in its if row.matches)
        listed = ({name: getattr(row, name) for name in Listed.model_fields} for row in its)
        groups.append(
            Group(
                cohort_id=its[0].cohort_id,
                cycle=its[0].name,
                problem=its[0].reason,
                last_received_at=last_received_at,
                embryos=tuple(Listed(**each) for each in listed),
                found=found if len(found) < len(its) else (),
                undelivered=tuple(row.embryo_id for row in its if row.undelivered),
            )
        )
    return tuple(groups)
