"""Keeps one current value for each finding in the right patient's chart.

A delivery reads the chart, decides whether it may write, and sends one transaction that holds
only if the DiagnosticReport is still as it was read.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime

from embryonode.delivery.fhir import chart as fhir_chart
from embryonode.delivery.fhir import withdrawing as fhir_withdrawing
from embryonode.delivery.fhir.chart import check_subject, find_one, is_this_version
from embryonode.delivery.fhir.patient_match import disagreement
from embryonode.delivery.fhir.server import MAX_ANSWER_BYTES, FhirServer, connect
from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, is_signed
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.fhir.addresses import (
    VERSION_SYSTEM,
    Addresses,
    Chart,
    Json,
    attached_uids,
    identifier_values,
)
from embryonode.report.fhir.bundle import attachments_against, bundle_against, reservation
from embryonode.report.fhir.labels import SIGNED, WITHDRAWN, review_of
from embryonode.report.fhir.observations import was_removed

# What a machine's version may replace. Any other status is a person's decision.
_REPLACEABLE = {
    "DiagnosticReport": ("registered", "preliminary"),
    "Observation": ("preliminary", "cancelled"),
}


class FhirDestination:
    def __init__(self, settings: FhirSettings) -> None:
        self._settings = settings

    def deliver(self, report: Document) -> None:
        addresses = Addresses(report)
        self._check_released(report)
        with self._connect() as server:
            patient = self._find_patient(server, report)
            context = fhir_chart.read_context(server, report, patient)
            current = find_one(server, addresses.diagnostic_report, patient)
            current = current or server.create_unless_present(reservation(report, patient))
            if _is_up_to_date(server, report, current):
                return
            results = {addresses.diagnostic_report: current}
            results |= fhir_chart.read_observations(server, [report], [current])
            for resource in results.values():
                _check_replaceable(resource, report, patient)
            results |= fhir_chart.read_documents(server, report, attached_uids(current))
            chart = replace(context, resources={**context.resources, **results})
            server.transact(bundle_against(report, chart))

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        # The next version must read each back to supersede it, as base64 in one answer.
        if any(len(each.content) > MAX_ANSWER_BYTES * 5 // 8 for each in rendered):
            raise RefusedError("A picture or PDF is over 10 MB, the limit for a FHIR destination.")
        self._check_released(document)
        address = Addresses(document).diagnostic_report
        with self._connect() as server:
            patient = self._find_patient(server, document)
            current = find_one(server, address, patient)
            if current is None or not _is_up_to_date(server, document, current):
                raise TransientError("The chart does not show the report that these pages follow.")
            if not is_this_version(document, current):
                return  # A later version is charted, and has pages of its own.
            present = fhir_chart.read_documents(server, document, attached_uids(current))
            address_of = Addresses(document).document
            if new := [each for each in rendered if address_of(each.attachment.uid) not in present]:
                _check_replaceable(current, document, patient)
                chart = Chart(patient, {address: current})
                server.transact(attachments_against(document, new, chart))

    def withdraw(self, withdrawal: Withdrawal) -> None:
        with self._connect() as server:
            fhir_withdrawing.withdraw(server, withdrawal)

    def _check_released(self, document: Document) -> None:
        if not (self._settings.takes_unreviewed or is_signed(document)):
            raise HeldError(
                'Nobody has signed this report, and the destination has release = "signed".'
            )

    def _connect(self) -> AbstractContextManager[FhirServer]:
        return connect(str(self._settings.url), self._settings.timeout_seconds)

    def _find_patient(self, server: FhirServer, report: Document) -> str:
        patient = report.patient
        if patient is None or not patient.id:
            raise HeldError("The images carry no patient ID, so no chart can be chosen.")
        system = self._settings.system_for(patient.issuer)
        if system is None:
            raise HeldError(
                f"The issuer {patient.issuer!r} of the patient ID is not in this destination's "
                "`issuers`. Add it with its FHIR identifier system."
                if patient.issuer
                else "The images name no issuer of the patient ID. Set `patient_id_system`."
            )
        matches = server.find("Patient", system, patient.id)
        if len(matches) != 1:
            raise HeldError(
                f"{len(matches) or 'No'} patients in the EHR have the images' patient ID in "
                f"{system}, and exactly one must. Mend the EHR or the images."
            )
        [found] = matches
        links = {link.get("type") for link in found.get("link", [])}
        if found.get("active") is False or "replaced-by" in links:
            raise HeldError("The patient's record in the EHR is inactive, or merged into another.")
        if fact := disagreement(patient, found):
            raise HeldError(
                f"The patient ID matches a chart, but the {fact} there differs from that in the "
                "images. Check whose embryo this is."
            )
        return f"Patient/{found['id']}"


def _is_up_to_date(server: FhirServer, report: Document, current: Json) -> bool:
    """Whether the chart has this version whole, or a later one."""
    if is_this_version(report, current):
        # The Provenance is written last, so a server without rollback may have stopped short.
        provenance = Addresses(report).provenance
        return server.read(provenance.type, provenance.id) is not None
    versions = identifier_values(current, VERSION_SYSTEM)
    charted = max((int(each) for each in versions if each.isdecimal()), default=0)
    if charted < report.version:
        return False
    issued = datetime.fromisoformat(current["issued"]) if "issued" in current else None
    if charted == report.version or (issued and issued < report.issued_at.replace(microsecond=0)):
        raise HeldError(
            f"The chart holds a version {charted} of this report that does not follow "
            f"from this version {report.version}. Another node, or an earlier store, wrote it."
        )
    return True


def _check_replaceable(resource: Json, report: Document, patient: str) -> None:
    check_subject(resource, patient)
    kind, status = resource["resourceType"], resource.get("status")
    found = f"{kind}/{resource['id']} is {status!r} in the chart."
    if review_of(report):
        is_ours = status == WITHDRAWN and was_removed(resource)
        if not (status in (*_REPLACEABLE[kind], *SIGNED) or is_ours):
            raise HeldError(f"{found} A signature never revives what a person has withdrawn.")
    elif status not in _REPLACEABLE[kind]:
        raise HeldError(
            f"{found} A machine result never replaces one that a person has signed or withdrawn."
        )
    if "versionId" not in resource.get("meta", {}):
        raise RefusedError(
            "The FHIR server keeps no versions, so results cannot be updated safely."
        )
