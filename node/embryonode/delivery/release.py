"""What holds a report back from any EHR, before a connection is opened."""

from collections.abc import Callable

from embryonode.delivery.outcomes import HeldError
from embryonode.delivery.settings.base import Target
from embryonode.domain.cohort import Document, is_signed
from embryonode.domain.embryo import Patient


def check_released(settings: Target, document: Document) -> None:
    if not (settings.takes_unreviewed or is_signed(document)):
        raise HeldError(
            'Nobody has signed this report, and the destination has release = "signed".'
        )


def patient_of(
    document: Document, known_as: Callable[[str], str | None], default_key: str
) -> tuple[Patient, str]:
    """With what the EHR calls the issuer of their ID."""
    patient = document.patient
    if patient is None or not patient.id:
        raise HeldError("The images carry no patient ID, so no chart can be chosen.")
    if (issuer := known_as(patient.issuer)) is None:
        raise HeldError(
            f"The issuer {patient.issuer!r} of the patient ID is not in this destination's "
            "`issuers`. Add it, with the EHR's name for it."
            if patient.issuer
            else f"The images name no issuer of the patient ID. Set `{default_key}`."
        )
    return patient, issuer
