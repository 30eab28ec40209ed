"""Logging in and out."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import Action
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.web.access.dependencies import Audit, TheActor, TheConfig, TheStore
from embryonode.web.access.gate import cookie_name, ends_at
from embryonode.web.access.sessions import begin_session, check_password, own_page
from embryonode.web.access.visit import console_of, visit_of
from embryonode.web.errors import wants_a_page
from embryonode.web.templating import Renderer
from embryonode.web.typed import Typed

router = APIRouter(include_in_schema=False)


def login_page(
    request: Request, page: str = "/", *, status: int = 200, problem: str = "", name: str = ""
) -> Response:
    return Renderer(request)(
        "access/login.html",
        status,
        user=None,
        page=own_page(page),
        problem=problem,
        name=name,
        has_accounts=Accounts(console_of(request).store.index).any_has_a_password(),
        has_provider=bool(request.app.state.provider),
    )


@router.get("/login")
def show_login(request: Request, page: Annotated[str, Query(alias="next")] = "/") -> Response:
    return login_page(request, page)


@router.post("/login")
def log_in(request: Request, name: Typed = "", password: Typed = "", page: Typed = "/") -> Response:
    try:
        return begin_session(request, check_password(request, name, password), "password", page)
    except HTTPException as error:
        if not wants_a_page(request):
            raise
        shown = login_page(request, page, status=error.status_code, problem=error.detail, name=name)
        shown.headers.update(error.headers or {})
        return shown


@router.get("/login/once")
def log_in_once(
    request: Request, store: TheStore, by: TheActor, audit: Audit, secret: str = ""
) -> Response:
    if request.method == "HEAD":  # A program that previews links must not use one up.
        return Response()
    credentials = Credentials(store.index)
    found = credentials.find(secret, Kind.ONE_TIME, by.at)
    if found and credentials.end(found, by):
        return begin_session(request, found.account, "one-time login", "/")
    if visit_of(request).credential:
        return RedirectResponse("/", 303)
    audit(Action.REFUSED, detail="an invalid one-time login")
    return login_page(request, status=401, problem="That link has been used, or has expired.")


@router.post("/logout")
def log_out(request: Request, store: TheStore, config: TheConfig, by: TheActor) -> Response:
    if credential := visit_of(request).credential:
        Credentials(store.index).end(credential, by)
    # The browser may have kept frames, to play a recording smoothly.
    response = RedirectResponse("/login", 303, {"Clear-Site-Data": '"cache"'})
    response.delete_cookie(cookie_name(config.web), secure=config.web.is_secure, httponly=True)
    return response


@router.api_route("/session", methods=["GET", "POST"])
def session(request: Request, store: TheStore, config: TheConfig, by: TheActor) -> object:
    """For access.js, which posts here while a person types, and otherwise only asks."""
    visit = visit_of(request)
    # Read again, since the gate may just have extended it.
    found = Credentials(store.index).find(visit.secret, Kind.SESSION, by.at)
    if found is None:
        raise HTTPException(401, "Log in first.")
    left = ends_at(found, config.web) - by.at
    return {"name": found.account.name, "csrf": visit.csrf_token, "seconds": left.total_seconds()}
