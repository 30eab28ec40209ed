"""A small OpenID provider on loopback, which checks the client secret and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

SECRET = "the-clients-secret"


class Provider(HTTPServer):
    """It logs in whoever `claims` describes, and signs with `key`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = self.published = new_key()
        self.claims, self.asked = {}, {}


def new_key():
    return ECKey.generate_key("P-256", {"kid": "1"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, issuer = urlsplit(self.path), self.server.issuer
        if address.path == "/authorize":
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            self.server.asked[code] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            self._answer(302, {}, location=f"{asked['redirect_uri']}?{back}")
        elif address.path == "/keys":
            self._answer(200, {"keys": [self.server.published.as_dict(private=False)]})
        else:
            paths = {
                "authorization_endpoint": "authorize",
                "token_endpoint": "t",
                "jwks_uri": "keys",
            }
            about = {"issuer": issuer, "id_token_signing_alg_values_supported": ["ES256"]}
            self._answer(200, about | {key: f"{issuer}/{path}" for key, path in paths.items()})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        asked = self.server.asked.pop(form["code"])
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        proven = base64.urlsafe_b64encode(digest).rstrip(b"=").decode() == asked["code_challenge"]
        client = base64.b64decode(self.headers["authorization"].split()[1]).decode()
        if not proven or client != f"embryonode:{SECRET}":
            return self._answer(400, {"error": "invalid_client"})
        now = int(time.time())
        claims = {"iss": self.server.issuer, "aud": "embryonode", "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 60} | self.server.claims
        token = jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.server.key)
        return self._answer(200, {"access_token": "a", "token_type": "Bearer", "id_token": token})

    def _answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01]).start()
        try:
            yield provider
        finally:
            provider.shutdown()
