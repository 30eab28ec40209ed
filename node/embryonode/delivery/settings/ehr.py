"""Destinations that write in a patient's chart."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from embryonode.delivery.settings.base import MapsCodes, MayWaitForSigning, Releases
from embryonode.delivery.settings.codes import with_systems
from embryonode.domain.attachments import Attachment
from embryonode.report.codes import SiteCodes
from embryonode.transport.settings import HttpPeer, SocketPeer, is_private, matching

SCOPES = (
    "system/Patient.rs",
    *(f"system/{each}.crus" for each in ("DiagnosticReport", "Specimen", "ImagingStudy")),
    *(f"system/{each}.cru" for each in ("Observation", "DocumentReference")),
    *(f"system/{each}.cru" for each in ("Device", "Provenance")),
)
_SMART_KEYS = {"private_key", "private_key_file", "key_id", "token_url", "scopes"}
_PART = r"[^|^~\\&\x00-\x1f]"
Designator = Annotated[
    str,
    matching(
        rf"{_PART}{{1,199}}|{_PART}*\^{_PART}+\^{_PART}+",
        "write NAME or NAME^UNIVERSAL-ID^TYPE, such as CLINIC^2.25.1^ISO, without | ~ \\ and &",
    ),
]


class FhirSettings(HttpPeer, MayWaitForSigning):
    kind: Literal["fhir"] = Field(description="Resources on a FHIR R4 server.")
    transactions: bool | None = Field(
        default=None,
        description="Whether to write by transactions. Unset, its CapabilityStatement decides.",
    )
    client_id: str | None = Field(
        default=None, min_length=1, description="The node's name in SMART Backend Services."
    )
    private_key: SecretStr | None = Field(
        default=None, description="Its PEM key, RSA or P-384, by its variable."
    )
    private_key_file: Path | None = Field(default=None, description="A file that holds it instead.")
    key_id: str | None = Field(
        default=None, min_length=1, description="The key's `kid`, if not its thumbprint."
    )
    token_url: HttpUrl | None = Field(
        default=None, description="The token endpoint. Needed if it is not on the server of `url`."
    )
    scopes: tuple[str, ...] = Field(
        default=SCOPES, min_length=1, description="The scopes that the node asks for."
    )

    @model_validator(mode="after")
    def _can_find_patients(self) -> Self:
        if not (self.patient_id_system or self.issuers):
            raise ValueError(
                "set `patient_id_system` or `issuers`: a patient ID means nothing without its "
                "FHIR identifier system"
            )
        return self

    @model_validator(mode="after")
    def _is_a_whole_smart_client(self) -> Self:
        if not self.client_id:
            if stray := _SMART_KEYS & self.model_fields_set:
                raise ValueError(f"`{min(stray)}` is for SMART, which needs `client_id`")
        elif bool(self.private_key) == bool(self.private_key_file):
            raise ValueError("SMART needs one of `private_key_file` and `private_key`")
        elif self.token or self.token_file or self.user:
            raise ValueError("use only one of SMART, a bearer token and basic authentication")
        elif not all(map(is_private, filter(None, (self.url, self.token_url)))):
            raise ValueError("with SMART, `url` and `token_url` must be https addresses")
        return self


class Hl7Settings(SocketPeer, Releases, MapsCodes):
    kind: Literal["hl7"] = Field(description="HL7 v2.5.1 ORU^R01 messages over MLLP.")
    assigning_authority: Designator | None = Field(
        default=None, description="PID-3.4 of patient IDs whose images name no issuer."
    )
    issuers: dict[str, Designator] = Field(
        default={}, description="PID-3.4 for each Issuer of Patient ID."
    )
    patient_id_type: Annotated[str, matching(r"\w{1,5}", "use a code such as MR or PI")] = Field(
        default="MR", description="PID-3.5."
    )
    sending_application: Designator = Field(default="EMBRYONODE", description="MSH-3.")
    sending_facility: Designator | None = Field(default=None, description="MSH-4.")
    receiving_application: Designator | None = Field(default=None, description="MSH-5.")
    receiving_facility: Designator | None = Field(default=None, description="MSH-6.")
    processing_id: Literal["P", "T", "D"] = Field(
        default="P", description="MSH-11: P for production, T for training, D for debugging."
    )
    acknowledgement: Literal["original", "commit", "application"] = Field(
        default="original",
        description='"original" mode, or enhanced mode up to the "commit" or the "application" '
        "acknowledgement.",
    )
    pdf: bool = Field(default=False, description="Send each report's PDF too.")
    code_system: str | None = Field(
        default=None, description="The coding system of `codes`, such as L."
    )

    @property
    def keeps_the_last(self) -> bool:
        return True

    def takes(self, attachment: Attachment) -> bool:
        return self.pdf and not attachment.is_picture

    def authority_for(self, issuer: str) -> str | None:
        """An unlisted issuer has none: its IDs may be other people's under the default one."""
        return self.issuers.get(issuer) if issuer else self.assigning_authority

    @property
    def site_codes(self) -> SiteCodes:
        return with_systems(self.codes, self.code_system)

    @model_validator(mode="after")
    def _can_name_patients_and_codes(self) -> Self:
        if not (self.assigning_authority or self.issuers):
            raise ValueError(
                "set `assigning_authority` or `issuers`: a patient ID means nothing without the "
                "authority that gave it"
            )
        with_systems(self.codes, self.code_system)
        return self
