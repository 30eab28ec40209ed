"""Login through an OpenID provider: the code flow with PKCE, by Authlib."""

import hashlib
import re
import secrets
import ssl
from collections.abc import Mapping
from typing import Annotated, Any

import structlog
from authlib.integrations.starlette_client import OAuth, OAuthError
from cachetools import TTLCache
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from embryonode import logs
from embryonode.config import WebSettings
from embryonode.errors import EmbryonodeError
from embryonode.secret import secret_of
from embryonode.store.people.accounts import Accounts, Role, plain_name
from embryonode.store.people.audit import Action
from embryonode.web.access.gate import cookie_name
from embryonode.web.access.login import login_page
from embryonode.web.access.sessions import begin_session, own_page
from embryonode.web.access.visit import actor_of, console_of

log = structlog.get_logger()
router = APIRouter(include_in_schema=False)
CALLBACK = "/login/oidc/callback"
_SECONDS_TO_LOG_IN = 600
_UNUSABLE = "The identity provider cannot be reached, or its answer cannot be used."


class Provider:
    def __init__(self, settings: WebSettings, secret: str) -> None:
        self.settings = settings
        self.cookie = f"{cookie_name(settings)}-oidc"
        self.unfinished: TTLCache[str, dict[str, Any]] = TTLCache(10_000, _SECONDS_TO_LOG_IN)
        issuer = str(settings.oidc_issuer).rstrip("/")
        self.expected = {"iss": {"essential": True, "values": [issuer, f"{issuer}/"]}}
        self.client: Any = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret,
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.oidc_scopes,
                "code_challenge_method": "S256",
                "timeout": 10,
                "trust_env": False,  # A proxy from the environment is not in the configuration.
                "verify": ssl.create_default_context(),  # The machine's own authorities.
            },
        )


def provider_of(settings: WebSettings) -> Provider | None:
    """It opens no connection until somebody logs in."""
    secret = secret_of(settings.oidc_secret, settings.oidc_secret_file)
    return None if secret is None else Provider(settings, secret)


async def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if provider is None:
        raise HTTPException(404)
    return provider


TheProvider = Annotated[Provider, Depends(_provider)]


@router.get("/login/oidc")
async def go_to_provider(
    request: Request, provider: TheProvider, page: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    request.scope["session"] = {"page": own_page(page)}  # Where Authlib keeps its state and nonce.
    back = str(provider.settings.url or request.base_url).rstrip("/") + CALLBACK
    try:
        # At a shared workstation, the provider must not let in whoever was there before.
        response: Response = await provider.client.authorize_redirect(request, back, prompt="login")
    except Exception as error:  # Authlib passes on whatever its HTTP client or a parser raises.
        log.error("identity provider failed", error=logs.origin(error))
        return await run_in_threadpool(login_page, request, page, status=502, problem=_UNUSABLE)
    key, secure = secrets.token_urlsafe(), provider.settings.is_secure
    provider.unfinished[key] = request.session
    response.set_cookie(provider.cookie, key, _SECONDS_TO_LOG_IN, secure=secure, httponly=True)
    return response


@router.get(CALLBACK)
async def come_back(request: Request, provider: TheProvider) -> Response:
    request.scope["session"] = provider.unfinished.pop(request.cookies.get(provider.cookie, ""), {})
    if not (page := request.session.get("page")):
        problem = "That login took too long, or began in another browser. Try again."
        return await run_in_threadpool(login_page, request, status=401, problem=problem)
    try:
        token = await provider.client.authorize_access_token(
            request, claims_options=provider.expected
        )
        claims = token["userinfo"]
    except OAuthError as error:
        problem = f"The identity provider's answer was refused ({str(error.error)[:40]})."
        return await run_in_threadpool(_refuse, request, page, problem)
    except Exception as error:
        log.error("identity provider failed", error=logs.origin(error))
        return await run_in_threadpool(_refuse, request, page, _UNUSABLE)
    return await run_in_threadpool(_admit, request, page, claims, provider.settings)


def roles_in(claims: Mapping[str, Any], settings: WebSettings) -> set[Role]:
    """The claim's name is tried whole, since it may be a URL, and then as a dotted path."""
    name = settings.oidc_roles_claim
    groups: Any = claims
    for key in [name] if name in claims else name.split("."):
        groups = groups.get(key) if isinstance(groups, Mapping) else None
    groups = groups if isinstance(groups, list) else [groups]
    return {Role(role) for group, role in settings.oidc_roles.items() if group in groups}


def _admit(
    request: Request, page: str, claims: Mapping[str, Any], settings: WebSettings
) -> Response:
    accounts = Accounts(console_of(request).store.index)
    identity = f"{claims['iss']} {claims['sub']}"
    account = accounts.with_identity(identity)
    name = account.name if account else _free_name(claims, identity, accounts)
    by, roles = actor_of(request, "the identity provider"), roles_in(claims, settings)
    parts = (claims.get("given_name"), claims.get("family_name"))
    full_name = str(claims.get("name") or " ".join(map(str, filter(None, parts))))
    try:
        if not roles:
            claim = settings.oidc_roles_claim
            raise EmbryonodeError(f"You are in no group that has a role here (claim {claim!r}).")
        account = account or accounts.add(name, full_name, roles, by, identity=identity)
        accounts.describe(account, full_name, roles, by)
        return begin_session(request, account, "identity provider", page)
    except EmbryonodeError as error:
        return _refuse(request, page, str(error), name)


def _free_name(claims: Mapping[str, Any], identity: str, accounts: Accounts) -> str:
    """A name that is taken is never shared: only the issuer and subject say who somebody is."""
    given = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", ".", plain_name(given)).lstrip(".@+-")[:100] or "user"
    is_taken = accounts.with_password_hash(name)[0]
    return f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}" if is_taken else name


def _refuse(request: Request, page: str, problem: str, name: str | None = None) -> Response:
    by = actor_of(request, name)
    entry = by.did(Action.LOGIN_FAILED, detail=problem)
    # Anybody can fail here, and must not be able to fill the trail by it.
    if request.app.state.throttle.attempt(f"oidc {by.origin}", by.origin, by.at):
        entry = by.did(Action.REFUSED, detail="many failed logins through the identity provider")
    console_of(request).recorder.add(entry)
    return login_page(request, page, status=403, problem=problem)
