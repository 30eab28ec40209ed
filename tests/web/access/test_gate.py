import logging
import re

import pytest
from fastapi import Request
from fastapi.routing import iter_route_contexts

from embryonode import logs
from embryonode.config import WebSettings
from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import Actor
from embryonode.web.access.dependencies import Audit
from embryonode.web.access.gate import DICOMWEB, PUBLIC
from tests.pipeline.images import image

BLIND_OFF = {"url": "/account/blind", "data": {"blind": "false"}, "follow_redirects": False}


def every_route(app):
    """Each method and path behind the login, with 1 for every parameter."""
    found = {
        (method, re.sub(r"{.*?}", "1", route.path))
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ()
        if route.path not in PUBLIC
    }
    assert {("GET", "/admin/users/1"), ("POST", "/logout")} <= found
    return sorted(found)


def refusal_at(path):
    """STOW-RS knows nobody by a cookie."""
    return 401 if path.startswith(DICOMWEB) else 403


def test_no_route_tells_a_stranger_anything(app, stages, stranger):
    stages.receive(image())
    stages.run()
    for method, path in every_route(app):
        for headers in ({}, {"Authorization": "Bearer en_wrong", "Cookie": "embryonode=wrong"}):
            answer = stranger.request(method, path, headers=headers)
            to_login = answer.headers.get("location", "").startswith("/login?")
            assert answer.status_code == 401 or to_login, (method, path)
            assert "Testerson" not in answer.text
    assert stranger.get("/static/../templates/base.html").status_code in (303, 404)
    assert stranger.get("/static/%2e%2e/app.py").status_code == 404


def test_no_route_changes_anything_without_the_csrf_token(app, log_in):
    client = log_in("embryologist", "administrator")
    client.headers["X-CSRF-Token"] = log_in("viewer").headers["X-CSRF-Token"]
    for method, path in every_route(app):
        if method not in ("GET", "HEAD"):
            assert client.request(method, path).status_code == refusal_at(path), (method, path)


def test_a_viewer_can_change_only_their_own_account(app, log_in, stages):
    stages.receive(image())
    stages.run()
    client = log_in("viewer")
    for method, path in every_route(app):
        own = path.startswith(("/account", "/session", "/logout"))
        if method not in ("GET", "HEAD") and not own:
            assert client.request(method, path).status_code == refusal_at(path), (method, path)


def test_administration_is_closed_to_an_embryologist(app, log_in, trail):
    client = log_in("embryologist")
    for method, path in every_route(app):
        if path.startswith(("/admin", "/api/status", "/api/retry", "/api/audit")):
            assert client.request(method, path).status_code == 403, (method, path)
    assert ("embryologist", "GET /admin") in [(e.actor, e.detail) for e in trail(action="refused")]


def test_the_token_may_be_a_field_of_the_form(log_in):
    client = log_in()
    token = client.headers.pop("X-CSRF-Token")
    assert client.post(**BLIND_OFF).status_code == 403
    for sent, status in [("é", 403), (token, 303)]:
        form = {"data": {"blind": "false", "csrf_token": sent}}
        assert client.post(**BLIND_OFF | form).status_code == status


@pytest.mark.parametrize(
    "header",
    [{"Origin": "http://127.0.0.1:81"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_post_from_another_site_is_refused_even_at_login(log_in, stranger, header):
    assert log_in().post(**BLIND_OFF, headers=header).status_code == 403
    assert stranger.post("/login", headers=header).status_code == 403
    assert stranger.post("/login", headers={"Origin": "http://127.0.0.1"}).status_code == 401


def test_what_a_page_fetches_by_itself_does_not_keep_the_session(log_in, clock):
    client = log_in()
    for headers in ({"HX-Request": "true"}, {"Sec-Fetch-Dest": "image"}, {"Accept": "image/*"}):
        clock.advance(minutes=4.5)
        assert client.get("/account", headers=headers).status_code == 200
    clock.advance(minutes=2)
    assert client.get("/account").url.path == "/login"
    assert client.post("/session").status_code == 401


def test_working_keeps_the_session_for_twelve_hours_at_most(stranger, erin, clock):
    stranger.post("/login", data={"name": "erin", "password": "zona pellucida café"})
    answers = []
    for _ in range(52):
        clock.advance(minutes=14)
        answers.append(stranger.get("/account").status_code)
    assert answers == [200] * 51 + [303]


def test_a_token_opens_only_the_api_and_needs_no_csrf_token(log_in, clock, trail):
    client = log_in("administrator", token=True)
    clock.advance(days=29)
    assert client.get("/api/me").json()["roles"] == ["administrator"]
    assert client.post("/api/retry", json={}).status_code == 200
    assert trail(action="retried")[0].origin.endswith("(token 1)")
    assert client.get("/admin").url.path == "/login"
    clock.advance(days=2)
    assert client.get("/api/me").status_code == 401
    assert trail(action="refused")[0].detail == "an invalid API token"


def test_a_session_is_no_token(admit, stranger):
    headers = {"Authorization": f"Bearer {admit()[1]}"}
    assert stranger.get("/api/me", headers=headers).status_code == 401


def test_a_change_of_role_or_a_disabling_applies_at_once(log_in, stages):
    client, program = log_in("administrator"), log_in("administrator", token=True)
    accounts, by = Accounts(stages.store.index), Actor("the test", stages.clock())
    accounts.describe(client.user, "", ["viewer"], by)
    assert client.get("/admin").status_code == 403
    accounts.set_disabled(client.user, True, by)
    accounts.set_disabled(client.user, False, by)
    assert [each.get("/api/me").status_code for each in (client, program)] == [401, 401]


def test_a_body_is_limited_by_who_sends_it(app, log_in, stranger):
    @app.post("/length")
    async def length(request: Request):
        return len(await request.body())

    assert stranger.post("/login", data={"name": "x" * 20_000}).status_code == 413
    client, large = log_in(), b"x" * (2 << 20)
    assert "limit of 1,024 kB" in client.post("/length", content=large).text
    assert client.post("/length", content=iter([large])).status_code == 413
    assert client.post("/length", files={"image": large}).json() > len(large)
    assert log_in("viewer").post("/length", files={"image": large}).status_code == 413


def test_every_answer_is_protected_and_kept_from_shared_caches(log_in, stranger):
    for answer in (stranger.get("/"), log_in().get("/account"), log_in().get("/api/nothing")):
        assert answer.headers["cache-control"] == "no-store"
        assert answer.headers["x-content-type-options"] == "nosniff"
        policy = answer.headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]", 200), ("[::1]:9", 200), ("127.0.0.1.example", 421), ("", 421)],
)
def test_only_its_own_names_are_answered(stranger, host, status):
    assert stranger.get("/login", headers={"Host": host}).status_code == status


def test_a_search_is_not_carried_to_the_login_page(stranger):
    assert stranger.get("/?q=Testerson").headers["location"] == "/login?next=%2F"


def test_a_fault_shows_and_logs_no_message(app, log_in, capfd, monkeypatch):
    @app.get("/fault")
    def fault():
        raise KeyError("Testerson")

    monkeypatch.setattr(logging.root, "handlers", [])
    logs.configure()
    answer, logged = log_in().get("/fault"), capfd.readouterr().err
    assert (answer.status_code, "KeyError at test_gate.py" in logged) == (500, True)
    assert "Testerson" not in answer.text + logged


def test_looking_again_soon_is_one_entry(app, log_in, trail, clock):
    @app.get("/look/{embryo}")
    def look(embryo: int, audit: Audit):
        audit("viewed", embryo=embryo)

    client = log_in()
    for minutes, embryo in [(0, 1), (1, 1), (1, 2), (9, 1)]:
        clock.advance(minutes=minutes)
        client.get(f"/look/{embryo}")
    log_in("viewer").get("/look/1")
    assert [(entry.actor[0], entry.embryo) for entry in trail(action="viewed")] == [
        *[("e", 1), ("e", 2), ("e", 1)],
        ("v", 1),
    ]


HTTPS = {"url": "https://embryos.example"}
PROVIDER = {"oidc_issuer": "https://id.example", "oidc_roles": {"a": "viewer"}, "oidc_secret": "s"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"host": "0.0.0.0"}, "other machines can reach 0.0.0.0"),
        (HTTPS, "other machines can reach https://embryos.example"),
        ({"tls_key": "key.pem"}, "set both"),
        ({"trusted_proxies": ["10.0.0.1"]}, "set `url`"),
        ({"trusted_proxies": ["10.0.0.1"], "url": "http://embryos.example"}, "with https"),
        ({"trusted_proxies": ["10.0.0.1"], "url": "https://a.example/embryos"}, "no path"),
        ({"trusted_proxies": ["0.0.0.0/0"], **HTTPS}, "not every address"),
        ({"oidc_client_id": "x"}, "need `oidc_issuer`"),
        (PROVIDER | {"oidc_issuer": "http://id.example"}, "must be an https"),
        (PROVIDER | {"oidc_roles": {}}, "set `oidc_roles`"),
        (PROVIDER | {"oidc_secret": None}, "EMBRYONODE_WEB__OIDC_SECRET"),
    ],
)
def test_unsafe_or_partial_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        WebSettings(**settings)
