"""Opens the destination that a `[[destinations]]` table describes."""

from collections.abc import Sequence
from typing import Protocol

from embryonode.delivery.dicom import DicomDestination
from embryonode.delivery.fhir import FhirDestination
from embryonode.delivery.folder import FolderDestination
from embryonode.delivery.settings import (
    DestinationSettings,
    DicomSettings,
    FhirSettings,
    FolderSettings,
)
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document


class Destination(Protocol):
    def deliver(self, report: Document) -> None:
        """Make one attempt, which is safe to repeat. Raises a `DeliveryError` where it fails."""

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        """Like `deliver`, for the pictures and pages of a version that it has confirmed."""


def open_destination(settings: DestinationSettings, *, calling_ae: str) -> Destination:
    """Nothing is connected until a delivery, and nothing is kept open after one."""
    match settings:
        case DicomSettings():
            return DicomDestination(settings, calling_ae)
        case FhirSettings():
            return FhirDestination(settings)
        case FolderSettings():
            return FolderDestination(settings)
