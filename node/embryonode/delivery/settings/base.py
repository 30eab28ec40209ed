"""What all destinations have in common."""

from typing import Annotated, Literal

from pydantic import Field

from embryonode.sdk import Frozen
from embryonode.transport.settings import Name, matching

IdentifierSystem = Annotated[
    str, matching(r"[A-Za-z][A-Za-z0-9+.-]*:\S+", "a system is a URI, such as urn:oid:2.25.1")
]


class Target(Frozen):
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


class WritesFhir(Target):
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


class MayWaitForSigning(WritesFhir):
    release: Literal["signed", "all"] = Field(
        description='"all" sends unreviewed results, which a patient portal may show; '
        '"signed" sends only signed ones.'
    )

    @property
    def takes_unreviewed(self) -> bool:
        return self.release == "all"
