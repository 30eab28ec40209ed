"""Removes images whose work is done and whose time is up, and files that a crash has left."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from embryonode.domain.results import Report
from embryonode.store.folder import Store
from embryonode.store.keeping import leftovers
from embryonode.store.keeping.expiry import IS_EXPIRED
from embryonode.store.keeping.leftovers import Kind
from embryonode.store.people import audit
from embryonode.store.people.audit import Action, Actor
from embryonode.store.received.outlines import forget_memo
from embryonode.store.reviewed import corrections
from embryonode.store.tables import (
    CohortState,
    DeliveryState,
    EmbryoState,
    ObjectState,
    SupplementState,
    cohorts,
    deliveries,
    embryos,
    members,
    objects,
    reports,
    supplements,
)
from embryonode.store.tables.accounts import audit as trail
from embryonode.store.tables.keeping import expired

_FINISHED = (
    EmbryoState.REPORTED,
    EmbryoState.NO_EMBRYO,
    EmbryoState.DISCARDED,
    EmbryoState.RETRACTED,
)
_IS_ITS = reports.c.embryo_id == embryos.c.id
_UNFINISHED_REPORTS = sa.union(
    sa.select(deliveries.c.report_id).where(
        deliveries.c.state.not_in([DeliveryState.DELIVERED, DeliveryState.CANCELLED])
        | deliveries.c.due_at.is_not(None)
    ),
    sa.select(supplements.c.report_id).where(supplements.c.state != SupplementState.DONE),
)
_IS_UNFINISHED = reports.c.id.in_(_UNFINISHED_REPORTS)
# A summary's pictures are drawn from its embryos' images.
_AWAITS_A_SUMMARY = sa.exists().where(
    members.c.embryo_id == embryos.c.id,
    members.c.cohort_id == cohorts.c.id,
    cohorts.c.state.not_in([CohortState.SUMMARISED, CohortState.UNRANKED])
    | cohorts.c.id.in_(sa.select(reports.c.cohort_id).where(_IS_UNFINISHED)),
)
_IS_DONE = sa.and_(
    embryos.c.state.in_(_FINISHED),
    embryos.c.due_at.is_(None),
    ~sa.exists().where(_IS_ITS, _IS_UNFINISHED),
    ~_AWAITS_A_SUMMARY,
)
_signature = reports.alias()
_IS_UNSIGNED = sa.exists().where(
    _IS_ITS,
    reports.c.withdrawn_at.is_(None),
    embryos.c.state == EmbryoState.REPORTED,
    ~sa.exists().where(
        _signature.c.embryo_id == reports.c.embryo_id,
        _signature.c.assessment == reports.c.assessment,
        _signature.c.signed_by.is_not(None),
    ),
)
_HAS_A_FILE = (objects.c.state != ObjectState.ENTRY) & ~IS_EXPIRED
# The rows of expired images stay for ever, so they must not be read again every hour. Only a
# correction or a conflicting copy gives an embryo files and leaves its last arrival as it was.
_IS_CONFLICTING = objects.c.state == ObjectState.CONFLICTING
_WAS_PRUNED = sa.and_(
    embryos.c.corrected == 0,
    sa.exists().where(
        trail.c.embryo == embryos.c.id,
        trail.c.action + "" == Action.EXPIRED,  # So that it goes by the embryo's index.
        trail.c.at > embryos.c.last_received_at,
    ),
    embryos.c.id.not_in(sa.select(objects.c.embryo_id).where(_IS_CONFLICTING, ~IS_EXPIRED)),
)
# Arrivals are committed a little out of order, and a pruned embryo is not looked at again.
_CAME_WITH_ITS_EMBRYO = ~_IS_CONFLICTING & sa.exists().where(
    embryos.c.id == objects.c.embryo_id, embryos.c.corrected == 0
)
_FILES = sa.select(objects.c.fingerprint, objects.c.size_bytes)


@dataclass(frozen=True)
class Policy:
    images_days: int | None = None
    quarantined_days: int | None = None
    keep_unsigned: bool = False


@dataclass
class Pruned:
    embryos: int = 0
    images: int = 0
    quarantined: int = 0
    orphans: int = 0
    size_bytes: int = 0
    unfinished: int = 0
    """Embryos that are old enough, but keep their images until their work is done."""


def prune(store: Store, policy: Policy, by: Actor, *, dry_run: bool = False) -> Pruned:
    """Call it with the turn held. Each embryo is looked at again as its images are given up."""
    pruned = Pruned()
    if not dry_run:
        leftovers.clear(store)
    if policy.images_days:
        _expire(store, policy, by.at - timedelta(days=policy.images_days), by, pruned, dry_run)
    if policy.quarantined_days:
        before = by.at - timedelta(days=policy.quarantined_days)
        _drop_quarantined(store, before, by, pruned, dry_run)
    return pruned


def drop_orphans(
    store: Store, policy: Policy, now: datetime, pruned: Pruned, *, dry_run: bool = False
) -> None:
    """It looks at every file, so it is for once in a while.

    They are kept as long as any image. Where an index was lost, they are all that is left.
    """
    if not policy.images_days:
        return
    for kind in (Kind.OBJECT, Kind.ATTACHMENT):
        sizes = dict(_old_orphans(store, kind, now - timedelta(days=policy.images_days)))
        pruned.orphans += len(sizes)
        pruned.size_bytes += sum(sizes.values())
        if sizes and not dry_run:
            with store.index.writing() as connection:
                leftovers.add(connection, kind, sizes)
            leftovers.clear(store)


def _expire(
    store: Store, policy: Policy, before: datetime, by: Actor, pruned: Pruned, dry_run: bool
) -> None:
    old = sa.select(embryos.c.id).where(
        embryos.c.last_received_at < before,
        ~_WAS_PRUNED,
        sa.exists().where(objects.c.embryo_id == embryos.c.id, _HAS_A_FILE),
    )
    done = old.where(_IS_DONE, ~_IS_UNSIGNED if policy.keep_unsigned else sa.true())
    with store.index.reading() as connection:
        numbers = connection.scalars(done.order_by(embryos.c.id)).all()
        pruned.unfinished = len(connection.scalars(old).all()) - len(numbers)
    for number in numbers:
        with store.index.reading() as connection:  # Most have only cited images left.
            rows = _uncited(connection, number, before)
        if rows and not dry_run:
            with store.index.writing() as connection:
                still = connection.scalar(done.where(embryos.c.id == number))
                if rows := _uncited(connection, number, before) if still else []:
                    marks = [{"fingerprint": row.fingerprint, "at": by.at} for row in rows]
                    connection.execute(sa.insert(expired), marks)
                    forget_memo(connection, number)
                    leftovers.add_objects(connection, store, (row.fingerprint for row in rows))
                    entry = by.did(Action.EXPIRED, embryo=number, detail=f"images {len(rows)}")
                    audit.record(connection, entry)
            leftovers.clear(store)
        pruned.embryos += bool(rows)
        pruned.images += len(rows)
        pruned.size_bytes += sum(row.size_bytes for row in rows)


def _uncited(connection: sa.Connection, embryo_id: int, before: datetime) -> list[sa.Row[Any]]:
    """A signature that was withdrawn counts too, also where its images are another embryo's now."""
    family = {n for each in corrections.around(connection, embryo_id) for n in each.embryo_ids}
    signed = sa.select(reports.c.document).where(
        reports.c.embryo_id.in_({embryo_id, *family}), reports.c.signed_by.is_not(None)
    )
    cited = {
        plane.path.stem
        for report in map(Report.model_validate_json, connection.scalars(signed))
        for stack in (*report.key_stacks.values(), report.newest_stack)
        for plane in stack.planes
    }
    is_old = (objects.c.received_at < before) | _CAME_WITH_ITS_EMBRYO
    its = _FILES.where(objects.c.embryo_id == embryo_id, is_old)
    return [row for row in connection.execute(its.where(_HAS_A_FILE)) if row[0] not in cited]


def _drop_quarantined(
    store: Store, before: datetime, by: Actor, pruned: Pruned, dry_run: bool
) -> None:
    old = (objects.c.state == ObjectState.QUARANTINED) & (objects.c.received_at < before)
    with (store.index.reading if dry_run else store.index.writing)() as connection:
        rows = connection.execute(_FILES.where(old)).all()
        if rows and not dry_run:
            connection.execute(sa.delete(objects).where(old))
            leftovers.add_objects(connection, store, (row.fingerprint for row in rows))
            audit.record(connection, by.did(Action.EXPIRED, detail=f"quarantined {len(rows)}"))
    if not dry_run:
        leftovers.clear(store)
    pruned.quarantined = len(rows)
    pruned.size_bytes += sum(row.size_bytes for row in rows)


def _old_orphans(store: Store, kind: Kind, before: datetime) -> Iterator[tuple[str, int]]:
    for path in leftovers.orphans(store, kind):
        with suppress(FileNotFoundError):
            if (status := path.stat()).st_mtime < before.timestamp():
                yield path.name, status.st_size
