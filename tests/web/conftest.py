"""The console on a scripted store.

Fill the store with `stages.receive(image("E1"))` and `stages.run()`. Then `log_in("viewer")` gives
a TestClient, and `browse("embryologist")` a page in Chromium. For other settings, set
`stages.config` first.
"""

import os
import socket
import threading
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import uvicorn
from fastapi.testclient import TestClient

from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor, AuditTrail
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.web.access.gate import cookie_name
from embryonode.web.access.visit import csrf_token_of
from embryonode.web.app import create_app
from tests.peers import browser
from tests.web.laboratory import Grader

ORIGIN = "http://127.0.0.1"


@pytest.fixture
def app(stages):
    return create_app(stages.config, stages.store, stages.clock)


@pytest.fixture
def graded(stages, tmp_path):
    stages.assessing = replace(stages.assessing, worker=Grader(tmp_path))
    return stages


@pytest.fixture
def stranger(app):
    return TestClient(app, base_url=ORIGIN, follow_redirects=False)


@pytest.fixture
def trail(stages):
    """`trail(action="viewed")` gives the audit trail's entries, oldest first."""
    return lambda **equal: [*AuditTrail(stages.store.index).find(**equal).values()][::-1]


@pytest.fixture
def admit(stages):
    """An account, made at its first use and named after its first role, and a secret of its."""

    def admit(*roles, name=None, full_name="Erin Okafor", blind=False, kind=Kind.SESSION):
        roles = roles or ("embryologist",)
        name, accounts = name or roles[0], Accounts(stages.store.index)
        by = Actor(name, stages.clock())
        account = accounts.with_password_hash(name)[0]
        account = account or accounts.add(name, full_name, map(Role, roles), by)
        if blind != account.blind:
            accounts.set_blind(account, blind, by)
        secret = Credentials(stages.store.index).issue(account, kind, timedelta(days=30), by)
        return accounts.named(name), secret

    return admit


@pytest.fixture
def log_in(app, admit, stages):
    """A client that sends its CSRF token, or with `token=True` an API token. See its `.user`."""

    def log_in(*roles, token=False, **account):
        client = TestClient(app, base_url=ORIGIN)
        client.user, secret = admit(*roles, kind=Kind.TOKEN if token else Kind.SESSION, **account)
        if token:
            client.headers["Authorization"] = f"Bearer {secret}"
        else:
            client.cookies.set(cookie_name(stages.config.web), secret)
            client.headers["X-CSRF-Token"] = csrf_token_of(secret)
        return client

    return log_in


@pytest.fixture
def address(app):
    """Where the app is served over a real socket."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"{ORIGIN}:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    with browser.chromium() as launched:
        yield launched


@pytest.fixture
def browse(chromium, address, admit, stages):
    """A Playwright page, logged in unless `logged_in=False`. Go to a path with `page.goto("/")`.

    `page.audit("name")` asserts that axe finds nothing serious, and saves name.png in the folder
    that $SCREENSHOTS names. A script error, a breach of the content security policy or an alert
    box fails the test.
    """
    contexts, faults = [], []

    def browse(*roles, logged_in=True, viewport=browser.LAPTOP, **account):
        context = chromium.new_context(base_url=address, viewport=viewport)
        contexts.append(context)
        if logged_in:
            cookie = {"name": cookie_name(stages.config.web), "url": address}
            context.add_cookies([cookie | {"value": admit(*roles, **account)[1]}])
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", answer)
        page.screenshot_as = lambda name: screenshot(page, name)
        page.audit = lambda name: check(page, name)
        return page

    def answer(dialog):
        if dialog.type == "alert":
            faults.append(f"alert: {dialog.message}")
        dialog.accept()

    yield browse
    for context in contexts:
        context.close()
    assert faults == []


def screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        # Hiding the caret would take an inline style.
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, caret="initial")


def check(page, name):
    screenshot(page, name)
    assert browser.serious_issues(page) == []
