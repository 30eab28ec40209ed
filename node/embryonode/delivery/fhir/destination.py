"""Keeps one current value for each finding in the right patient's chart.

A delivery reads the chart, decides whether it may write, and sends one transaction that holds
only if the DiagnosticReport is still as it was read, or single writes to the same effect.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from embryonode.delivery.fhir import capabilities
from embryonode.delivery.fhir import chart as fhir_chart
from embryonode.delivery.fhir import withdrawing as fhir_withdrawing
from embryonode.delivery.fhir.chart import check_subject, find_one, is_this_version
from embryonode.delivery.fhir.exchange import MAX_ANSWER_BYTES, exchange_with
from embryonode.delivery.fhir.patients import find_patient
from embryonode.delivery.fhir.server import FhirServer
from embryonode.delivery.fhir.single_writes import write_each, write_singly
from embryonode.delivery.fhir.smart import SmartClient
from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.delivery.release import check_released
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.fhir.addresses import (
    VERSION_SYSTEM,
    Addresses,
    Chart,
    Json,
    attached_uids,
    identifier_values,
    unfinished,
)
from embryonode.report.fhir.bundle import attachments_against, bundle_against, reservation
from embryonode.report.fhir.labels import SIGNED, WITHDRAWN, review_of
from embryonode.report.fhir.observations import was_removed
from embryonode.report.fhir.site_codes import with_site_codes

# What a machine's version may replace. Any other status is a person's decision.
_REPLACEABLE = {
    "DiagnosticReport": ("registered", "preliminary"),
    "Observation": ("preliminary", "cancelled"),
}


class FhirDestination:
    def __init__(self, settings: FhirSettings) -> None:
        self._settings = settings
        self._smart = SmartClient(settings) if settings.client_id else None
        self._transactions = settings.transactions

    def deliver(self, report: Document) -> None:
        addresses = Addresses(report)
        check_released(self._settings, report)
        with self._connect() as server:
            patient = find_patient(server, self._settings, report)
            context = fhir_chart.read_context(server, report, patient)
            current = find_one(server, addresses.diagnostic_report, patient)
            current = current or server.create_unless_present(
                with_site_codes(reservation(report, patient), self._settings.site_codes)
            )
            if _is_up_to_date(server, report, current):
                return
            if any(int(each) > report.version for each in unfinished(current, "version")):
                raise HeldError("A later version is partly written in the chart. Retry that one.")
            results = {addresses.diagnostic_report: current}
            results |= fhir_chart.read_observations(server, [report], [current])
            for resource in results.values():
                _check_replaceable(resource, report, patient)
            results |= fhir_chart.read_documents(server, report, fhir_chart.document_uids(current))
            chart = replace(context, resources={**context.resources, **results})
            self._write(server, bundle_against(report, chart), current)

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        # The next version must read each back to supersede it, as base64 in one answer.
        if any(len(each.content) > MAX_ANSWER_BYTES * 5 // 8 for each in rendered):
            raise RefusedError("A picture or PDF is over 10 MB, the limit for a FHIR destination.")
        check_released(self._settings, document)
        address = Addresses(document).diagnostic_report
        with self._connect() as server:
            patient = find_patient(server, self._settings, document)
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
                self._write(server, attachments_against(document, new, chart), current)

    def withdraw(self, withdrawal: Withdrawal) -> None:
        with self._connect() as server:

            def write(transaction: Json) -> None:
                if self._uses_transactions(server):
                    server.transact(transaction)
                else:
                    write_each(server, transaction)

            fhir_withdrawing.withdraw(server, withdrawal, write)

    def check(self) -> str:
        settings = self._settings
        with exchange_with(settings, settings.timeout_seconds) as exchange:
            token = self._smart and self._smart.token(exchange, renew=True)
            server = FhirServer(exchange, settings, self._smart)
            # Anyone may read a server's capabilities, so only a search tries the credentials.
            system = settings.patient_id_system or next(iter(settings.issuers.values()))
            server.find("Patient", system, "embryonode-check")
            found = capabilities.described(server.capabilities())
            how = "by transactions" if self._uses_transactions(server) else "one by one"
        granted = f" SMART granted: {token.scopes}." if token else ""
        return f"{found}, lets the node search for patients. Results are written {how}.{granted}"

    @contextmanager
    def _connect(self) -> Iterator[FhirServer]:
        with exchange_with(self._settings, self._settings.timeout_seconds) as exchange:
            yield FhirServer(exchange, self._settings, self._smart)

    def _uses_transactions(self, server: FhirServer) -> bool:
        """One that publishes no statement is taken to, since a refusal does no harm."""
        if self._transactions is None and (statement := server.capabilities()):
            self._transactions = capabilities.takes_transactions(statement)
        return self._transactions is not False

    def _write(self, server: FhirServer, transaction: Json, current: Json) -> None:
        transaction = with_site_codes(transaction, self._settings.site_codes)
        if self._uses_transactions(server):
            server.transact(transaction)
        else:
            write_singly(server, transaction, current)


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
