"""The `[dicom]` table: where the node listens, and who may send."""

import os
from ipaddress import IPv4Address, IPv6Address, ip_network
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from embryonode.sdk import Frozen
from embryonode.transport.settings import AeTitle, Certificates


def _network(written: object) -> object:
    try:
        return ip_network(str(written).strip())
    except ValueError:
        raise ValueError(
            f"'{written}' is neither an IP address such as 10.0.4.17 nor a network such as "
            "10.0.4.0/24. A host name will not do"
        ) from None


class Sender(Frozen):
    ae_title: AeTitle = Field(description="Its calling AE title.")
    addresses: tuple[Annotated[IPvAnyNetwork, BeforeValidator(_network)], ...] = Field(
        default=(), description="The addresses or networks that it calls from. Empty admits any."
    )
    quiet_seconds: float | None = Field(
        default=None, ge=0, le=86400, description="Its own, in place of `dicom.quiet_seconds`."
    )

    @model_validator(mode="before")
    @classmethod
    def _may_be_its_title(cls, written: Any) -> Any:
        return {"ae_title": written} if isinstance(written, str) else written


class ListenerSettings(Certificates):
    ae_title: AeTitle = Field(default="EMBRYONODE", description="The node's own AE title.")
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="The address to listen on."
    )
    port: int = Field(default=11112, ge=0, le=65535, description="0 takes any free port.")
    allowed_senders: tuple[Sender, ...] = Field(
        default=(),
        description="Calling AE titles, or tables of `ae_title`, `addresses` and `quiet_seconds`. "
        "Empty admits any, on loopback only.",
    )
    tls_certificate: Path | None = Field(
        default=None, description="The node's PEM certificate chain. With it, all must use TLS."
    )
    tls_ca_file: Path | None = Field(
        default=None, description="PEM authorities. With it, a sender must show a certificate."
    )
    quiet_seconds: float = Field(
        default=5, ge=0, le=86400, description="The silence after which an embryo is analysed."
    )
    max_associations: int = Field(default=32, ge=1, le=256, description="Senders at one time.")
    max_object_megabytes: int = Field(default=1024, ge=1, description="The largest object.")
    idle_seconds: float = Field(
        default=60, gt=0, le=86400, description="The silence after which a sender is dropped."
    )
    drain_seconds: float = Field(
        default=20, ge=0, le=3600, description="How long a stop waits for objects under way."
    )
    processes: int | None = Field(
        default=None,
        ge=0,
        le=32,
        description="Processes that receive. 0 is the node's own. Unset: 1, or 2 with four cores.",
    )

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not (self.host.is_loopback or self.allowed_senders):
            raise ValueError(
                f"other machines can reach {self.host}, so list the AE titles that may send in "
                "`allowed_senders`"
            )
        return self

    @model_validator(mode="after")
    def _has_a_certificate_for_tls(self) -> Self:
        if self.tls_ca_file and not self.tls_certificate:
            raise ValueError("`tls_ca_file` needs the node's own `tls_certificate` and `tls_key`")
        return self

    @model_validator(mode="after")
    def _names_each_sender_once(self) -> Self:
        for each in self.allowed_senders:
            if self.sender(each.ae_title) is not each:
                raise ValueError(
                    f"`allowed_senders` names {each.ae_title} twice. Give one entry all its "
                    "`addresses`"
                )
        return self

    @property
    def process_count(self) -> int:
        """Processes cannot share a commit, so a second costs more than it gives on two cores."""
        by_cores = 2 if (os.cpu_count() or 1) >= 4 else 1
        return by_cores if self.processes is None else self.processes

    def sender(self, calling_ae: str) -> Sender | None:
        title = calling_ae.strip()
        return next((each for each in self.allowed_senders if each.ae_title.strip() == title), None)

    def admits(self, calling_ae: str, address: IPv4Address | IPv6Address) -> bool:
        if sender := self.sender(calling_ae):
            return not sender.addresses or any(address in each for each in sender.addresses)
        return not self.allowed_senders

    def quiet_seconds_for(self, calling_ae: str) -> float:
        own = sender.quiet_seconds if (sender := self.sender(calling_ae)) else None
        return self.quiet_seconds if own is None else own
