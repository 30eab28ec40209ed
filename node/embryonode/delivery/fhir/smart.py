"""SMART Backend Services: a signed assertion is exchanged for a short-lived token."""

import time
from math import inf
from typing import NamedTuple

from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_token_request
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc.jwk import ECKey, RSAKey

from embryonode.delivery.fhir.exchange import Exchange, origin_of
from embryonode.delivery.outcomes import ShutOutError
from embryonode.delivery.settings import FhirSettings
from embryonode.domain.wording import printable
from embryonode.report.fhir.addresses import Json
from embryonode.secret import secret_of
from embryonode.transport.http import is_a_token

_ASSERTION_SECONDS = 240  # SMART allows 300, and the server's clock may be behind.
_USED_LIFETIME = 0.9
_JSON = {"Accept": "application/json"}
_ADVICE = {
    "invalid_scope": "Have the EHR grant this client its `scopes`, or change them.",
    "invalid_client": "Check `client_id`, this machine's clock, and that the EHR has the key that "
    "`embryonode jwks` prints.",
}


class SigningKey(NamedTuple):
    key: RSAKey | ECKey
    algorithm: str
    id: str

    @property
    def public_set(self) -> Json:
        named = {"kid": self.id, "alg": self.algorithm, "use": "sig"}
        return {"keys": [{**self.key.as_dict(private=False), **named}]}


def signing_key(settings: FhirSettings) -> SigningKey:
    """Read at each use, so that a rotated key needs no restart."""
    place = settings.private_key_file or "`private_key`"
    pem = (secret_of(settings.private_key, settings.private_key_file) or "").encode()
    try:
        private = load_pem_private_key(pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ShutOutError(f"{place} must be a private key in PEM, with no passphrase.") from None
    key: RSAKey | ECKey
    if isinstance(private, rsa.RSAPrivateKey) and private.key_size >= 2048:
        key, algorithm = RSAKey.import_key(private), "RS384"
    elif isinstance(private, ec.EllipticCurvePrivateKey) and private.curve.name == "secp384r1":
        key, algorithm = ECKey.import_key(private), "ES384"
    else:
        raise ShutOutError(f"For SMART, {place} must be RSA of 2048 bits or more, or EC on P-384.")
    return SigningKey(key, algorithm, settings.key_id or key.thumbprint())


class Token(NamedTuple):
    value: str
    renew_at: float
    scopes: str


class SmartClient:
    """Keeps its token from one delivery to the next."""

    def __init__(self, settings: FhirSettings) -> None:
        self._settings = settings
        self._token: Token | None = None

    def token(self, exchange: Exchange, *, renew: bool = False) -> Token:
        token = self._token
        if renew or token is None or time.monotonic() >= token.renew_at:
            self._token = None
            token = self._token = self._fetch(exchange)
        return token

    def _fetch(self, exchange: Exchange) -> Token:
        settings, scopes = self._settings, " ".join(self._settings.scopes)
        key = signing_key(settings)
        url = str(settings.token_url or self._discover(exchange))
        header = {"kid": key.id, "typ": "JWT"}
        method = PrivateKeyJWT(headers=header, alg=key.algorithm, expires_in=_ASSERTION_SECONDS)
        _, headers, form = ClientAuth(settings.client_id, key.key, method).prepare(
            "POST",
            url,
            _JSON | {"Content-Type": "application/x-www-form-urlencoded"},
            prepare_token_request("client_credentials", scope=scopes),
        )
        asked_at = time.monotonic()
        answer = exchange.ask("POST", url, headers=headers, content=form)
        value, error = answer.body.get("access_token"), str(answer.body.get("error", ""))
        if not (answer.is_success and is_a_token(value)):
            why = printable(f"{error} {answer.body.get('error_description', '')}"[:200])
            raise answer.failure(
                f"{url} gave no token: HTTP {answer.status}{why and f' ({why})'}.",
                _ADVICE.get(error, "Check `token_url`, `client_id` and the client's registration."),
                shuts_out=True,
            )
        seconds = str(answer.body.get("expires_in"))
        lifetime = float(seconds) if seconds.isdecimal() else inf  # Then a 401 will tell.
        granted = printable(str(answer.body.get("scope") or scopes)[:1000])
        return Token(str(value), asked_at + _USED_LIFETIME * lifetime, granted)

    def _discover(self, exchange: Exchange) -> str:
        base = self._settings.base_url
        answer = exchange.ask("GET", f"{base}/.well-known/smart-configuration", headers=_JSON)
        if not (answer.is_success and (url := answer.body.get("token_endpoint"))):
            raise answer.failure(
                f"The FHIR server names no token endpoint (HTTP {answer.status}).",
                "Set `token_url`.",
                shuts_out=True,
            )
        if origin_of(url) != origin_of(base):
            raise ShutOutError(
                f"The FHIR server names the token endpoint {printable(str(url)[:200])}, which is "
                "on a server that the configuration does not name. If it is right, set `token_url`."
            )
        return str(url)
