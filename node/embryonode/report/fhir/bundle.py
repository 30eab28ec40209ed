"""An embryo's report or a cohort's summary as a FHIR R4 transaction."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from embryonode.domain import signature_wording, wording
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.results import Report
from embryonode.report.fhir.addresses import Addresses, Chart, Json, search_token, unfinished
from embryonode.report.fhir.cohort import cohort_bundle
from embryonode.report.fhir.documents import documents, linking
from embryonode.report.fhir.labels import SIGNED, TERMINOLOGY, WITHDRAWN, labels, review_of
from embryonode.report.fhir.observations import (
    concept,
    finding_elements,
    instant,
    withdrawn_elements,
)
from embryonode.report.fhir.transaction import Transaction, kind_of
from embryonode.report.statements import conclusion
from embryonode.report.versions import author_of, node_of, study_of


def bundle(report: Document, *, patient_system: str | None = None) -> Json:
    """The transaction for a server that has not been read. The server must find the patient."""
    review = review_of(report)
    earlier = report.predecessor.codes if report.predecessor else ()
    transaction = Transaction(report, patient_by_identifier(report, patient_system), {})
    return _bundle(report, transaction, dict.fromkeys(earlier, bool(review and review.amends)))


def bundle_against(report: Document, chart: Chart) -> Json:
    """The transaction that brings `chart` up to this report, and fails if it has since changed."""
    addresses = Addresses(report)
    # What a write that was cut short has taken out still belongs in this version's Provenance.
    begun = unfinished(chart.resources.get(addresses.diagnostic_report, {}), "result")
    earlier = {
        code: resource["status"] in (*SIGNED, WITHDRAWN)
        for resource in chart.resources.values()
        if (code := addresses.code_of(resource))
        and (resource.get("status") in ("preliminary", *SIGNED) or code in begun)
    }
    subject = {"reference": chart.patient}
    return _bundle(report, Transaction(report, subject, chart.resources, chart.fresh_ids), earlier)


def reservation(report: Document, patient: str) -> Json:
    """A DiagnosticReport without results, whose version the first transaction can then match."""
    address = Addresses(report).diagnostic_report
    return {
        "resourceType": address.type,
        "id": address.id,
        **labels(report),
        "identifier": [address.identifier],
        "status": "registered",
        "code": kind_of(report),
        "subject": {"reference": patient},
    }


def attachment_bundle(
    report: Document, rendered: Rendered, *, patient_system: str | None = None
) -> Json:
    """For a server that has not been read, but has been given the report's own `bundle`."""
    transaction = Transaction(report, patient_by_identifier(report, patient_system), {})
    address = transaction.addresses.diagnostic_report
    related = {"reference": f"{address.type}/{address.id}"}
    return transaction.of(documents(report, [rendered], transaction, related))


def attachments_against(report: Document, rendered: Sequence[Rendered], chart: Chart) -> Json:
    """Adds documents to the charted DiagnosticReport, and fails if that has since changed."""
    transaction = Transaction(report, {"reference": chart.patient}, chart.resources)
    address = transaction.addresses.diagnostic_report
    added = documents(report, rendered, transaction, transaction.reference(address))
    linked = linking(chart.resources[address], [each.attachment for each in rendered], transaction)
    return transaction.of({address: linked, **added})


def patient_by_identifier(report: Document, system: str | None) -> Json | None:
    patient = report.patient
    if patient is None or not patient.id:
        return None
    if system:
        query = urlencode({"identifier": search_token(system, patient.id)})
        return {"reference": f"Patient?{query}"}
    # A search without a system would match any patient who has this number anywhere.
    assigner = {"assigner": {"display": patient.issuer}} if patient.issuer else {}
    return {"type": "Patient", "identifier": {"value": patient.id, **assigner}}


def _bundle(report: Document, transaction: Transaction, earlier: Mapping[str, bool]) -> Json:
    """`earlier` has the codes that stand in the chart, and whether each is signed there."""
    if isinstance(report, Summary):
        return cohort_bundle(report, transaction, earlier)
    return _embryo_bundle(report, transaction, earlier)


def _embryo_bundle(report: Report, transaction: Transaction, earlier: Mapping[str, bool]) -> Json:
    addresses = transaction.addresses
    specimen = addresses.specimen(report.specimen.uid)
    observations = {}
    for finding in report.analysis.findings:
        said = signature_wording.machines_own(report.review, finding)
        observations[addresses.observation(finding.code)] = transaction.observation(
            finding_elements(report, finding), author_of(report, said) if said else None, specimen
        )
    withdrawn = {
        addresses.observation(code): transaction.observation(
            withdrawn_elements(report, code, was_signed=was_signed), node_of(report), specimen
        )
        for code, was_signed in earlier.items()
        if not report.analysis.finding(code)
    }
    elements = transaction.diagnostic_report(conclusion(report), [specimen], observations)
    if acquired_at := report.newest_stack.acquired_at:
        elements["effectiveDateTime"] = instant(acquired_at)
    context, study = {specimen: transaction.specimen(report.specimen)}, None
    if transaction.subject and report.newest_stack.central_plane.source:
        study = addresses.study(study_of(report).uid)
        context[study] = _imaging_study(report, transaction)
        elements["imagingStudy"] = [transaction.reference(study)]
    return transaction.bundle(elements, observations | withdrawn, context, study)


def _imaging_study(report: Report, transaction: Transaction) -> Json:
    elements: Json = {"status": "available", **transaction.subject, **transaction.test_label()}
    if accession := wording.printable(study_of(report).accession):
        kind = concept(f"{TERMINOLOGY}/v2-0203", "ACSN", "Accession ID")
        elements["identifier"] = [{"type": kind, "value": accession}]
    return elements
