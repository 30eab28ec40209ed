"""What the transactions for an embryo's report and for a cohort's summary have in common.

Every entry is a PUT to an id derived from what it describes, so posting twice adds nothing.
Conditional creates would do that too, but Medplum then limits a transaction to eight entries.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from fhir.resources.R4B.bundle import Bundle

from embryonode.domain import wording
from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import PluginRun
from embryonode.report import codes
from embryonode.report.attachments import attachments_of
from embryonode.report.fhir.addresses import (
    DICOM_UID_SYSTEM,
    VERSION_SYSTEM,
    Address,
    Addresses,
    Json,
)
from embryonode.report.fhir.labels import (
    TERMINOLOGY,
    TEST_DATA,
    labels,
    practitioner,
    review_of,
    status_of,
)
from embryonode.report.fhir.observations import annotated, concept, instant, own_concept
from embryonode.report.fhir.provenance import of_version
from embryonode.report.versions import authors

_SUPPORTING_INFO = "http://hl7.org/fhir/StructureDefinition/workflow-supportingInfo"
_EMBRYO = concept("http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl", "C28147", "Embryo")
_LABORATORY = concept(f"{TERMINOLOGY}/observation-category", "laboratory", "Laboratory")


def transaction_of(entries: Sequence[Json], at: datetime) -> Json:
    transaction = {
        "resourceType": "Bundle",
        "type": "transaction",
        "timestamp": instant(at),
        "entry": list(entries),
    }
    Bundle.model_validate(transaction)
    return transaction


def put(resource: Json, charted: Json | None) -> Json:
    """An entry that holds only if the server still has the version that was read."""
    request = {"method": "PUT", "url": f"{resource['resourceType']}/{resource['id']}"}
    if version := (charted or {}).get("meta", {}).get("versionId"):
        request["ifMatch"] = f'W/"{version}"'
    return {"resource": resource, "request": request}


def kind_of(document: Document) -> Json:
    return own_concept(codes.COHORT if isinstance(document, Summary) else codes.ASSESSMENT)


class Transaction:
    """`charted` is what the server holds already."""

    def __init__(
        self,
        document: Document,
        subject: Json | None,
        charted: Mapping[Address, Json],
        fresh_ids: Mapping[Address, str] | None = None,
    ) -> None:
        self._document = document
        self._charted = charted
        self._fresh_ids = fresh_ids or {}
        self.addresses = Addresses(document)
        self.subject = {"subject": subject} if subject else {}

    def bundle(
        self,
        report: Json,
        observations: Mapping[Address, Json],
        context: Mapping[Address, Json],
        source: Address | None = None,
    ) -> Json:
        # The report leads the results, so that a server without rollback stops at a stale If-Match.
        results = {self.addresses.diagnostic_report: report, **observations}
        devices = {self.addresses.device(run): _device(run) for run in authors(self._document)}
        # The EHR or the PACS may own these, so they are only ever added.
        missing = {
            address: each
            for address, each in {**context, **devices}.items()
            if address not in self._charted
        }
        provenance = self._provenance(results, source)
        superseded = {
            address: {**each, "status": "superseded"}
            for address, each in self._charted.items()
            if address.type == "DocumentReference" and each.get("status") == "current"
        }
        # The report stops naming these, so they go first: a second attempt could not find them.
        return self.of({**superseded, **results, **missing, self.addresses.provenance: provenance})

    def of(self, written: Mapping[Address, Json]) -> Json:
        entries = [self._entry(*item) for item in written.items()]
        return transaction_of(entries, self._document.issued_at)

    def reference(self, address: Address) -> Json:
        if found := self._charted.get(address):
            return {"reference": f"{address.type}/{found['id']}"}
        return {"reference": f"urn:uuid:{self._id(address)}"}

    def link(self, attachment: Attachment, *, present: bool) -> Json:
        """By identifier alone until it is present: HAPI refuses a reference to what it lacks."""
        address = self.addresses.document(attachment.uid)
        target = {"type": address.type, "identifier": address.identifier}
        target |= self.reference(address) if present else {}
        return {"url": _SUPPORTING_INFO, "valueReference": target | {"display": attachment.title}}

    def diagnostic_report(
        self, conclusion: Iterable[str], specimens: Iterable[Address], results: Iterable[Address]
    ) -> Json:
        document = self._document
        review = review_of(document)
        signer = [practitioner(review.reviewer)] if review else []
        lists = {"specimen": specimens, "result": results}
        return {
            **labels(document),
            "extension": [self.link(each, present=False) for each in attachments_of(document)],
            "identifier": [
                {"system": VERSION_SYSTEM, "value": str(document.version)},
                {"system": DICOM_UID_SYSTEM, "value": f"urn:oid:{document.uid}"},
            ],
            "status": status_of(document),
            "category": [concept(f"{TERMINOLOGY}/v2-0074", "LAB", "Laboratory")],
            "code": kind_of(document),
            **self.subject,
            "issued": instant(document.issued_at),
            **({"performer": signer, "resultsInterpreter": signer} if signer else {}),
            "conclusion": "\n".join(filter(None, conclusion)),
            **{key: each for key in lists if (each := [*map(self.reference, lists[key])])},
        }

    def observation(
        self, elements: Json, author: PluginRun | None, specimen: Address | None
    ) -> Json:
        embryo = specimen and self.reference(specimen)
        return {
            "category": [_LABORATORY],
            **self.subject,
            **({"focus": [embryo], "specimen": embryo} if embryo else {}),
            "issued": instant(self._document.issued_at),
            **({"device": self.reference(self.addresses.device(author))} if author else {}),
            **elements,
        }

    def specimen(self, specimen: Specimen) -> Json:
        places = {"Cycle": specimen.cycle, "Dish": specimen.container, "Well": specimen.well}
        notes = [f"Embryo {specimen.identifier}"]
        notes += [f"{label} {value}" for label, value in places.items() if value]
        notes += [wording.SIMULATED] if specimen.simulated else []
        elements: Json = {
            "type": _EMBRYO,
            **self.subject,
            **annotated(" ".join(map(wording.sentence, notes))),
        }
        if name := wording.printable(specimen.identifier):
            elements["identifier"] = [{"value": name}]
        return elements | self.test_label()

    def test_label(self) -> Json:
        return {"meta": {"security": [TEST_DATA]}} if self._document.simulated else {}

    def _id(self, address: Address) -> str:
        return self._fresh_ids.get(address, address.id)

    def _entry(self, address: Address, elements: Json) -> Json:
        found = self._charted.get(address)
        resource_id = found["id"] if found else self._id(address)
        resource = {"resourceType": address.type, "id": resource_id, **elements}
        if address.type != "Provenance":  # The one type that has no identifier.
            others = [each for each in elements.get("identifier", []) if each != address.identifier]
            resource["identifier"] = [address.identifier, *others]
        return {"fullUrl": f"urn:uuid:{self._id(address)}", **put(resource, found)}

    def _provenance(self, results: Iterable[Address], source: Address | None) -> Json:
        devices = map(self.addresses.device, authors(self._document))
        elements = of_version(
            self._document, map(self.reference, results), map(self.reference, devices)
        )
        if source:
            elements["entity"] = [{"role": "source", "what": self.reference(source)}]
        return elements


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
