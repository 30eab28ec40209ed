"""A report as a FHIR R4 transaction.

Every entry is a PUT to an id derived from what it describes, so posting twice adds nothing.
Conditional creates would do that too, but Medplum then limits a transaction to eight entries.
"""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from fhir.resources.R4B.bundle import Bundle

from embryonode.domain import wording
from embryonode.domain.results import PluginRun, Report
from embryonode.report import codes
from embryonode.report.fhir_addresses import (
    DICOM_UID_SYSTEM,
    VERSION_SYSTEM,
    Address,
    Addresses,
    Chart,
    Json,
    search_token,
)
from embryonode.report.fhir_observations import (
    TERMINOLOGY,
    concept,
    finding_elements,
    instant,
    own_concept,
    preamble,
    withdrawn_elements,
)
from embryonode.report.versions import author_of, authors, node_of, study_of

_AI_ASSERTED = {
    "system": f"{TERMINOLOGY}/v3-ObservationValue",
    "code": "AIAST",
    "display": "Artificial Intelligence asserted",
}
_TEST_DATA = {
    "system": f"{TERMINOLOGY}/v3-ActReason",
    "code": "HTEST",
    "display": "test health data",
}
_EMBRYO = concept("http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl", "C28147", "Embryo")
_LABORATORY = concept(f"{TERMINOLOGY}/observation-category", "laboratory", "Laboratory")


def bundle(report: Report, *, patient_system: str | None = None) -> Json:
    """The transaction for a server that has not been read. The server must find the patient."""
    earlier = report.predecessor.codes if report.predecessor else ()
    subject = _patient_by_identifier(report, patient_system)
    return _Transaction(report, subject, {}).bundle(earlier)


def bundle_against(report: Report, chart: Chart) -> Json:
    """The transaction that brings `chart` up to this report, and fails if it has since changed."""
    addresses = Addresses(report)
    earlier = [
        code
        for resource in chart.resources.values()
        if resource.get("status") == "preliminary" and (code := addresses.code_of(resource))
    ]
    return _Transaction(report, {"reference": chart.patient}, chart.resources).bundle(earlier)


def reservation(report: Report, patient: str) -> Json:
    """A DiagnosticReport without results, whose version the first transaction can then match."""
    address = Addresses(report).diagnostic_report
    return {
        "resourceType": address.type,
        "id": address.id,
        "meta": _labels(report),
        "identifier": [address.identifier],
        "status": "registered",
        "code": own_concept(codes.ASSESSMENT),
        "subject": {"reference": patient},
    }


def _patient_by_identifier(report: Report, system: str | None) -> Json | None:
    patient = report.specimen.patient
    if patient is None or not patient.id:
        return None
    if system:
        query = urlencode({"identifier": search_token(system, patient.id)})
        return {"reference": f"Patient?{query}"}
    # A search without a system would match any patient who has this number anywhere.
    assigner = {"assigner": {"display": patient.issuer}} if patient.issuer else {}
    return {"type": "Patient", "identifier": {"value": patient.id, **assigner}}


def _labels(report: Report) -> Json:
    return {"security": [_AI_ASSERTED, _TEST_DATA] if report.specimen.simulated else [_AI_ASSERTED]}


class _Transaction:
    def __init__(
        self, report: Report, subject: Json | None, charted: Mapping[Address, Json]
    ) -> None:
        self.report = report
        self.charted = charted
        self.addresses = Addresses(report)
        self.subject = {"subject": subject} if subject else {}
        self.has_study = bool(subject and report.newest_stack.central_plane.dicom)

    def bundle(self, earlier_codes: Iterable[str]) -> Json:
        report, addresses = self.report, self.addresses
        observations = {
            addresses.observation(finding.code): self._observation(
                finding_elements(report, finding), author_of(report, finding)
            )
            for finding in report.analysis.findings
        }
        withdrawn = {
            addresses.observation(code): self._observation(
                withdrawn_elements(report, code), node_of(report)
            )
            for code in earlier_codes
            if not report.analysis.finding(code)
        }
        # The report leads, so that even a server without rollback stops at its stale If-Match.
        results = {addresses.diagnostic_report: self._diagnostic_report(observations)}
        results |= observations | withdrawn
        devices = {addresses.device(run): self._device(run) for run in authors(report)}
        context = {addresses.specimen: self._specimen(), **devices}
        if self.has_study:
            context[addresses.study] = self._imaging_study()
        # The EHR or the PACS may own these, so they are only ever added.
        missing = {
            address: each for address, each in context.items() if address not in self.charted
        }
        written = {**results, **missing, addresses.provenance: self._provenance(results)}
        transaction = {
            "resourceType": "Bundle",
            "type": "transaction",
            "timestamp": instant(report.issued_at),
            "entry": [self._entry(*item) for item in written.items()],
        }
        Bundle.model_validate(transaction)
        return transaction

    def _entry(self, address: Address, elements: Json) -> Json:
        found = self.charted.get(address)
        resource_id = found["id"] if found else address.id
        request = {"method": "PUT", "url": f"{address.type}/{resource_id}"}
        if found:
            request["ifMatch"] = f'W/"{found["meta"]["versionId"]}"'
        resource = {"resourceType": address.type, "id": resource_id, **elements}
        if address.type != "Provenance":  # The one type that has no identifier.
            resource["identifier"] = [address.identifier, *elements.get("identifier", [])]
        return {"fullUrl": f"urn:uuid:{address.id}", "resource": resource, "request": request}

    def _reference(self, address: Address) -> Json:
        if found := self.charted.get(address):
            return {"reference": f"{address.type}/{found['id']}"}
        return {"reference": f"urn:uuid:{address.id}"}

    def _diagnostic_report(self, observations: Mapping[Address, Json]) -> Json:
        report = self.report
        conclusion = [
            *preamble(report),
            report.rationale.text,
            *wording.references(report.rationale),
            *wording.problems(report.analysis),
        ]
        elements: Json = {
            "meta": _labels(report),
            "identifier": [
                {"system": VERSION_SYSTEM, "value": str(report.version)},
                {"system": DICOM_UID_SYSTEM, "value": f"urn:oid:{report.uid}"},
            ],
            "status": "preliminary",
            "category": [concept(f"{TERMINOLOGY}/v2-0074", "LAB", "Laboratory")],
            "code": own_concept(codes.ASSESSMENT),
            **self.subject,
            "issued": instant(report.issued_at),
            "specimen": [self._reference(self.addresses.specimen)],
            "conclusion": "\n".join(filter(None, conclusion)),
        }
        if acquired_at := report.newest_stack.acquired_at:
            elements["effectiveDateTime"] = instant(acquired_at)
        if observations:
            elements["result"] = list(map(self._reference, observations))
        if self.has_study:
            elements["imagingStudy"] = [self._reference(self.addresses.study)]
        return elements

    def _observation(self, finding: Json, author: PluginRun) -> Json:
        specimen = self._reference(self.addresses.specimen)
        return {
            "meta": _labels(self.report),
            "category": [_LABORATORY],
            **self.subject,
            "focus": [specimen],
            "specimen": specimen,
            "issued": instant(self.report.issued_at),
            "device": self._reference(self.addresses.device(author)),
            **finding,
        }

    def _specimen(self) -> Json:
        specimen = self.report.specimen
        places = {"Cycle": specimen.cycle, "Dish": specimen.container, "Well": specimen.well}
        notes = [f"Embryo {specimen.identifier}"]
        notes += [f"{label} {value}" for label, value in places.items() if value]
        notes += [wording.SIMULATED] if specimen.simulated else []
        elements: Json = {
            "type": _EMBRYO,
            **self.subject,
            "note": [{"text": " ".join(map(wording.sentence, notes))}],
        }
        if name := wording.printable(specimen.identifier):
            elements["identifier"] = [{"value": name}]
        return elements | self._test_label()

    def _imaging_study(self) -> Json:
        elements: Json = {"status": "available", **self.subject, **self._test_label()}
        if accession := wording.printable(study_of(self.report).accession):
            kind = concept(f"{TERMINOLOGY}/v2-0203", "ACSN", "Accession ID")
            elements["identifier"] = [{"type": kind, "value": accession}]
        return elements

    def _test_label(self) -> Json:
        return {"meta": {"security": [_TEST_DATA]}} if self.report.specimen.simulated else {}

    @staticmethod
    def _device(run: PluginRun) -> Json:
        models = [
            {
                "type": {"text": wording.printable(f"Model {model.name}")},
                "component": {"type": {"text": "SHA-256"}, "value": model.sha256},
                "value": wording.printable(model.version) or "unknown",
            }
            for model in run.models
        ]
        software = wording.printable(run.version) or "unknown"
        return {
            "deviceName": [{"name": wording.printable(run.name), "type": "model-name"}],
            "version": [{"type": {"text": "Software"}, "value": software}, *models],
        }

    def _provenance(self, results: Iterable[Address]) -> Json:
        author = concept(f"{TERMINOLOGY}/provenance-participant-type", "author", "Author")
        elements: Json = {
            "meta": _labels(self.report),
            "target": list(map(self._reference, results)),
            "recorded": instant(self.report.issued_at),
            "reason": [{"coding": [_AI_ASSERTED]}],
            "agent": [
                {"type": author, "who": self._reference(self.addresses.device(run))}
                for run in authors(self.report)
            ],
        }
        if self.has_study:
            elements["entity"] = [{"role": "source", "what": self._reference(self.addresses.study)}]
        return elements
