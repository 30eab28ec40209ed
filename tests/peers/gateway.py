"""What a hospital puts in front of its FHIR server: `with gateway_to(medplum) as gateway`.

It authenticates, pages, and can lack transactions. PyJWT, which shares no code with the node's
Authlib, verifies SMART assertions.
"""

import json
import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl
from uuid import uuid4

import jwt

from tests.peers.answering import answering

BASE = "/fhir/r4"
_LETTERS = {"GET": "r", "PUT": "u", "POST": "c"}


class Gateway:
    def __init__(self, medplum):
        self.medplum, self.origin = medplum, None
        self.requests, self.assertions = [], []
        """The method and path of each FHIR request, and the header of each sound assertion."""
        self.authorization = None
        """The one Authorization header that is allowed, unless `clients` has any."""
        self.clients, self.tokens, self.token_seconds = {}, {}, 300
        self.token_endpoint = self.next_base = self.page_size = None
        self.transactions, self.resources, self.version = True, [], "4.0.1"
        self.before = self.after = lambda method, path: None
        """Either may give an answer of its own: a status, headers and a body."""
        self._used, self._pages = set(), {}

    @property
    def url(self):
        return self.origin + BASE

    def answer(self, method, path, headers, body):
        if path == "/token":
            return self.before(method, path) or self._token(dict(parse_qsl(body.decode())))
        if not path.startswith(BASE):
            return 404, {}, {}
        self.requests.append((method, path := path.removeprefix(BASE)))
        if answer := self.before(method, path):
            return answer
        if path == "/.well-known/smart-configuration":
            return 200, {}, {"token_endpoint": self.token_endpoint or f"{self.origin}/token"}
        if path == "/metadata":
            return 200, {}, self._capabilities()
        if status := self._refusal(method, path, headers.get("Authorization", ""), body):
            return status, {}, {"resourceType": "OperationOutcome"}
        if path.startswith("?page="):
            return 200, {}, self._page(self._pages[path])
        answer = self._forward(method, path, headers, body)
        return self.after(method, path) or answer

    def _forward(self, method, path, headers, body):
        http = self.medplum.http
        if path == "" and not self.transactions:
            return 405, {}, {}
        if method == "PUT":
            if headers.get("If-None-Match") == "*" and http.get(path).is_success:
                return 412, {}, {}
            references = re.findall(r'"reference": ?"(.+?)"', body.decode())
            if not all(http.get(f"/{each}").is_success for each in set(references)):
                return 422, {}, {}  # As HAPI does.
        kept = {k: v for k, v in headers.items() if k not in ("Content-Length", "Authorization")}
        answer = http.request(method, path or "/", content=body, headers=kept)
        if self.page_size and path.endswith("_search"):
            return 200, {}, self._page(answer.json().get("entry", []))
        return answer.status_code, {}, answer.json()

    def _page(self, entries):
        page = {"resourceType": "Bundle", "type": "searchset", "entry": entries[: self.page_size]}
        if rest := entries[self.page_size :]:
            self._pages[query := f"?page={uuid4()}"] = rest
            page["link"] = [{"relation": "next", "url": (self.next_base or self.url) + query}]
        return page

    def _capabilities(self):
        interactions = [{"code": "transaction" if self.transactions else "search-system"}]
        rest = {"mode": "server", "interaction": interactions, "resource": self.resources}
        return {"resourceType": "CapabilityStatement", "fhirVersion": self.version, "rest": [rest]}

    def _refusal(self, method, path, authorization, body):
        if not self.clients:
            return 401 if self.authorization not in (None, authorization) else None
        if (scopes := self.tokens.get(authorization.removeprefix("Bearer "))) is None:
            return 401
        if path == "":
            needed = [(e["resource"]["resourceType"], "u") for e in json.loads(body)["entry"]]
        else:
            kinds = re.findall(r"^/(\w+)", path)
            needed = [(each, "s" if "_search" in path else _LETTERS[method]) for each in kinds]
        allowed = all(re.search(rf"system/{kind}\.\w*{letter}", scopes) for kind, letter in needed)
        return None if allowed else 403

    def _token(self, form):
        assert form["grant_type"] == "client_credentials"
        assert form["client_assertion_type"].endswith(":client-assertion-type:jwt-bearer")
        assertion = form["client_assertion"]
        try:
            header = jwt.get_unverified_header(assertion)
            client = jwt.decode(assertion, options={"verify_signature": False})["iss"]
            claims = jwt.decode(
                assertion,
                jwt.PyJWKSet.from_dict(self.clients[client])[header["kid"]],
                algorithms=["RS384", "ES384"],
                audience=f"{self.origin}/token",
                subject=client,
                options={"require": ["exp", "jti", "sub"]},
            )
        except (jwt.PyJWTError, KeyError):
            return 400, {}, {"error": "invalid_client"}
        if claims["jti"] in self._used or claims["exp"] > time.time() + 300:
            return 400, {}, {"error": "invalid_client"}
        self._used.add(claims["jti"])
        self.assertions.append(header)
        self.tokens[token := uuid4().hex] = form["scope"]
        granted = {"token_type": "bearer", "expires_in": self.token_seconds, "scope": form["scope"]}
        return 200, {}, {"access_token": token, **granted}


@contextmanager
def gateway_to(medplum, tls=None):
    gateway = Gateway(medplum)

    def respond(request):
        asked = (request.command, request.path, request.headers, request.body)
        status, headers, body = gateway.answer(*asked)
        content = json.dumps(body).encode()
        return status, headers | {"Content-Length": len(content)}, [content]

    with answering(respond, tls, keep_alive=True) as gateway.origin:
        yield gateway


def intercepting(ehr, on_transaction):
    """The EHR, except that `on_transaction(bundle)` runs first and may give another to post."""

    def respond(request):
        body = request.body
        if request.path == "/":
            transaction = json.loads(body)
            body = json.dumps(on_transaction(transaction) or transaction)
        headers = {k: v for k, v in request.headers.items() if k != "Content-Length"}
        answer = ehr.http.request(request.command, request.path, content=body, headers=headers)
        return answer.status_code, {}, [answer.content]

    return answering(respond)
