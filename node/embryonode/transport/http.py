"""An HTTP client for one configured server."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import httpx

from embryonode.errors import EmbryonodeError
from embryonode.secret import secret_of
from embryonode.transport.settings import HttpPeer
from embryonode.transport.tls import client_context


def client_for(peer: HttpPeer, headers: Mapping[str, str] | None = None) -> httpx.Client:
    """A proxy from the environment, or a redirect, would reach a host that nobody configured."""
    client = httpx.Client(
        headers=headers, verify=client_context(peer), trust_env=False, follow_redirects=False
    )
    if token := (secret_of(peer.token, peer.token_file) or "").strip():
        if not is_a_token(token):  # The error that HTTP would raise quotes it.
            raise EmbryonodeError(
                "The token must be one word in ASCII, without 'Bearer' before it."
            )
        client.headers["Authorization"] = f"Bearer {token}"
    if peer.user:
        client.auth = httpx.BasicAuth(peer.user, secret_of(peer.password, peer.password_file) or "")
    return client


def is_a_token(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[!-~]+", value))


def retry_after(headers: Mapping[str, str]) -> timedelta | None:
    """RFC 9110 10.2.3: seconds, or a date."""
    value = headers.get("Retry-After", "").strip()
    try:
        if value.isdecimal():
            return timedelta(seconds=int(value))
        date = parsedate_to_datetime(value)
        return max(date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC), timedelta(0))
    except (ValueError, OverflowError):
        return None
