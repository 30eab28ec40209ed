"""The `[dicom]` table: where the node listens, and who may send."""

from ipaddress import IPv4Address
from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from embryonode.sdk import Frozen
from embryonode.transport.settings import AeTitle


class ListenerSettings(Frozen):
    ae_title: AeTitle = Field(default="EMBRYONODE", description="The node's own AE title.")
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="The address to listen on."
    )
    port: int = Field(default=11112, ge=0, le=65535, description="0 takes any free port.")
    allowed_senders: tuple[AeTitle, ...] = Field(
        default=(), description="Calling AE titles. Empty admits any, on loopback only."
    )
    quiet_seconds: float = Field(
        default=5, ge=0, le=86400, description="The silence after which an embryo is analysed."
    )
    max_associations: int = Field(default=32, ge=1, description="Senders at one time.")
    max_object_megabytes: int = Field(default=1024, ge=1, description="The largest object.")

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not (self.host.is_loopback or self.allowed_senders):
            raise ValueError(
                f"other machines can reach {self.host}, so list the AE titles that may send in "
                "`allowed_senders`"
            )
        return self

    def quiet_seconds_for(self, calling_ae: str) -> float:
        return self.quiet_seconds
