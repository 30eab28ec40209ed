"""The `[web]` table: where the console listens, and who may log in."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    Field,
    HttpUrl,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)

from embryonode.sdk import Frozen
from embryonode.transport.settings import LOOPBACK_NAMES, check_key_pair


class WebSettings(Frozen):
    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"), description="The address that the console listens on."
    )
    port: int = Field(default=8080, ge=0, le=65535, description="0 takes any free port.")
    url: HttpUrl | None = Field(
        default=None, description="The https address that other machines reach the console by."
    )
    tls_certificate: Path | None = Field(default=None, description="A PEM certificate chain.")
    tls_key: Path | None = Field(default=None, description="Its PEM key, with no passphrase.")
    trusted_proxies: tuple[IPvAnyNetwork, ...] = Field(
        default=(), description="The addresses of proxies that provide TLS instead."
    )
    idle_minutes: float = Field(
        default=15, ge=1, le=720, description="How long an unattended session lasts."
    )
    max_upload_megabytes: int = Field(default=512, ge=1, description="The largest upload.")
    oidc_issuer: HttpUrl | None = Field(default=None, description="An OpenID provider's issuer.")
    oidc_client_id: str = Field(default="embryonode", description="The console's name there.")
    oidc_secret: SecretStr | None = Field(
        default=None, description="The client secret. Set it by its variable, not in the file."
    )
    oidc_secret_file: Path | None = Field(default=None, description="A file that holds it instead.")
    oidc_scopes: str = Field(default="openid profile", description="The scopes to ask for.")
    oidc_roles_claim: str = Field(
        default="roles", description="The ID token's claim that lists a person's groups."
    )
    oidc_roles: dict[str, Literal["viewer", "embryologist", "administrator"]] = Field(
        default={}, description="The role that each of those groups gives."
    )

    @property
    def is_secure(self) -> bool:
        return bool(self.tls_certificate or self.trusted_proxies)

    @model_validator(mode="after")
    def _is_not_open_in_the_clear(self) -> Self:
        check_key_pair(self.tls_certificate, self.tls_key)
        if (self.url or not self.host.is_loopback) and not self.is_secure:
            raise ValueError(
                f"other machines can reach {self.url or self.host}, so set `tls_certificate` and "
                "`tls_key`, or name the proxy that provides TLS in `trusted_proxies`"
            )
        if self.is_secure and not (self.url and str(self.url) == _https_origin(self.url)):
            raise ValueError(
                "set `url` to the address that people open, with https and no path, such as "
                '"https://embryos.clinic.example"'
            )
        if any(network.prefixlen == 0 for network in self.trusted_proxies):
            raise ValueError("`trusted_proxies` must name the proxy, not every address")
        return self

    @model_validator(mode="after")
    def _has_a_whole_provider(self) -> Self:
        issuer = self.oidc_issuer
        if not issuer and any(key.startswith("oidc_") for key in self.model_fields_set):
            raise ValueError("the `oidc_` keys need `oidc_issuer`")
        if issuer and issuer.scheme != "https" and issuer.host not in LOOPBACK_NAMES:
            raise ValueError("`oidc_issuer` must be an https address")
        if issuer and not self.oidc_roles:
            raise ValueError('set `oidc_roles`, such as { ivf-lab = "embryologist" }')
        if issuer and bool(self.oidc_secret) == bool(self.oidc_secret_file):
            raise ValueError("set either EMBRYONODE_WEB__OIDC_SECRET or `oidc_secret_file`")
        if issuer and "openid" not in self.oidc_scopes.split():
            raise ValueError("`oidc_scopes` must include openid")
        return self


def _https_origin(url: HttpUrl) -> str:
    return str(HttpUrl(f"https://{url.host}:{url.port}"))
