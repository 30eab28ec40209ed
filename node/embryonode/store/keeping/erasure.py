"""Removes a patient from the index in one transaction, and then from the disk."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from embryonode.domain.attachments import Attachment
from embryonode.store import tables
from embryonode.store.assessed import members
from embryonode.store.folder import Store
from embryonode.store.keeping import leftovers, schema
from embryonode.store.keeping.anonymity import ERASED, Anonymity
from embryonode.store.keeping.hiding import hide
from embryonode.store.keeping.leftovers import Kind
from embryonode.store.keeping.mentions import file_is_of
from embryonode.store.keeping.traces import Traces, find
from embryonode.store.people import audit
from embryonode.store.people.audit import Action, Actor
from embryonode.store.tables import (
    EmbryoState,
    ObjectState,
    analyses,
    attachments,
    deliveries,
    embryos,
    objects,
    reports,
    supplements,
)
from embryonode.store.tables import watch as watch_tables
from embryonode.store.tables.keeping import expired
from embryonode.store.tables.learning import learnt, tallies, totals
from embryonode.store.tables.outlines import memos, outlines
from embryonode.store.tables.peers import filings
from embryonode.store.tables.reviews import drafts, earlier_analyses, withdrawals
from embryonode.store.tables.worklist import worklist

_NO_IMAGES = {"state": EmbryoState.MERGED, "identifier": ERASED, "reason": None, "due_at": None}


@dataclass(frozen=True)
class Erasure:
    traces: Traces
    quarantined: list[str]
    """Fingerprints."""
    strays: list[Path]
    """Files that a crash left, or that are arriving, with no row in the index."""

    def __bool__(self) -> bool:
        return bool(self.traces.owners or self.quarantined or self.strays)


def plan(store: Store, patient_id: str, issuer: str | None) -> Erasure:
    """Changes nothing. `issuer` may be None if only one has a patient with this ID."""
    kept_aside = sa.select(objects.c.fingerprint).filter_by(state=ObjectState.QUARANTINED)
    with store.index.reading() as connection:
        traces = find(connection, store.files, patient_id, issuer)
        unread = connection.scalars(kept_aside).all()
    issuer = traces.key[0] if traces.owners else issuer
    loose = (*leftovers.orphans(store, Kind.OBJECT), *store.files.incoming.rglob("*"))
    return Erasure(
        traces,
        [each for each in unread if file_is_of(store.files.path(each), patient_id, issuer)],
        [each for each in loose if each.is_file() and file_is_of(each, patient_id, issuer)],
    )


def erase(store: Store, planned: Erasure, by: Actor) -> Erasure:
    """Call it with the turn held. What has come since the plan was made goes too.

    Cut short before its commit, it is to be repeated. After that, `leftovers.clear` finishes it.
    """
    issuer, patient_id = planned.traces.key
    _rewrite(store, Anonymity(planned.traces), set(planned.traces.misfiled.values()))
    undrawn = [each.name for each in leftovers.orphans(store, Kind.ATTACHMENT)]
    with store.index.writing() as connection:
        traces = find(connection, store.files, patient_id, issuer)
        anonymity = Anonymity(traces)
        _rewrite(
            store, anonymity, {*traces.misfiled.values()} - {*planned.traces.misfiled.values()}
        )
        fingerprints = [*traces.objects.values(), *planned.quarantined]
        for start in range(0, len(fingerprints), leftovers.BATCH):
            some = fingerprints[start : start + leftovers.BATCH]
            schema.delete(connection, objects, objects.c.fingerprint.in_(some))
            schema.delete(connection, expired, expired.c.fingerprint.in_(some))
        leftovers.add_objects(connection, store, fingerprints)
        arriving = [each for each in planned.strays if each.is_relative_to(store.files.incoming)]
        leftovers.add(
            connection, Kind.OBJECT, (e.name for e in planned.strays if e not in arriving)
        )
        leftovers.add(connection, Kind.ATTACHMENT, undrawn)
        leftovers.add(connection, Kind.ERASURE, [""])
        hide(connection, traces, anonymity)
        _delete_reports(connection, store, traces)
        _delete_embryos(connection, traces, by)
        for each in arriving:
            each.unlink(missing_ok=True)
        counts = f"objects {len(fingerprints)}, reports {len(traces.reports)}"
        for number in sorted(traces.embryos):
            audit.record(connection, by.did(Action.ERASED, embryo=number))
        audit.record(connection, by.did(Action.ERASED, detail=f"a patient: {counts}"))
    leftovers.clear(store)
    return Erasure(traces, planned.quarantined, planned.strays)


def _rewrite(store: Store, anonymity: Anonymity, fingerprints: set[str]) -> None:
    for each in fingerprints:
        with suppress(FileNotFoundError):  # Retention has removed it.
            anonymity.file(store.files.path(each), store.files.incoming)


def _delete_reports(connection: sa.Connection, store: Store, traces: Traces) -> None:
    """Another patient's embryo keeps the rows, since its versions are numbered on from them."""
    these = reports.c.id.in_(traces.reports)
    drawn = sa.select(attachments.c.document).select_from(
        attachments.join(supplements).join(reports)
    )
    drawn = drawn.where(these)
    pictures = map(Attachment.model_validate_json, connection.scalars(drawn).all())
    names = [store.files.attachment_path(each).name for each in pictures]
    leftovers.add(connection, Kind.ATTACHMENT, names)
    uids = sa.select(reports.c.uid).where(these)
    schema.delete(connection, learnt, learnt.c.report_uid.in_(uids))
    schema.delete(connection, filings, filings.c.uid.in_(uids))
    schema.delete(connection, withdrawals, withdrawals.c.uid.in_(traces.withdrawals))
    for table in (deliveries, supplements, tables.shadows):
        schema.delete(connection, table, table.c.report_id.in_(traces.reports))
    schema.delete(connection, reports, reports.c.embryo_id.in_(traces.embryos))


def _delete_embryos(connection: sa.Connection, traces: Traces, by: Actor) -> None:
    for number in traces.embryos:
        members.remove(connection, number, by.at)
    schema.delete(connection, tables.cohorts, tables.cohorts.c.id.in_(traces.cohorts))
    schema.delete(connection, embryos, embryos.c.id.in_(traces.embryos - traces.shells))
    for table in (analyses, earlier_analyses, drafts):
        schema.delete(connection, table, table.c.embryo_id.in_(traces.shells))
    connection.execute(sa.update(embryos).where(embryos.c.id.in_(traces.shells)).values(_NO_IMAGES))
    # These are derived, and are made again.
    for table in (worklist, outlines, memos):
        schema.delete(connection, table, table.c.embryo_id.in_(traces.shells | traces.others))
    for table in (tallies, totals, watch_tables.problems):
        schema.delete(connection, table, sa.true())
