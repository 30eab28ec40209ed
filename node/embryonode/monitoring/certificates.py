"""The certificate files that a configuration names, and when each stops working."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cryptography import x509
from pydantic import BaseModel

from embryonode.config import Config
from embryonode.config.tables import tables_in
from embryonode.errors import EmbryonodeError


@dataclass(frozen=True)
class CertificateFile:
    key: str
    """Such as "web.tls_certificate"."""
    path: Path
    table: BaseModel

    @property
    def holds_authorities(self) -> bool:
        return self.key.endswith("tls_ca_file")

    def read(self) -> list[x509.Certificate]:
        try:
            return x509.load_pem_x509_certificates(self.path.read_bytes())
        except ValueError:
            raise EmbryonodeError(f"{self.path} holds no PEM certificate.") from None

    def expiry(self) -> datetime:
        """A chain needs all its certificates, while any one authority may be the one in use."""
        ends = [each.not_valid_after_utc for each in self.read()]
        return max(ends) if self.holds_authorities else min(ends)


def certificate_files(config: Config) -> Iterator[CertificateFile]:
    for prefix, table in tables_in(config):
        for key in ("tls_certificate", "tls_ca_file"):
            if path := getattr(table, key, None):
                yield CertificateFile(prefix + key, path, table)
