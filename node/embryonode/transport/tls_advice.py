"""Why a connection failed, and what to do about it."""

import ssl


def advice_on(error: BaseException) -> str:
    """Whole sentences. HTTP clients wrap the socket's error, so its causes are searched."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({cause.verify_message.rstrip('.')}). Check its dates "
            "and host name, and that `tls_ca_file` holds its authority."
        )
    if isinstance(cause, ssl.SSLError):
        return (
            f"TLS failed ({cause.reason or 'closed'}). Check that it speaks TLS on this port, and "
            "whether it needs a `tls_certificate` from an authority that it trusts."
        )
    words = getattr(error, "strerror", None) or str(error) or "the connection was closed"
    return f"{words.rstrip('.')}. Check the address, the firewall, and that it is up."
