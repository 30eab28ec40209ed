from urllib.request import HTTPErrorProcessor, ProxyHandler, build_opener

import pytest

from embryonode.config import WebSettings, load_config
from embryonode.errors import EmbryonodeError
from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import Actor
from embryonode.web.access.oidc import provider_of
from embryonode.web.app import create_app
from tests.peers.openid import SECRET, new_key, running_provider

ERIN = {"sub": "17", "preferred_username": "Erin", "name": "Erin Okafor"}


def groups(*names):
    return {"realm_access": {"roles": names}}


@pytest.fixture
def provider():
    with running_provider() as provider:
        provider.claims = ERIN | groups("ivf-lab", "canteen")
        yield provider


@pytest.fixture
def app(stages, provider, tmp_path):
    (tmp_path / "secret").write_text(f"\ufeff{SECRET}\r\n")
    web = WebSettings(
        oidc_issuer=provider.issuer,
        oidc_secret_file=tmp_path / "secret",
        oidc_roles_claim="realm_access.roles",
        oidc_roles={"ivf-lab": "embryologist", "it": "administrator"},
    )
    return create_app(stages.config.model_copy(update={"web": web}), stages.store, stages.clock)


class Unfollowed(HTTPErrorProcessor):
    def http_response(self, request, response):
        return response


def way_back(client):
    there = client.get("/login/oidc?next=/account").headers["location"]
    with build_opener(ProxyHandler({}), Unfollowed).open(there) as answer:
        return answer.headers["location"]


def test_each_login_takes_the_name_and_roles_from_the_provider(stranger, provider):
    assert "/login/oidc?next=" in stranger.get("/login").text
    assert stranger.get(way_back(stranger)).headers["location"] == "/account"
    first = stranger.get("/api/me").json()
    assert (first["name"], first["roles"]) == ("erin", ["embryologist"])
    provider.claims |= groups("it") | {"name": "Erin Adeyemi", "preferred_username": "eadeyemi"}
    stranger.get(way_back(stranger))
    changed = {"roles": ["administrator"], "full_name": "Erin Adeyemi"}
    assert stranger.get("/api/me").json() == first | changed


def test_the_provider_cannot_take_over_a_local_account(stranger, erin):
    stranger.get(way_back(stranger))
    me = stranger.get("/api/me").json()
    assert (me["id"] != erin.id, me["name"].startswith("erin-")) == (True, True)


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "http://127.0.0.1:1"},
        {"aud": "another-client"},
        {"nonce": "replayed"},
        {"exp": 1},
        {"name": ""},
        groups("canteen", "administrator"),
        {"realm_access": "ivf-lab"},
        "forged",
    ],
    ids=str,
)
def test_an_unfit_token_logs_nobody_in(stranger, provider, trail, fault):
    if fault == "forged":
        provider.key = new_key()
    else:
        provider.claims |= fault
    assert stranger.get(way_back(stranger)).status_code == 403
    assert stranger.get("/api/me").status_code == 401
    assert [entry.action for entry in trail()] == ["login-failed"]


def test_the_way_back_works_only_in_the_browser_that_set_out(stranger):
    anothers = way_back(stranger)
    stranger.cookies.clear()
    assert stranger.get(anothers).status_code == 401
    way_back(stranger)
    assert "mismatching_state" in stranger.get(anothers).text


def test_a_stranger_cannot_fill_the_trail(stranger, trail):
    for attempt in range(8):
        stranger.get("/login/oidc")
        assert stranger.get(f"/login/oidc/callback?error={attempt}").status_code == 403
    assert [entry.action for entry in trail()] == ["login-failed"] * 5 + ["refused"]


def test_a_disabled_account_stays_out(stranger, stages):
    stranger.get(way_back(stranger))
    accounts = Accounts(stages.store.index)
    accounts.set_disabled(accounts.named("erin"), True, Actor("the test", stages.clock()))
    assert "is disabled" in stranger.get(way_back(stranger)).text


def test_a_provider_that_is_down_is_said_to_be(stranger, provider):
    provider.shutdown()
    provider.server_close()
    assert "cannot be reached" in stranger.get("/login/oidc").text


def test_the_secret_comes_from_a_variable_or_a_file_beside_the_configuration(tmp_path, monkeypatch):
    text = '[web]\noidc_issuer = "https://id.example"\noidc_roles = { Lab = "viewer" }\n'
    (file := tmp_path / "node.toml").write_text(f'{text}oidc_secret_file = "missing"')
    with pytest.raises(EmbryonodeError, match=f"{tmp_path}/missing: No such file"):
        provider_of(load_config(file).web)
    file.write_text(text)
    monkeypatch.setenv("EMBRYONODE_WEB__OIDC_SECRET", "12345678")
    web = load_config(file).web
    assert (provider_of(web).client.client_secret, "12345678" in repr(web)) == ("12345678", False)
