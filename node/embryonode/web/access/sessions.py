"""Checks a password, and starts a session in a browser."""

import math
import re
from datetime import timedelta

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from embryonode.store.people.accounts import Account, Accounts, plain_name
from embryonode.store.people.audit import Action
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.web.access import passwords
from embryonode.web.access.gate import cookie_name
from embryonode.web.access.throttle import Throttle
from embryonode.web.access.visit import actor_of, console_of, visit_of

LONGEST_SESSION = timedelta(hours=12)


def own_page(path: str) -> str:
    """`path` if it is on this site. A browser reads both //host and /\\host as another."""
    is_own = re.fullmatch(r"/(?!/|login)[\w\-./~%?=&]{0,200}", path, re.ASCII)
    return path if is_own else "/"


def check_password(request: Request, name: str, password: str) -> Account:
    console = console_of(request)
    throttle: Throttle = request.app.state.throttle
    account, password_hash = Accounts(console.store.index).with_password_hash(name)
    # A name that is no account's is not recorded: it may be a password, typed in the wrong box.
    by = actor_of(request, account.name if account else None)
    if seconds := throttle.attempt(plain_name(name), by.origin, by.at):
        console.recorder.add(by.did(Action.REFUSED, detail="too many wrong passwords"))
        message = f"Too many wrong passwords. Try again in {math.ceil(seconds / 60)} min."
        raise HTTPException(429, message, {"Retry-After": str(seconds)})
    if passwords.matches(password, password_hash) and account and not account.disabled:
        throttle.succeeded(plain_name(name), by.origin, by.at)
        return account
    why = "no such account" if not account else "disabled" if account.disabled else "wrong password"
    console.recorder.add(by.did(Action.LOGIN_FAILED, detail=why))
    raise HTTPException(401, "The name or the password is wrong.")


def begin_session(request: Request, account: Account, how: str, page: str) -> Response:
    console = console_of(request)
    credentials = Credentials(console.store.index)
    if earlier := visit_of(request).credential:
        credentials.end(earlier, actor_of(request))
    by = actor_of(request, account.name)
    secret = credentials.issue(account, Kind.SESSION, LONGEST_SESSION, by, how)
    response = RedirectResponse(own_page(page), 303)
    settings = console.config.web
    response.set_cookie(cookie_name(settings), secret, secure=settings.is_secure, httponly=True)
    return response
