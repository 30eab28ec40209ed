"""Requests to a DICOMweb server (PS3.18), with answers of limited size."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import httpx

from embryonode.errors import EmbryonodeError
from embryonode.transport.deadline import Deadline
from embryonode.transport.http import client_for, retry_after
from embryonode.transport.settings import HttpPeer
from embryonode.transport.tls_advice import advice_on

DICOM_JSON = "application/dicom+json"
MULTIPART_DICOM = 'multipart/related; type="application/dicom"'
MAX_ANSWER_BYTES = 16 << 20
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: " Check the token, or the user and password.",
    HTTPStatus.FORBIDDEN: " Check what the node's account may do there.",
    HTTPStatus.NOT_FOUND: " Check `url`: it ends where /studies would follow.",
}


class DicomwebError(EmbryonodeError):
    """It quotes nothing that the server said, which may name a patient."""

    def __init__(self, message: str, status: int | None = None, wait: timedelta | None = None):
        super().__init__(message)
        self.status = status
        """None where there was no answer."""
        self.retry_after = wait


@dataclass(frozen=True)
class Server:
    url: str
    _http: httpx.Client
    _deadline: Deadline | None

    @contextmanager
    def stream(self, method: str, url: str, **request: Any) -> Iterator[httpx.Response]:
        extensions = {"trace": self._deadline.trace} if self._deadline else {}
        try:
            with self._http.stream(method, url, extensions=extensions, **request) as response:
                yield response
        except httpx.HTTPError as error:
            why = advice_on(error)
            if self._deadline and not self._deadline.seconds_left:
                why = f"timed out after {self._deadline.seconds:g} s."
            raise DicomwebError(f"No answer from {self.url}: {why}") from error

    def ask(self, method: str, url: str, **request: Any) -> httpx.Response:
        body = bytearray()
        with self.stream(method, url, **request) as response:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    raise DicomwebError(f"{self.url} answers with over {len(body) >> 20} MB.")
        response.headers.pop("Content-Encoding", None)  # Or httpx would inflate it without limit.
        return httpx.Response(
            response.status_code,
            headers=response.headers,
            content=bytes(body),
            request=response.request,
        )

    def finds(self, level: str, query: Mapping[str, str]) -> bool:
        """Whether a search has any match."""
        response = self.ask("GET", f"{self.url}/{level}", params={**query, "limit": 1})
        self.require_success(response, "a search")
        if response.status_code == HTTPStatus.NO_CONTENT:
            return False
        if not isinstance(found := json_in(response), list):
            raise self.not_dicomweb("a search")
        return bool(found)

    def check(self) -> str:
        self.finds("studies", {"StudyInstanceUID": "2.25.0"})  # The nil UUID is nobody's.
        return f"{self.url} answers a QIDO-RS search."

    def require_success(self, response: httpx.Response, what: str) -> None:
        if not response.is_success:
            status = response.status_code
            advice = next((words for code, words in _ADVICE.items() if code == status), "")
            if response.is_redirect:
                advice = " Redirects are not followed: set `url` to the final address."
            message = f"{self.url} answered {what} with HTTP {status}.{advice}"
            raise DicomwebError(message, status, retry_after(response.headers))

    def not_dicomweb(self, what: str) -> DicomwebError:
        return DicomwebError(f"The answer of {self.url} to {what} is not DICOMweb. Check `url`.")


@contextmanager
def connected(
    peer: HttpPeer, timeout_seconds: float, deadline: Deadline | None = None
) -> Iterator[Server]:
    # Uncompressed, so that a limit on an answer is also one on memory.
    with client_for(peer, {"Accept": DICOM_JSON, "Accept-Encoding": "identity"}) as http:
        http.timeout = httpx.Timeout(timeout_seconds)
        yield Server(peer.base_url, http, deadline)


def json_in(response: httpx.Response) -> object:
    try:
        return json.loads(response.content)
    except (ValueError, RecursionError):
        return None


def values_of(dataset: object, tag: str) -> list[Any]:
    """Of an attribute in DICOM JSON. Whatever has another shape has none."""
    element = dataset.get(tag) if isinstance(dataset, dict) else None
    values = element.get("Value") if isinstance(element, dict) else None
    return values if isinstance(values, list) else []
