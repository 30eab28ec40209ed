"""Finds the one chart that a report may go in."""

from embryonode.delivery.fhir.patient_match import disagreement
from embryonode.delivery.fhir.server import FhirServer
from embryonode.delivery.outcomes import HeldError
from embryonode.delivery.release import patient_of
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.cohort import Document


def find_patient(server: FhirServer, settings: FhirSettings, report: Document) -> str:
    """A reference, such as "Patient/7"."""
    patient, system = patient_of(report, settings.system_for, "patient_id_system")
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
