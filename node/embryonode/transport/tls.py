"""TLS 1.2 or later, as BCP 195 and so PS3.15 B.12 ask, with the peer's certificate checked."""

import ssl

from embryonode.errors import EmbryonodeError
from embryonode.transport.settings import Certificates


def client_context(files: Certificates) -> ssl.SSLContext:
    return _context(ssl.Purpose.SERVER_AUTH, files)


def server_context(files: Certificates) -> ssl.SSLContext:
    """With `tls_ca_file`, a client must show a certificate from one of those authorities."""
    context = _context(ssl.Purpose.CLIENT_AUTH, files)
    if files.tls_ca_file:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def _context(purpose: ssl.Purpose, files: Certificates) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=files.tls_ca_file)
    except OSError as error:
        raise EmbryonodeError(
            f"Cannot use the authorities in {files.tls_ca_file}: {error.strerror}. "
            "It must be a PEM file."
        ) from error
    if files.tls_certificate:
        try:
            # Without a password, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(files.tls_certificate, files.tls_key, password="-")
        except OSError as error:
            raise EmbryonodeError(
                f"Cannot use the certificate {files.tls_certificate} with the key {files.tls_key}: "
                f"{error.strerror}. Both must be PEM files, and the key must have no passphrase."
            ) from error
    return context
