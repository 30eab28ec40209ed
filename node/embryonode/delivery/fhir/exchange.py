"""HTTP requests that share one deadline, and what their answers mean for a delivery."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx

from embryonode.delivery.outcomes import (
    DeliveryError,
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
)
from embryonode.report.fhir.addresses import Json
from embryonode.transport.deadline import Deadline
from embryonode.transport.http import client_for, retry_after
from embryonode.transport.settings import HttpPeer
from embryonode.transport.tls_advice import advice_on

MAX_ANSWER_BYTES = 16 << 20
_PASSING = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.PRECONDITION_FAILED,  # Someone wrote since the chart was read: read it again.
    HTTPStatus.TOO_MANY_REQUESTS,
)


class Answer(NamedTuple):
    status: int
    body: Json
    """Empty unless it is a JSON object."""
    retry_after: timedelta | None = None

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status)

    @property
    def is_passing(self) -> bool:
        is_down = httpx.codes.is_server_error(self.status)
        return self.status in _PASSING or (is_down and self.status != HTTPStatus.NOT_IMPLEMENTED)

    @property
    def is_about_access(self) -> bool:
        return self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

    def failure(self, message: str, advice: str = "", *, shuts_out: bool = False) -> DeliveryError:
        """The advice is for a fault that will not pass by itself."""
        if self.is_passing:
            return TransientError(message, retry_after=self.retry_after)
        if httpx.codes.is_redirect(self.status):
            advice, shuts_out = "Redirects are not followed: configure the final address.", True
        # A proxy, or an application server, says 404 for as long as the FHIR server is starting.
        is_absent = self.status == HTTPStatus.NOT_FOUND and not self.body.get("issue")
        kind = ShutOutError if shuts_out or is_absent or self.is_about_access else RefusedError
        if self.status == HTTPStatus.UNAUTHORIZED:
            kind = UnauthenticatedError
        return kind(f"{message} {advice}".rstrip())


class Exchange:
    def __init__(self, http: httpx.Client, deadline: Deadline) -> None:
        self._http = http
        self._deadline = deadline

    def ask(self, method: str, url: str, **request: Any) -> Answer:
        body, server = bytearray(), origin_of(url)  # The rest of a URL may name a patient.
        request |= {"timeout": self._time_left(server)}
        request |= {"extensions": {"trace": self._deadline.trace}}
        try:
            with self._http.stream(method, url, **request) as response:
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise RefusedError(
                            f"The answer from {server} is over {MAX_ANSWER_BYTES >> 20} MB."
                        )
        except httpx.HTTPError as error:
            self._time_left(server)
            raise TransientError(f"No answer from {server}: {advice_on(error)}") from error
        self._time_left(server)  # The deadline may have cut the answer short.
        try:
            parsed = json.loads(body)
        except (ValueError, RecursionError):
            parsed = None
        found = parsed if isinstance(parsed, dict) else {}
        return Answer(response.status_code, found, retry_after(response.headers))

    def _time_left(self, server: str) -> float:
        if not (seconds := self._deadline.seconds_left):
            raise TransientError(f"{server} is too slow: timed out. Raise `timeout_seconds`.")
        return seconds


@contextmanager
def exchange_with(peer: HttpPeer, timeout_seconds: float) -> Iterator[Exchange]:
    # Uncompressed, so that the limit on an answer also limits memory.
    client = client_for(peer, {"Accept-Encoding": "identity"})
    with client, Deadline(timeout_seconds) as deadline:
        yield Exchange(client, deadline)


def origin_of(url: object) -> str:
    """Its scheme, host and port. Empty for what is no URL, or has a user in it."""
    try:
        parsed = httpx.URL(str(url))
    except httpx.InvalidURL:
        return ""
    is_plain = parsed.host and not parsed.userinfo
    return f"{parsed.scheme}://{parsed.netloc.decode()}" if is_plain else ""
