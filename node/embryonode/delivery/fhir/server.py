"""The few FHIR interactions that a delivery needs, all within one deadline."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from embryonode.delivery.outcomes import HeldError, RefusedError, TransientError
from embryonode.domain.wording import printable
from embryonode.report.fhir.addresses import Json, identifier_values, search_token

MAX_ANSWER_BYTES = 16 << 20
_FHIR_JSON = "application/fhir+json"
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_PASSING = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.PRECONDITION_FAILED,  # Someone wrote since the chart was read: read it again.
    HTTPStatus.TOO_MANY_REQUESTS,
)


@contextmanager
def connect(base_url: str, timeout_seconds: float) -> Iterator["FhirServer"]:
    """A proxy from the environment, or a redirect, would reach a host that nobody configured."""
    headers = {
        "Accept": _FHIR_JSON,
        "Accept-Encoding": "identity",  # So that the limit on an answer also limits memory.
        "Cache-Control": "no-cache",  # HAPI otherwise repeats a search's result for a minute.
        "Prefer": "handling=strict",
    }
    with httpx.Client(headers=headers, trust_env=False, follow_redirects=False) as http:
        yield FhirServer(http, base_url.rstrip("/"), time.monotonic() + timeout_seconds)


class FhirServer:
    def __init__(self, http: httpx.Client, base_url: str, deadline: float) -> None:
        self._http = http
        self._base_url = base_url
        self._deadline = deadline

    def read(self, resource_type: str, resource_id: str) -> Json | None:
        status, answer = self._ask("GET", f"/{resource_type}/{quote(resource_id, safe='')}")
        if status in _ABSENT:
            return None
        return _expect(resource_type, status, answer, f"reading a {resource_type}")

    def find(self, resource_type: str, system: str, value: str) -> list[Json]:
        """By POST, which keeps the identifier out of the URL and so out of access logs."""
        found = self.search(resource_type, {"identifier": search_token(system, value)})
        return [each for each in found if value in identifier_values(each, system)]

    def search(self, resource_type: str, query: dict[str, str]) -> list[Json]:
        """Check each: a lenient server may ignore a parameter, or match without regard to case."""
        status, answer = self._ask("POST", f"/{resource_type}/_search", data=query)
        if resource_type == "Patient" and answer.get("resourceType") != "Bundle":
            answer = {}  # A server's explanation tends to repeat the query.
        found = _expect("Bundle", status, answer, f"the search for a {resource_type}")
        if any(link.get("relation") == "next" for link in found.get("link", [])):
            raise HeldError(f"The search for one {resource_type} found more than a page of them.")
        resources = (entry.get("resource", {}) for entry in found.get("entry", []))
        return [each for each in resources if each.get("resourceType") == resource_type]

    def create_unless_present(self, resource: Json) -> Json:
        """The resource that has this one's identifier afterwards, whoever created it."""
        resource_type, identifier = resource["resourceType"], resource["identifier"][0]
        headers = {
            "If-None-Exist": urlencode({"identifier": search_token(**identifier)}),
            "Prefer": "return=representation",
            "Content-Type": _FHIR_JSON,
        }
        status, answer = self._ask("POST", f"/{resource_type}", json=resource, headers=headers)
        if status == HTTPStatus.OK and answer.get("resourceType") != resource_type:
            raise TransientError(f"The {resource_type} was created by another delivery meanwhile.")
        return _expect(resource_type, status, answer, f"creating a {resource_type}")

    def transact(self, transaction: Json) -> None:
        status, answer = self._ask(
            "POST", "", json=transaction, headers={"Content-Type": _FHIR_JSON}
        )
        entries = _expect("Bundle", status, answer, "the transaction").get("entry", [])
        statuses = [str(entry.get("response", {}).get("status")) for entry in entries]
        if (written := sum(each.startswith("2") for each in statuses)) != len(transaction["entry"]):
            raise TransientError(
                f"The FHIR server confirmed {written} of the transaction's "
                f"{len(transaction['entry'])} entries. It must support transactions."
            )

    def _ask(self, method: str, path: str, **request: Any) -> tuple[int, Json]:
        url, body = self._base_url + path, bytearray()
        try:
            with self._http.stream(method, url, timeout=self._time_left(), **request) as response:
                for chunk in response.iter_raw():
                    body += chunk
                    self._time_left()
                    if len(body) > MAX_ANSWER_BYTES:
                        raise RefusedError(
                            f"The FHIR server's answer is over {MAX_ANSWER_BYTES >> 20} MB."
                        )
        except httpx.HTTPError as error:
            raise TransientError(
                f"No answer from the FHIR server at {self._base_url}: {error}."
            ) from error
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = None
        return response.status_code, answer if isinstance(answer, dict) else {}

    def _time_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TransientError(f"The FHIR server at {self._base_url} is too slow: timed out.")
        return seconds


def _expect(resource_type: str, status: int, answer: Json, action: str) -> Json:
    if httpx.codes.is_success(status):
        if answer.get("resourceType") == resource_type:
            return answer
        raise RefusedError(
            f"The answer to {action} is not a FHIR {resource_type}. Check the destination's `url`."
        )
    message = f"The FHIR server answered {action} with HTTP {status}{_explanation(answer)}."
    if httpx.codes.is_redirect(status):
        raise RefusedError(f"{message} Redirects are not followed: set `url` to the final address.")
    if status in _PASSING or httpx.codes.is_server_error(status):
        raise TransientError(message)
    raise RefusedError(message)


def _explanation(outcome: Json) -> str:
    texts = [
        issue.get("details", {}).get("text") or issue.get("diagnostics")
        for issue in outcome.get("issue", [])
    ]
    text = printable("; ".join(filter(None, texts))[:300])
    return f" ({text})" if text else ""
