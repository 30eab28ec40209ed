"""Where a report's resources live on a FHIR server, and what the server holds there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import Patient
from embryonode.domain.identifiers import derived_uid, derived_uuid
from embryonode.domain.results import PluginRun
from embryonode.report.versions import device_uid, study_of

Json = dict[str, Any]

DICOM_UID_SYSTEM = "urn:dicom:uid"
RESULT_SYSTEM = f"urn:oid:{derived_uid('identifier system', 'result')}"
VERSION_SYSTEM = f"urn:oid:{derived_uid('identifier system', 'version')}"
UNFINISHED_SYSTEM = f"urn:oid:{derived_uid('identifier system', 'unfinished')}"


class Address(NamedTuple):
    """A resource's type, the id that the node would give it, and its identifier."""

    type: str
    id: str
    system: str
    value: str

    @property
    def identifier(self) -> Json:
        return {"system": self.system, "value": self.value}


class Addresses:
    """The same in every version of one assessment or summary, but for Provenance and documents.

    `context` has those that the EHR may have made itself, under ids of its own.
    """

    def __init__(self, report: Document) -> None:
        self._patient = report.patient or Patient(id="")
        if isinstance(report, Summary):
            self._assessment = f"{report.ranking.cohort.uid}/cohort/{report.assessment}"
            self.context = [self.specimen(each.specimen.uid) for each in report.ranking.reported]
        else:
            self._assessment = f"{report.specimen.uid}/{report.assessment}"
            self.context = [self.specimen(report.specimen.uid), self.study(study_of(report).uid)]
        self.diagnostic_report = self._own("DiagnosticReport", RESULT_SYSTEM, self._assessment)
        self.provenance = self._of_uid("Provenance", report.uid)

    def specimen(self, uid: str) -> Address:
        return self._of_uid("Specimen", uid)

    def study(self, uid: str) -> Address:
        return self._of_uid("ImagingStudy", uid)

    def document(self, uid: str) -> Address:
        """Each version has its own, so that an old page can never overwrite a newer."""
        return self._of_uid("DocumentReference", uid)

    def withdrawal(self, uid: str) -> Address:
        return self._of_uid("Provenance", uid)

    def observation(self, code: str) -> Address:
        return self._own("Observation", RESULT_SYSTEM, f"{self._assessment}/{code}")

    def code_of(self, observation: Json) -> str | None:
        """What `observation` was given for it, if it is of this assessment or summary."""
        for value in identifier_values(observation, RESULT_SYSTEM):
            assessment, _, code = value.rpartition("/")
            if assessment == self._assessment:
                return code
        return None

    @staticmethod
    def device(run: PluginRun) -> Address:
        uid = device_uid(run)
        return Address("Device", str(derived_uuid(uid)), DICOM_UID_SYSTEM, f"urn:oid:{uid}")

    def _of_uid(self, resource_type: str, uid: str) -> Address:
        return self._own(resource_type, DICOM_UID_SYSTEM, f"urn:oid:{uid}")

    def _own(self, resource_type: str, system: str, value: str) -> Address:
        # With the patient in the id, a sender that reuses a UID cannot overwrite another chart.
        uuid = derived_uuid(resource_type, value, self._patient.issuer, self._patient.id)
        return Address(resource_type, str(uuid), system, value)


@dataclass(frozen=True)
class Chart:
    """What a server held when it was read."""

    patient: str
    """A reference, such as "Patient/7"."""
    resources: Mapping[Address, Json]
    fresh_ids: Mapping[Address, str] = field(default_factory=dict)
    """For those whose usual id is taken by a withdrawn resource."""


def identifier_values(resource: Json, system: str) -> list[str]:
    return [
        identifier["value"]
        for identifier in resource.get("identifier", [])
        if identifier.get("system") == system and "value" in identifier
    ]


def unfinished(report: Json, kind: Literal["version", "result", "document"]) -> list[str]:
    """The version numbers, result codes or document UIDs of writes that were cut short."""
    marks = (each.partition("/") for each in identifier_values(report, UNFINISHED_SYSTEM))
    return [value for marked, _, value in marks if marked == kind]


def attached_uids(diagnostic_report: Json) -> list[str]:
    """Those of the attachments that have reached the chart."""
    links = (each.get("valueReference", {}) for each in diagnostic_report.get("extension", []))
    return [
        link["identifier"].get("value", "").removeprefix("urn:oid:")
        for link in links
        if "reference" in link and link.get("identifier", {}).get("system") == DICOM_UID_SYSTEM
    ]


def search_token(system: str, value: str) -> str:
    """Escaped, since a comma in a search value means "or" (FHIR R4 search, 3.1.1.4.19)."""
    escapes = str.maketrans({special: f"\\{special}" for special in "\\|,$"})
    return f"{system.translate(escapes)}|{value.translate(escapes)}"
