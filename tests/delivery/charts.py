"""Reports to send to an EHR, and what its chart then holds."""

from embryonode.delivery.fhir import FhirDestination
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.attachments import Rendered
from embryonode.report.attachments import attachments_of
from tests.report.samples import PATIENT_SYSTEM, analysis_of, found, report_of
from tests.report.signatures import ENTRIES, graded, signed

KINDS = ("DiagnosticReport", "Observation", "Specimen", "ImagingStudy", "Device", "Provenance")
ZOE = {"name": [{"family": "MULLER", "given": ["Zoe", "Anna"]}], "birthDate": "1988-04-12"}
RESULTS = ("DiagnosticReport", "Observation", "DocumentReference")
WITHDRAWN = {"entered-in-error"}
MACHINE = graded()
SIGNED = signed(MACHINE, ENTRIES)


def current_values(ehr):
    observations = ehr.search("Observation", status="preliminary")
    values = {
        each["code"]["coding"][0]["code"]: each.get("valueCodeableConcept", {}).get("text")
        for each in observations
    }
    assert len(values) == len(observations)
    return values


def staged(stage, *others, after=None):
    return report_of(analysis_of([found("stage", stage), *others]), after=after)


def send(destination, *documents):
    for document in documents:
        destination.deliver(document)
        pages = [Rendered(attachment=each, content=b"page") for each in attachments_of(document)]
        destination.attach(document, pages)


def chart(ehr):
    return {kind: ehr.search(kind) for kind in (*KINDS, "DocumentReference")}


def statuses(ehr, *kinds, **query):
    return {each.get("status") for kind in kinds for each in ehr.search(kind, **query)}


def results(ehr):
    return {
        each["code"]["coding"][0]["code"]: (
            each["status"],
            each.get("valueCodeableConcept", {}).get("text"),
        )
        for each in ehr.search("Observation")
    }


def settings_for(gateway, **keys):
    known = {"name": "ehr", "kind": "fhir", "release": "all", "issuers": {"CLINIC": PATIENT_SYSTEM}}
    return FhirSettings(**known | {"url": gateway.url} | keys)


def at(gateway, **keys):
    return FhirDestination(settings_for(gateway, **keys))
