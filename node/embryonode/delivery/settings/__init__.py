"""The `[[destinations]]` tables of the configuration."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from embryonode.delivery.settings.base import MayWaitForSigning, WritesFhir
from embryonode.delivery.settings.ehr import FhirSettings, Hl7Settings
from embryonode.delivery.settings.pacs import DicomSettings, DicomwebSettings


class FolderSettings(WritesFhir):
    kind: Literal["folder"] = Field(description="The SR as *.dcm and the bundle as *.fhir.json.")
    path: Path = Field(description="The folder. It is created if it is missing.")


class PluginDestinationSettings(MayWaitForSigning):
    kind: Literal["plugin"] = Field(description="What a folder would get, handed to a plugin.")
    plugin: str = Field(description="The enabled plugin that offers a destination of this name.")


DestinationSettings = Annotated[
    DicomSettings
    | DicomwebSettings
    | FhirSettings
    | Hl7Settings
    | FolderSettings
    | PluginDestinationSettings,
    Field(discriminator="kind"),
]

__all__ = [
    "DestinationSettings",
    "DicomSettings",
    "DicomwebSettings",
    "FhirSettings",
    "FolderSettings",
    "Hl7Settings",
    "PluginDestinationSettings",
    "WritesFhir",
]
