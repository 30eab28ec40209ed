"""The few FHIR interactions that a delivery needs."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from embryonode.delivery.fhir.exchange import Answer, Exchange
from embryonode.delivery.fhir.smart import SmartClient
from embryonode.delivery.outcomes import HeldError, RefusedError, ShutOutError, TransientError
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.wording import printable
from embryonode.report.fhir.addresses import Json, identifier_values, search_token

MAX_PAGES = 20
_FHIR_JSON = "application/fhir+json"
_HEADERS = {
    "Accept": _FHIR_JSON,
    "Cache-Control": "no-cache",  # HAPI otherwise repeats a search's result for a minute.
    "Prefer": "handling=strict",
}
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "Check the destination's credentials, and renew any that expired.",
    HTTPStatus.FORBIDDEN: "Have the EHR allow the node this, and with SMART check `scopes`.",
    HTTPStatus.NOT_FOUND: "Check the destination's `url`.",
}


class FhirServer:
    def __init__(
        self, exchange: Exchange, settings: FhirSettings, smart: SmartClient | None
    ) -> None:
        self._exchange = exchange
        self._settings = settings
        self._smart = smart

    def capabilities(self) -> Json:
        """Empty where it publishes none."""
        answer = self._ask("GET", "/metadata")
        if answer.body.get("resourceType") != "CapabilityStatement" and not answer.is_passing:
            return {}
        return _expect("CapabilityStatement", answer, "the request for its capabilities")

    def read(self, resource_type: str, resource_id: str) -> Json | None:
        answer = self._ask("GET", f"/{resource_type}/{quote(resource_id, safe='')}")
        if answer.status in _ABSENT:
            return None
        return _expect(resource_type, answer, f"reading a {resource_type}")

    def find(self, resource_type: str, system: str, value: str) -> list[Json]:
        """By POST, which keeps the identifier out of the URL and so out of access logs."""
        found = self.search(resource_type, {"identifier": search_token(system, value)})
        return [each for each in found if value in identifier_values(each, system)]

    def search(self, resource_type: str, query: dict[str, str]) -> list[Json]:
        """Check each: a lenient server may ignore a parameter, or match without regard to case."""
        found: dict[object, Json] = {}  # A write between two pages can repeat a match.
        answer = self._ask("POST", f"/{resource_type}/_search", data=query)
        for number in range(1, MAX_PAGES + 1):
            if resource_type == "Patient" and answer.body.get("resourceType") != "Bundle":
                answer = answer._replace(body={})  # An explanation tends to repeat the query.
            page = _expect("Bundle", answer, f"the search for a {resource_type}")
            resources = (entry.get("resource", {}) for entry in page.get("entry", []))
            found |= {e.get("id"): e for e in resources if e.get("resourceType") == resource_type}
            if (path := self._next_page(page)) is None:
                return list(found.values())
            if number < MAX_PAGES:
                answer = self._ask("GET", path)
        raise HeldError(
            f"The search for one {resource_type} goes on for over {MAX_PAGES} pages. "
            "The FHIR server may be ignoring its parameter."
        )

    def create_unless_present(self, resource: Json) -> Json:
        """The resource that has this one's identifier afterwards, whoever created it."""
        resource_type, identifier = resource["resourceType"], resource["identifier"][0]
        headers = {
            "If-None-Exist": urlencode({"identifier": search_token(**identifier)}),
            "Prefer": "return=representation",
        }
        answer = self._ask("POST", f"/{resource_type}", headers, json=resource)
        if answer.is_success and answer.body.get("resourceType") != resource_type:
            raise TransientError(f"The {resource_type} is there now, and has yet to be read.")
        return _expect(resource_type, answer, f"creating a {resource_type}")

    def put(self, resource: Json, if_match: str | None) -> Json:
        """Without a version to match it must be new. The answer may be empty."""
        kind = resource["resourceType"]
        guard = {"If-Match": if_match} if if_match else {"If-None-Match": "*"}
        headers = guard | {"Prefer": "return=representation"}
        answer = self._ask(
            "PUT", f"/{kind}/{quote(resource['id'], safe='')}", headers, json=resource
        )
        if answer.is_success and answer.body.get("resourceType") != kind:
            return {}
        return _expect(kind, answer, f"writing a {kind}")

    def transact(self, transaction: Json) -> None:
        answer = self._ask("POST", "", json=transaction)
        advice = "If it takes no transactions, set `transactions = false`."
        entries = _expect("Bundle", answer, "the transaction", advice).get("entry", [])
        statuses = [str(entry.get("response", {}).get("status")) for entry in entries]
        if (written := sum(each.startswith("2") for each in statuses)) != len(transaction["entry"]):
            raise TransientError(
                f"The FHIR server confirmed {written} of the transaction's "
                f"{len(transaction['entry'])} entries. {advice}"
            )

    def _next_page(self, page: Json) -> str | None:
        """What follows the base URL in its link. The node's credentials go nowhere else."""
        links = (each.get("url") for each in page.get("link", []) if each.get("relation") == "next")
        if (link := next(links, None)) is None:
            return None
        base = self._settings.base_url
        with suppress(httpx.InvalidURL):
            url = str(httpx.URL(f"{base}/").join(str(link)).copy_with(fragment=None))
            if url == base or url.startswith((f"{base}/", f"{base}?")):
                return url.removeprefix(base)
        raise RefusedError(
            f"The FHIR server's link to the next page of a search leads outside {base}, and is not "
            "followed. Give the server its public base URL, or change `url`."
        )

    def _ask(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **request: Any
    ) -> Answer:
        sent = {**_HEADERS, **(headers or {})}
        sent |= {"Content-Type": _FHIR_JSON} if "json" in request else {}
        # A token can be revoked before its time. What was refused had no effect, so it is repeated.
        for renew in (False, True) if self._smart else (False,):
            if self._smart:
                token = self._smart.token(self._exchange, renew=renew)
                sent["Authorization"] = f"Bearer {token.value}"
            url = self._settings.base_url + path
            answer = self._exchange.ask(method, url, headers=sent, **request)
            if answer.status != HTTPStatus.UNAUTHORIZED:
                return answer
        return answer._replace(body={})  # An explanation may repeat the credentials.


def _expect(resource_type: str, answer: Answer, action: str, advice: str = "") -> Json:
    if answer.is_success:
        if answer.body.get("resourceType") == resource_type:
            return answer.body
        raise ShutOutError(  # Such as a page that announces maintenance.
            f"The answer to {action} is not a FHIR {resource_type}. Check the destination's `url`."
        )
    raise answer.failure(
        f"The FHIR server answered {action} with HTTP {answer.status}{_explanation(answer.body)}.",
        advice if advice and not answer.is_about_access else _ADVICE.get(answer.status, ""),
    )


def _explanation(outcome: Json) -> str:
    texts = [
        issue.get("details", {}).get("text") or issue.get("diagnostics")
        for issue in outcome.get("issue", [])
    ]
    text = printable("; ".join(filter(None, texts))[:300])
    return f" ({text})" if text else ""
