"""Opens the destination that a `[[destinations]]` table describes."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Protocol

from embryonode.analysis.loading.settings import PluginSettings
from embryonode.delivery.dicom import DicomDestination
from embryonode.delivery.dicomweb import DicomwebDestination
from embryonode.delivery.fhir import FhirDestination
from embryonode.delivery.folder import FolderDestination
from embryonode.delivery.hl7 import Hl7Destination
from embryonode.delivery.plugin import PluginDestination
from embryonode.delivery.settings import (
    DestinationSettings,
    DicomSettings,
    DicomwebSettings,
    FhirSettings,
    FolderSettings,
    Hl7Settings,
    PluginDestinationSettings,
)
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document
from embryonode.domain.withdrawal import Withdrawal
from embryonode.store.database.index import Index


class Destination(Protocol):
    def deliver(self, report: Document) -> None:
        """Make one attempt, which is safe to repeat. Raises a `DeliveryError` where it fails."""

    def check(self) -> str:
        """Reach it, writing nothing, and say what was found. Raises as `deliver` does."""

    def attach(self, document: Document, rendered: Sequence[Rendered]) -> None:
        """Like `deliver`, for the pictures and pages of a version that it has confirmed."""

    def withdraw(self, withdrawal: Withdrawal) -> None:
        """Like `deliver`, to take back whichever of these versions it has."""


def open_destination(
    settings: DestinationSettings,
    *,
    calling_ae: str,
    plugins: Mapping[str, PluginSettings] | None = None,
    index: Index | None = None,
    zone: tzinfo | None = None,
) -> Destination:
    """Nothing is connected until a delivery. Only a plugin's process is kept after one."""
    match settings:
        case DicomSettings():
            return DicomDestination(settings, calling_ae, index)
        case DicomwebSettings():
            return DicomwebDestination(settings, index)
        case FhirSettings():
            return FhirDestination(settings)
        case Hl7Settings():
            return Hl7Destination(settings, zone)
        case FolderSettings():
            return FolderDestination(settings)
        case PluginDestinationSettings():
            return PluginDestination(settings, (plugins or {})[settings.plugin])
