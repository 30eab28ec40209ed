"""The `[[destinations]]` tables of the configuration."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, field_validator, model_validator

from embryonode.sdk import Frozen


def _matching(pattern: str, rule: str) -> AfterValidator:
    """Like pydantic's `pattern`, but its error states the rule in words."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


Name = Annotated[
    str, _matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "use 1 to 64 letters, digits, _ . and -")
]
# PS3.5 table 6.2-1.
AeTitle = Annotated[
    str,
    _matching(r"[!-\[\]-~][ -\[\]-~]{0,15}", "an AE title is 1 to 16 ASCII characters, without \\"),
]
IdentifierSystem = Annotated[
    str, _matching(r"[A-Za-z][A-Za-z0-9+.-]*:\S+", "a system is a URI, such as urn:oid:2.25.1")
]


class _Destination(Frozen):
    name: Name = Field(description="What `status` and the log call this destination.")
    timeout_seconds: float = Field(
        default=30, gt=0, le=3600, description="How long one attempt may take."
    )
    max_attempts: int = Field(
        default=12, ge=1, le=1000, description="Attempts before a delivery is given up."
    )

    @property
    def takes_unreviewed(self) -> bool:
        """Whether reports that nobody has signed go here. If not, queue none."""
        return True


class DicomSettings(_Destination):
    kind: Literal["dicom"] = Field(description="The Structured Report, by C-STORE.")
    ae_title: AeTitle = Field(description="The called AE title.")
    host: str = Field(min_length=1, description="The host name or address of the PACS.")
    port: int = Field(ge=1, le=65535, description="Its DICOM port.")


class WritesFhir(_Destination):
    patient_id_system: IdentifierSystem | None = Field(
        default=None,
        description="The FHIR identifier system of patient IDs whose images name no issuer.",
    )
    issuers: dict[str, IdentifierSystem] = Field(
        default={}, description="The FHIR identifier system for each Issuer of Patient ID."
    )

    def system_for(self, issuer: str) -> str | None:
        """An unlisted issuer has no system: its IDs may be other people's in the default one."""
        return self.issuers.get(issuer) if issuer else self.patient_id_system


class _MayWaitForSigning(WritesFhir):
    release: Literal["signed", "all"] = Field(
        description='"all" sends unreviewed results, which a patient portal may show; '
        '"signed" sends only signed ones.'
    )

    @property
    def takes_unreviewed(self) -> bool:
        return self.release == "all"


class FhirSettings(_MayWaitForSigning):
    kind: Literal["fhir"] = Field(description="A transaction on a FHIR R4 server.")
    url: HttpUrl = Field(description="The server's base URL.")

    @field_validator("url")
    @classmethod
    def _is_a_base(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password or url.query or url.fragment:
            raise ValueError("give the base URL alone, with no user, password, query or fragment")
        return url

    @model_validator(mode="after")
    def _can_find_patients(self) -> Self:
        if not (self.patient_id_system or self.issuers):
            raise ValueError(
                "set `patient_id_system` or `issuers`: a patient ID means nothing without its "
                "FHIR identifier system"
            )
        return self


class FolderSettings(WritesFhir):
    kind: Literal["folder"] = Field(description="The SR as *.dcm and the bundle as *.fhir.json.")
    path: Path = Field(description="The folder. It is created if it is missing.")


class PluginDestinationSettings(_MayWaitForSigning):
    kind: Literal["plugin"] = Field(description="What a folder would get, handed to a plugin.")
    plugin: str = Field(description="The enabled plugin that offers a destination of this name.")


DestinationSettings = Annotated[
    DicomSettings | FhirSettings | FolderSettings | PluginDestinationSettings,
    Field(discriminator="kind"),
]
