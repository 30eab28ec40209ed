"""Destinations that write in a patient's chart."""

from typing import Literal, Self

from pydantic import Field, model_validator

from embryonode.delivery.settings.base import MayWaitForSigning
from embryonode.transport.settings import HttpPeer


class FhirSettings(HttpPeer, MayWaitForSigning):
    kind: Literal["fhir"] = Field(description="A transaction on a FHIR R4 server.")

    @model_validator(mode="after")
    def _can_find_patients(self) -> Self:
        if not (self.patient_id_system or self.issuers):
            raise ValueError(
                "set `patient_id_system` or `issuers`: a patient ID means nothing without its "
                "FHIR identifier system"
            )
        return self
