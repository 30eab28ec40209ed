"""Certificates, keys and secrets. No secret is ever quoted."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from cryptography import x509

from embryonode.config import Config, WebSettings
from embryonode.config.tables import tables_in
from embryonode.doctor.checks import Check, UnwellError
from embryonode.monitoring.certificates import CertificateFile, certificate_files
from embryonode.secret import secret_of
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import client_context

NOTICE = timedelta(days=30)
_RENEW = "Have a new certificate issued, put it in place, and restart the node."


def checks(config: Config) -> Iterator[Check]:
    for file in certificate_files(config):
        remedy = "Name PEM files that belong together, and that the node's user can read."
        yield Check(file.key, partial(_certificate, file), remedy)
    for prefix, table in tables_in(config):
        for key, path in table:
            # `token_file` holds `token`, and so for every secret.
            stands_in = key.endswith("_file") and hasattr(table, key.removesuffix("_file"))
            if path and (stands_in or key == "tls_key"):
                remedy = "Put the secret in that file, and let the node's user read it."
                yield Check(prefix + key, partial(_secret, path), remedy)


def _secret(path: Path) -> str:
    if not secret_of(None, path):
        raise UnwellError(f"{path} is empty.", "Put the secret in it.")
    if path.stat().st_mode & 0o007:
        raise UnwellError(f"Every user has access to {path}.", f"Run `chmod o= {path}`.")
    return f"{path} is readable, and private."


def _certificate(file: CertificateFile) -> str:
    chain, expiry, now = file.read(), file.expiry(), datetime.now(UTC)
    if expiry < now:
        raise UnwellError(f"{file.path} expired on {expiry:%Y-%m-%d}.", _RENEW)
    detail = f"Authorities: {len(chain)}" if file.holds_authorities else _own(file, chain[0], now)
    if expiry < now + NOTICE:
        raise UnwellError(f"{file.path} expires on {expiry:%Y-%m-%d}.", _RENEW, "warning")
    return f"{detail}, until {expiry:%Y-%m-%d}."


def _own(file: CertificateFile, certificate: x509.Certificate, now: datetime) -> str:
    client_context(Certificates(tls_certificate=file.path, tls_key=dict(file.table)["tls_key"]))
    if (start := certificate.not_valid_before_utc) > now:
        raise UnwellError(
            f"{file.path} is not valid before {start:%Y-%m-%d %H:%M} UTC.",
            "Check this machine's clock.",
        )
    names = _names(certificate)
    if isinstance(file.table, WebSettings) and file.table.url:
        host = str(file.table.url.host).strip("[]")
        if not {host, f"*.{host.partition('.')[2]}"} & set(names):
            raise UnwellError(
                f"{file.path} is for {', '.join(names) or 'no host'}, and not for {host}.",
                f"Have it issued with {host} as a subject alternative name, or correct `web.url`.",
            )
    return f"For {', '.join(names) or certificate.subject.rfc4514_string()}, with its key"


def _names(certificate: x509.Certificate) -> list[str]:
    return [
        str(name.value).lower()
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value
        if isinstance(name, x509.DNSName | x509.IPAddress)
    ]
