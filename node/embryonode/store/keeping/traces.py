"""What the index holds of one patient, and what of it other patients' embryos rest on."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from embryonode.domain.embryo import Patient
from embryonode.domain.instance import Instance
from embryonode.errors import EmbryonodeError
from embryonode.store.files import Files
from embryonode.store.keeping.mentions import may_name, owners_in
from embryonode.store.received import holdings
from embryonode.store.reviewed import corrections
from embryonode.store.tables import (
    DeliveryState,
    EmbryoState,
    cohorts,
    deliveries,
    embryos,
    members,
    objects,
    reports,
    reviews,
)
from embryonode.store.tables.learning import learnt
from embryonode.store.tables.reviews import withdrawals

Key = tuple[str, str]
_SEARCHED = (
    objects.c.header,
    reports.c.document,
    reviews.corrections.c.document,
    withdrawals.c.document,
)


@dataclass
class Traces:
    key: Key
    """Issuer and ID."""
    owners: set[tuple[Patient, str]] = field(default_factory=set)
    """Each way that the patient was written, with the cycle."""
    lookalikes: set[Key] = field(default_factory=set)
    """The same ID under another issuer, or in another letter case. They are left alone."""
    embryos: set[int] = field(default_factory=set)
    """Those that are the patient's now, whatever their images say."""
    shells: set[int] = field(default_factory=set)
    """Of those, the ones whose corrections give images to another patient's embryo."""
    others: set[int] = field(default_factory=set)
    """Embryos that stay, but were once the patient's or are related to one that was."""
    other_patients: set[Patient] = field(default_factory=set)
    cohorts: set[int] = field(default_factory=set)
    objects: dict[int, str] = field(default_factory=dict)
    """Fingerprints, by number."""
    misfiled: dict[int, str] = field(default_factory=dict)
    """Images of `others` that were sent under the patient's name."""
    reports: set[int] = field(default_factory=set)
    """With summaries, and those that were issued for `others` in the patient's name."""
    withdrawals: set[str] = field(default_factory=set)
    reached: set[str] = field(default_factory=set)
    """Destinations that may have a report."""
    undelivered: int = 0
    candidates: set[int] = field(default_factory=set)
    """Models that learnt from the patient's reviews."""


def find(connection: sa.Connection, files: Files, patient_id: str, issuer: str | None) -> Traces:
    """Raises `EmbryonodeError` if a person must first settle whose something is."""
    hits = [
        (column.table, row, set(owners_in(row._mapping[column])))
        for column in _SEARCHED
        for row in connection.execute(sa.select(column.table).where(may_name(column, patient_id)))
    ]
    named = {owner for _, _, owners in hits for owner in owners}
    alike = {each.key for each, _ in named if each.id.casefold() == patient_id.casefold()}
    issuers = sorted(each for each, same in alike if same == patient_id)
    if issuer is None and len(issuers) > 1:
        choices = " or ".join(f"--issuer '{each}'" for each in issuers)
        raise EmbryonodeError(f"Several issuers have a patient with that ID. Add {choices}.")
    key = (next(iter(issuers), "") if issuer is None else issuer), patient_id
    traces = Traces(key, {each for each in named if each[0].key == key}, alike - {key})
    hits = [each for each in hits if each[2] & traces.owners]
    touched = {row.embryo_id for table, row, _ in hits if table is not withdrawals} - {None}
    _sort_embryos(connection, files, touched, traces)
    for table, row, _ in hits:
        if table is objects:
            stays = row.embryo_id in traces.others and row.state in holdings.IN_USE
            (traces.misfiled if stays else traces.objects)[row.id] = row.fingerprint
        elif table is reports:
            traces.reports.add(row.id)
            traces.cohorts |= {row.cohort_id} - {None}
        elif table is withdrawals:
            traces.withdrawals.add(row.uid)
    _add_dependants(connection, traces)
    return traces


def _sort_embryos(
    connection: sa.Connection, files: Files, touched: set[int], traces: Traces
) -> None:
    for number in sorted(touched):
        if number in traces.embryos | traces.others:
            continue
        made = corrections.around(connection, number)
        family = {number, *(each for correction in made for each in correction.embryo_ids)}
        owners = {each: _owners(connection, files, each, traces) for each in family}
        theirs = {each for each in family if owners[each] == {traces.key}}
        if any(owners[each] is not None for each in family - theirs):
            traces.shells |= theirs
            traces.others |= family - theirs
        else:
            theirs = family
        traces.embryos |= theirs


def _owners(
    connection: sa.Connection, files: Files, number: int, traces: Traces
) -> set[Key] | None:
    """None if it has no objects."""
    made = corrections.around(connection, number)
    instances = [each.instance for each in holdings.in_use(connection, files, number, made)]
    if holdings.dispute(connection, number, made):
        instances += [each.instance for each in holdings.disputed(connection, files, number)]
    if not instances:
        headers = connection.scalars(sa.select(objects.c.header).filter_by(embryo_id=number))
        instances = list(map(Instance.model_validate_json, headers))
    patients = {each.patient for each in instances if each.patient}
    traces.other_patients |= {each for each in patients if each.key != traces.key}
    keys = {each.key for each in patients}
    state = connection.scalar(sa.select(embryos.c.state).filter_by(id=number))
    if traces.key in keys and len(keys) > 1 and state != EmbryoState.DISCARDED:
        raise EmbryonodeError(
            f"Embryo {number} has images of this patient and of another. Reassign or split it in "
            f"the console, or run `embryonode discard --embryo {number}`. Then erase again."
        )
    return keys if instances else None


def _add_dependants(connection: sa.Connection, traces: Traces) -> None:
    its = sa.select(objects.c.id, objects.c.fingerprint)
    rows = connection.execute(its.where(objects.c.embryo_id.in_(traces.embryos)))
    traces.objects |= {row.id: row.fingerprint for row in rows}
    # A cohort without a summary names no patient, and goes if nobody else is left in it.
    strangers = sa.exists().where(
        members.c.cohort_id == cohorts.c.id, members.c.embryo_id.not_in(traces.embryos)
    )
    summarised = sa.exists().where(reports.c.cohort_id == cohorts.c.id)
    if traces.owners:
        traces.cohorts |= {
            *connection.scalars(sa.select(cohorts.c.id).where(~strangers, ~summarised))
        }
    theirs = reports.c.embryo_id.in_(traces.embryos) | reports.c.cohort_id.in_(traces.cohorts)
    traces.reports |= {*connection.scalars(sa.select(reports.c.id).where(theirs))}
    these = reports.c.id.in_(traces.reports)
    for row in connection.execute(sa.select(deliveries).join(reports).where(these)).all():
        if row.withdrawal_uid and row.state == DeliveryState.PENDING:
            raise EmbryonodeError(
                f"A wrong report is still to be withdrawn from {row.destination}, and would stay "
                "there. Let the node deliver the withdrawal, and then erase again."
            )
        traces.undelivered += row.state not in (DeliveryState.DELIVERED, DeliveryState.CANCELLED)
        traces.reached |= {row.destination} if row.first_sent_at else set()
    taught = sa.select(learnt.c.candidate_id).where(learnt.c.report_uid == reports.c.uid, these)
    traces.candidates = set(connection.scalars(taught))
