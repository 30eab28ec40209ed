"""Stands before every route: nobody passes without a login, except to the paths in PUBLIC.

It is middleware, not a dependency, so that a stranger is refused before their body is read.
"""

import base64
import hmac
from datetime import datetime, timedelta
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from embryonode.config import WebSettings
from embryonode.store.people.accounts import Role
from embryonode.store.people.audit import Action
from embryonode.store.people.credentials import Credential, Credentials, Kind
from embryonode.web.access.visit import Visit, actor_of, console_of, visit_of
from embryonode.web.errors import failure, wants_a_page

PUBLIC = frozenset({"/login", "/login/once", "/login/oidc", "/login/oidc/callback"})
STATIC = "/static/"
DICOMWEB = "/dicomweb/"
SAFE_METHODS = ("GET", "HEAD")
FORM_BYTES = 1 << 20
LOGIN_BYTES = 16 << 10
TOUCH_EVERY = timedelta(seconds=15)
"""Noting each use would cost a write to disk for every request."""


def cookie_name(settings: WebSettings) -> str:
    """The prefix makes a browser refuse the cookie from a sibling domain, or without TLS."""
    return "__Host-" * settings.is_secure + "embryonode"


def ends_at(session: Credential, settings: WebSettings) -> datetime:
    return min(session.expires_at, session.used_at + timedelta(minutes=settings.idle_minutes))


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(STATIC):
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.visit = await run_in_threadpool(_identify, request)
        limit = _largest_body(request)
        declared = request.headers.get("content-length", "")
        if request.method not in SAFE_METHODS and _is_from_another_site(request):
            answer: ASGIApp = failure(request, 403, "The request came from another site.")
        elif not (visit_of(request).credential or scope["path"] in PUBLIC):
            answer = _turned_away(request)
        elif _is_a_straying_sender(request):
            answer = failure(request, 403, "This account may only store images, by STOW-RS.")
        elif declared.isdecimal() and int(declared) > limit:
            answer = failure(request, 413, f"The request is over its limit of {limit >> 10:,} kB.")
        else:
            answer = RequestBodyLimitMiddleware(self._app, limit)
        return await answer(scope, receive, send)


async def check_csrf_token(request: Request) -> None:
    """A dependency of every route. A browser never sends an API token by itself."""
    visit = visit_of(request)
    by_cookie = visit.credential and visit.credential.kind == Kind.SESSION
    if by_cookie and request.method not in SAFE_METHODS and request.scope["path"] not in PUBLIC:
        sent = request.headers.get("x-csrf-token") or (await request.form()).get("csrf_token")
        if not hmac.compare_digest(str(sent).encode(errors="replace"), visit.csrf_token.encode()):
            raise HTTPException(403, "This page is from an earlier login. Reload it and try again.")


def _identify(request: Request) -> Visit:
    console = console_of(request)
    settings, now = console.config.web, console.clock()
    kind, secret = _presented(request, settings)
    credentials = Credentials(console.store.index)
    found = credentials.find(secret.strip(), kind, now) if secret else None
    if found is None and kind == Kind.TOKEN and secret:
        console.recorder.add(actor_of(request).did(Action.REFUSED, detail="an invalid API token"))
    if found is None or (kind == Kind.SESSION and now >= ends_at(found, settings)):
        return Visit()
    # What a page fetches by itself is no sign that anybody is there.
    active = kind == Kind.TOKEN or request.method not in SAFE_METHODS or wants_a_page(request)
    if active and now - found.used_at >= TOUCH_EVERY:
        credentials.touch(found, now)
    return Visit(found, secret)


def _presented(request: Request, settings: WebSettings) -> tuple[Kind, str]:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    scheme, path = scheme.lower(), request.scope["path"]
    if scheme == "bearer" and path.startswith(("/api/", DICOMWEB)):
        return Kind.TOKEN, secret
    if path.startswith(DICOMWEB):  # Many a PACS can send a token only as a password.
        return Kind.TOKEN, _password_in(secret) if scheme == "basic" else ""
    return Kind.SESSION, request.cookies.get(cookie_name(settings), "")


def _password_in(basic: str) -> str:
    try:
        return base64.b64decode(basic).decode().partition(":")[2]
    except ValueError:
        return ""


def _is_a_straying_sender(request: Request) -> bool:
    """Here, since most routes ask only for an account."""
    credential, path = visit_of(request).credential, request.scope["path"]
    only_sends = credential is not None and credential.account.roles == {Role.SENDER}
    return only_sends and not (path.startswith(DICOMWEB) or path in PUBLIC or path == "/logout")


def _is_from_another_site(request: Request) -> bool:
    """This also guards the login form, which has no session to bind a token to."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _largest_body(request: Request) -> int:
    credential = visit_of(request).credential
    if credential is None or request.scope["path"] in PUBLIC:
        return LOGIN_BYTES
    config = console_of(request).config
    if request.scope["path"].startswith(DICOMWEB):  # Room for the largest object, and its wrapping.
        return max(config.web.max_upload_megabytes, config.dicom.max_object_megabytes + 1) << 20
    has_files = request.headers.get("content-type", "").startswith("multipart/form-data")
    if has_files and (credential.account.signs or credential.account.administers):
        return config.web.max_upload_megabytes << 20
    return FORM_BYTES


def _turned_away(request: Request) -> Response:
    if request.scope["path"].startswith(DICOMWEB):
        how = "Send a valid API token, as a bearer token or as the password."
        return failure(request, 401, how, {"WWW-Authenticate": 'Basic realm="embryonode", Bearer'})
    if request.method in SAFE_METHODS and wants_a_page(request):
        # Without the query, which may be a search for a patient.
        return RedirectResponse(f"/login?{urlencode({'next': request.scope['path']})}", 303)
    message = (
        "Send a valid API token as `Authorization: Bearer TOKEN`."
        if request.scope["path"].startswith("/api/")
        else "Your session has ended, so nothing was changed. Go back, and log in again."
    )
    return failure(request, 401, message, {"WWW-Authenticate": "Bearer"})
