"""A certificate authority for one test: `Authority(tmp_path).issue("pacs")`."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM
KEYS = {
    "RS384": lambda: rsa.generate_private_key(65537, 2048),
    "ES384": lambda: ec.generate_private_key(ec.SECP384R1()),
}


class Issued(NamedTuple):
    certificate: object
    key: object


class Authority:
    def __init__(self, folder, name="authority"):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._name, self._key = folder, name, _new_key()
        self.file = self._sign(name, self._key, 30, x509.BasicConstraints(True, None))

    def issue(self, name, *, days=30, hosts=("localhost", "127.0.0.1")):
        """Good for a server or a client. Negative `days` gives one that has expired."""
        key, key_file = _new_key(), self._folder / f"{name}.key"
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        key_file.touch(0o600)
        key_file.write_bytes(key.private_bytes(PEM, *plain))
        names = [
            x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
            for host in hosts
        ]
        return Issued(self._sign(name, key, days, x509.SubjectAlternativeName(names)), key_file)

    def keys_for(self, name, **options):
        """The three `tls_` keys of a table."""
        certificate, key = map(str, self.issue(name, **options))
        return {"tls_ca_file": str(self.file), "tls_certificate": certificate, "tls_key": key}

    def _sign(self, name, key, days, extension):
        now, path = datetime.now(UTC), self._folder / f"{name}.pem"
        certificate = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={self._name}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=365))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        path.write_bytes(certificate.public_bytes(PEM))
        return path


def _new_key():
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, *form).decode()
