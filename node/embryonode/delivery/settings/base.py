"""What all destinations have in common."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from embryonode.delivery.settings.codes import CodeMap, with_systems
from embryonode.domain.attachments import Attachment
from embryonode.report.codes import SiteCodes
from embryonode.sdk import Frozen
from embryonode.transport.settings import Name, matching

_URI = r"[A-Za-z][A-Za-z0-9+.-]*:\S+"
IdentifierSystem = Annotated[str, matching(_URI, "a system is a URI, such as urn:oid:2.25.1")]


class Target(Frozen):
    name: Name = Field(description="What `status` and the log call this destination.")
    timeout_seconds: float = Field(
        default=30, gt=0, le=3600, description="How long one attempt may take."
    )
    max_attempts: int = Field(
        default=20_000,
        ge=1,
        description="Attempts before a delivery is given up. The default lasts a week or more.",
    )

    @property
    def takes_unreviewed(self) -> bool:
        """Whether reports that nobody has signed go here. If not, queue none."""
        return True

    @property
    def keeps_the_last(self) -> bool:
        """Whether what arrives last stands. If so, send no version after a later one."""
        return False

    def takes(self, attachment: Attachment) -> bool:
        return True


class MapsCodes(Target):
    codes: CodeMap = Field(
        default={}, description="The site's own code for each of the node's that it maps."
    )


class WritesFhir(MapsCodes):
    patient_id_system: IdentifierSystem | None = Field(
        default=None,
        description="The FHIR identifier system of patient IDs whose images name no issuer.",
    )
    issuers: dict[str, IdentifierSystem] = Field(
        default={}, description="The FHIR identifier system for each Issuer of Patient ID."
    )
    code_system: IdentifierSystem | None = Field(
        default=None, description="The URI of the system of `codes`."
    )

    def system_for(self, issuer: str) -> str | None:
        """An unlisted issuer has no system: its IDs may be other people's in the default one."""
        return self.issuers.get(issuer) if issuer else self.patient_id_system

    @property
    def site_codes(self) -> SiteCodes:
        return with_systems(self.codes, self.code_system)

    @model_validator(mode="after")
    def _names_systems_by_uri(self) -> Self:
        for code, theirs in self.site_codes.items():
            if not re.fullmatch(_URI, theirs.system):
                raise ValueError(f"the system of '{code}' in `codes` must be a URI")
        return self


class Releases(Target):
    release: Literal["signed", "all"] = Field(
        description='"all" sends unreviewed results, which a patient portal may show; '
        '"signed" sends only signed ones.'
    )

    @property
    def takes_unreviewed(self) -> bool:
        return self.release == "all"


class MayWaitForSigning(Releases, WritesFhir):
    pass
