"""The keys that say where a peer is, and how the node proves itself there."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, HttpUrl, SecretStr, field_validator, model_validator

from embryonode.sdk import Frozen

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def matching(pattern: str, rule: str) -> AfterValidator:
    """Like pydantic's `pattern`, but its error states the rule in words."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


def is_private(url: HttpUrl) -> bool:
    """Whether nobody on the network can read what is sent there."""
    return url.scheme == "https" or url.host in LOOPBACK_NAMES


Name = Annotated[
    str, matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "use 1 to 64 letters, digits, _ . and -")
]
# PS3.5 table 6.2-1.
AeTitle = Annotated[
    str,
    matching(r"[!-\[\]-~][ -\[\]-~]{0,15}", "an AE title is 1 to 16 ASCII characters, without \\"),
]


def check_key_pair(certificate: Path | None, key: Path | None) -> None:
    if bool(certificate) != bool(key):
        raise ValueError("set both `tls_certificate` and `tls_key`")


class Certificates(Frozen):
    tls_ca_file: Path | None = Field(
        default=None, description="PEM authorities that vouch for the peer, if not the system's."
    )
    tls_certificate: Path | None = Field(
        default=None, description="The node's own PEM certificate chain."
    )
    tls_key: Path | None = Field(default=None, description="Its PEM key, with no passphrase.")

    @property
    def names_certificates(self) -> bool:
        return bool(self.tls_ca_file or self.tls_certificate)

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        check_key_pair(self.tls_certificate, self.tls_key)
        return self


class SocketPeer(Certificates):
    host: str = Field(min_length=1, description="The peer's host name or address.")
    port: int = Field(ge=1, le=65535, description="Its port.")
    tls: bool = Field(default=False, description="Encrypt, and check the peer's certificate.")

    @model_validator(mode="after")
    def _uses_its_certificates(self) -> Self:
        if self.names_certificates and not self.tls:
            raise ValueError("the `tls_` keys need `tls = true`")
        return self


class DicomPeer(SocketPeer):
    ae_title: AeTitle = Field(description="The called AE title.")


class HttpPeer(Certificates):
    url: HttpUrl = Field(description="The server's base URL.")
    token: SecretStr | None = Field(default=None, description="A bearer token, by its variable.")
    token_file: Path | None = Field(default=None, description="A file that holds it instead.")
    user: str | None = Field(default=None, description="The user, for basic authentication.")
    password: SecretStr | None = Field(default=None, description="Its password, by its variable.")
    password_file: Path | None = Field(default=None, description="A file that holds it instead.")

    @property
    def base_url(self) -> str:
        return str(self.url).rstrip("/")

    @field_validator("url")
    @classmethod
    def _is_a_base(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password or url.query or url.fragment:
            raise ValueError("give the base URL alone, with no user, password, query or fragment")
        return url

    @model_validator(mode="after")
    def _keeps_its_secret(self) -> Self:
        secrets = sum(map(bool, (self.token, self.token_file, self.password, self.password_file)))
        if secrets > 1:
            raise ValueError("set only one of `token`, `token_file`, `password`, `password_file`")
        if bool(self.user) != bool(self.password or self.password_file):
            raise ValueError("basic authentication needs both `user` and a password")
        exposed = secrets and not is_private(self.url)
        if exposed or (self.names_certificates and self.url.scheme != "https"):
            raise ValueError("with a secret or a certificate, `url` must be an https address")
        return self
