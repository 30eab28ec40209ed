"""Finds what a FHIR server holds of withdrawn reports, and marks it `entered-in-error`.

The patient is not looked up, so a record that has since been merged or renamed holds nothing back.
Only ids that derive from the patient, and reports that bear a withdrawn version's UID, are touched.
"""

from collections.abc import Callable, Iterator

from embryonode.delivery.fhir import chart as fhir_chart
from embryonode.delivery.fhir.server import FhirServer
from embryonode.domain.cohort import Document
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.fhir import withdrawal as fhir_withdrawal
from embryonode.report.fhir.addresses import (
    VERSION_SYSTEM,
    Addresses,
    Json,
    identifier_values,
    unfinished,
)
from embryonode.report.fhir.labels import WITHDRAWN
from embryonode.report.versions import subject_of

_PER_TRANSACTION = 40  # Medplum takes 50 updates.
Write = Callable[[Json], None]


def withdraw(server: FhirServer, withdrawal: Withdrawal, write: Write) -> None:
    # The reports go first: once one is withdrawn, no delivery still on its way can change it.
    reports = list(_reports(server, withdrawal))
    _mark(write, withdrawal, reports)
    others = list(_results(server, withdrawal, reports))
    if fhir_withdrawal.takes_the_specimen(withdrawal):
        others += _specimen(server, withdrawal.documents[-1], reports)
    _mark(write, withdrawal, others)
    if reports or others:
        provenance = fhir_withdrawal.provenance(withdrawal, [*reports, *others])
        if server.read("Provenance", provenance["id"]) is None:
            write(fhir_withdrawal.transaction(withdrawal, [provenance]))


def _mark(write: Write, withdrawal: Withdrawal, resources: list[Json]) -> None:
    standing = (each for each in resources if each.get("status") != WITHDRAWN)
    marked = [fhir_withdrawal.nullified(withdrawal, each) for each in standing]
    for start in range(0, len(marked), _PER_TRANSACTION):
        part = marked[start : start + _PER_TRANSACTION]
        write(fhir_withdrawal.transaction(withdrawal, part))


def _assessments(withdrawal: Withdrawal) -> Iterator[list[Document]]:
    documents = withdrawal.documents
    for number in dict.fromkeys(each.assessment for each in documents):
        yield [each for each in documents if each.assessment == number]


def _reports(server: FhirServer, withdrawal: Withdrawal) -> Iterator[Json]:
    for versions in _assessments(withdrawal):
        for found in fhir_chart.search(server, Addresses(versions[0]).diagnostic_report):
            is_empty = found.get("status") == "registered" or _never_finished(found)
            if is_empty or any(fhir_chart.is_this_version(each, found) for each in versions):
                yield found


def _results(server: FhirServer, withdrawal: Withdrawal, reports: list[Json]) -> Iterator[Json]:
    for versions in _assessments(withdrawal):
        yield from fhir_chart.read_observations(server, versions, reports).values()
    uids = [each.uid for item in withdrawal.items for each in item.attachments]
    uids += [uid for each in reports for uid in fhir_chart.document_uids(each)]
    yield from fhir_chart.read_documents(server, withdrawal.documents[-1], uids).values()


def _specimen(server: FhirServer, last: Document, reports: list[Json]) -> list[Json]:
    """The node's own, unless a reissue has overtaken the withdrawal and rests on it."""
    address = Addresses(last).specimen(subject_of(last).uid)
    _, specimen = fhir_chart.first_not_withdrawn(server, address)
    if specimen is None or not any(_rests_on(e, specimen) or _never_finished(e) for e in reports):
        # An attempt that was cut short may have marked it, and the Provenance is still to list it.
        references = (each for report in reports for each in report.get("specimen", []))
        ids = dict.fromkeys(fhir_chart.ids_in(references, "Specimen"))
        named = (server.read("Specimen", each) for each in ids)
        return [each for each in named if each and each.get("status") == WITHDRAWN]
    # Not by number: this server may never have been sent the assessments in between.
    query = {"specimen": f"Specimen/{specimen['id']}", "_count": "100"}
    others = server.search("DiagnosticReport", query)
    ours = {each["id"] for each in reports}  # A search may lag their withdrawal.
    standing = (e for e in others if e.get("id") not in ours and e.get("status") != WITHDRAWN)
    is_used = any(_rests_on(each, specimen) for each in standing)
    return [] if is_used else [specimen]


def _never_finished(report: Json) -> bool:
    """Its first version was cut short, maybe after the Specimen and some results were written."""
    return bool(unfinished(report, "version")) and not identifier_values(report, VERSION_SYSTEM)


def _rests_on(report: Json, specimen: Json) -> bool:
    return specimen["id"] in fhir_chart.ids_in(report.get("specimen", []), "Specimen")
