import unicodedata
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.store.people.credentials import Kind
from embryonode.web.access.sessions import own_page
from embryonode.web.access.throttle import Throttle
from tests.pipeline.images import image
from tests.web.laboratory import PASSWORD

ERIN = {"name": "erin", "password": PASSWORD}
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def test_without_an_account_the_page_says_how_to_make_one(stranger):
    assert "embryonode users add" in stranger.get("/login").text
    assert stranger.post("/login", data={"name": "admin", "password": "admin"}).status_code == 401


def test_a_login_returns_to_the_page_and_a_logout_ends_it_on_the_server(stranger, erin, trail):
    typed = {"name": " Erin ", "password": unicodedata.normalize("NFD", PASSWORD)}
    answer = stranger.post("/login", data=typed | {"page": "/account"})
    assert answer.headers["location"] == "/account"
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    cookie = f"embryonode={stranger.cookies['embryonode']}"
    stranger.post("/logout", data={"csrf_token": stranger.get("/session").json()["csrf"]})
    assert stranger.get("/api/me", headers={"Cookie": cookie}).status_code == 401
    assert [entry.action for entry in trail(actor="erin")] == ["logged-in", "logged-out"]


def test_a_wrong_name_and_a_wrong_password_look_the_same(stranger, erin, trail):
    script = {"Sec-Fetch-Dest": "empty"}
    wrong = [{"name": PASSWORD}, {"password": "x"}, {"password": ""}, {"name": "\0"}]
    answers = [stranger.post("/login", data=ERIN | each, headers=script) for each in wrong]
    assert len({(each.status_code, each.text) for each in answers}) == 1
    failures = trail(action="login-failed")
    assert [each.actor for each in failures[:2]] == ["an unknown person", "erin"]
    assert PASSWORD not in str(failures)


def test_after_five_wrong_passwords_even_the_right_one_waits(stranger, erin, clock, trail):
    for _ in range(5):
        assert stranger.post("/login", data=ERIN | {"password": "x"}).status_code == 401
    for name in ("erin", "ERIN "):
        answer = stranger.post("/login", data=ERIN | {"name": name})
        assert (answer.status_code, "Try again in 5 min" in answer.text) == (429, True)
    assert len(trail(action="refused")) == 1
    clock.advance(seconds=int(answer.headers["retry-after"]))
    assert stranger.post("/login", data=ERIN).status_code == 303


@pytest.mark.parametrize(
    ("guess", "allowed"), [(lambda n: ("erin", f"10.0.0.{n}"), 20), (lambda n: (f"u{n}", "a"), 30)]
)
def test_guesses_spread_over_names_or_addresses_are_limited_too(guess, allowed):
    throttle, waits = Throttle(), []
    for n in range(40):
        at = NOW + timedelta(seconds=n)
        waits.append(throttle.attempt(*guess(n), at))
        if not throttle.attempt("insider", "a", later := at + timedelta(seconds=0.5)):
            throttle.succeeded("insider", "a", later)
    assert waits.count(0) == allowed


@given(st.text("/\\\t\n.a:@%?", max_size=8) | st.text())
def test_a_login_never_leads_to_another_site(path):
    as_browsers_read_it = own_page(path).replace("\\", "/").replace("\t", "").replace("\n", "")
    assert urljoin("http://own/login", as_browsers_read_it).startswith("http://own/")


def test_a_one_time_login_works_once(stranger, admit):
    link = f"/login/once?secret={admit(kind=Kind.ONE_TIME)[1]}"
    assert "set-cookie" not in stranger.head(link).headers
    assert stranger.get(link).headers["location"] == "/"
    assert stranger.get("/api/me").status_code == 200
    stranger.cookies.clear()
    assert "has been used" in stranger.get(link).text


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(log_in, erin, stranger):
    here, elsewhere, new = log_in(name="erin"), log_in(name="erin"), "two pronuclei at dawn"
    form = {"current": PASSWORD, "password": new, "again": new}
    for wrong, message in [
        ({"current": "x"}, "current password is wrong"),
        ({"again": "x"}, "differ"),
        (dict.fromkeys(("password", "again"), "short"), "12 to 256"),
        (dict.fromkeys(("password", "again"), "ErinPassword123"), "easy to guess"),
    ]:
        assert message in here.post("/account/password", data=form | wrong).text
    assert "set-cookie" in here.post("/account/password", data=form, follow_redirects=False).headers
    assert elsewhere.get("/api/me").status_code == 401
    assert stranger.post("/login", data=ERIN).status_code == 401
    assert stranger.post("/login", data=ERIN | {"password": new}).status_code == 303


def test_blind_mode_is_kept_on_the_account_and_in_the_trail(log_in, trail):
    client = log_in()
    assert "Blind mode is on" in client.post("/account/blind", data={"blind": "true"}).text
    assert trail()[-1].detail == "embryologist: blind mode on"
    assert log_in("viewer").post("/account/blind", data={"blind": "true"}).status_code == 403


def test_a_timeout_hides_a_review_and_loses_nothing_typed(browse, erin, stages, trail):
    stages.receive(image())
    stages.run()
    page = browse(logged_in=False)
    page.goto("/account")
    page.type("#name:focus", "erin")
    page.keyboard.press("Tab")
    page.keyboard.type("wrong\n")
    page.wait_for_selector(".notice.problem")
    page.audit("login")
    page.keyboard.type(f"{PASSWORD}\n")
    page.wait_for_url("/account")
    page.audit("account")
    page.goto("/embryos/1")
    page.keyboard.press("2")
    page.wait_for_selector("#comment")

    stages.clock.advance(minutes=16)
    page.fill("#comment", "Typed after the session ended")
    page.wait_for_selector("#lock[open]")
    for _ in range(3):
        page.keyboard.press("Escape")
    page.fill("#lock-password", "wrong")
    page.keyboard.press("Enter")
    page.wait_for_selector("#lock .error:has-text('wrong')")
    assert "Testerson" not in page.inner_text("body")
    page.audit("lock")
    page.keyboard.type(f"{PASSWORD}\n")
    page.click("#sign")
    page.wait_for_selector("#review .notice.good")
    assert "Typed after the session ended" in page.text_content("#review")
    page.click("text=Log out")
    page.wait_for_url("/login")
    assert [entry.action for entry in trail(actor="erin")][-1] == "logged-out"
