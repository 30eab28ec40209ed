import io
from pathlib import Path

import pytest

from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own, visit
from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import AuditTrail
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.store.place import Place
from embryonode.web.access.passwords import matches

PASSWORD = "two pronuclei at dawn"
ERIN = ("erin", "--role", "Embryologist", "--full-name", "Erin Okafor")


@pytest.fixture
def users(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def users(*arguments, typed=f"{PASSWORD}\r\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return run("users", *arguments)

    return users


def test_the_first_account_may_come_before_the_node_and_no_secret_is_stored(users):
    assert users("add", *ERIN)[:2] == (0, "Added erin: embryologist.\n")
    token = users("token", "erin", "--label", "LIMS")[1].strip()
    with visit(Place(Path("var"))) as store:
        _, hashed = Accounts(store.index).with_password_hash("erin")
        assert Credentials(store.index).find(token, Kind.TOKEN, system_clock()).label == "LIMS"
    assert (hashed.startswith("$argon2id$"), matches(PASSWORD, hashed)) == (True, True)
    stored = b"".join(path.read_bytes() for path in Path("var").glob("index*"))
    assert (PASSWORD.encode() in stored, token.encode() in stored) == (False, False)


def test_every_change_is_audited_beside_a_running_node(users):
    with own(Place(Path("var"))) as store:
        users("add", *ERIN, "--no-password")
        users("change", "erin", "--role", "viewer,administrator")
        users("password", "erin")
        users("token", "erin")
        assert "token 1: API, expires" in users("list")[1]
        assert [users("revoke", 1)[0] for _ in "12"] == [0, 1]
        users("disable", "erin")
        assert "viewer, administrator, disabled" in users("list")[1]
        assert "is disabled" in users("token", "erin")[2]
        users("enable", "erin")
        entries = reversed(AuditTrail(store.index).find().values())
    words = ["added", "now", "new", "new", "revoked", "disabled", "enabled"]
    assert [entry.detail.split()[1] for entry in entries] == words


@pytest.mark.parametrize(
    ("arguments", "typed", "message"),
    [
        (("add", "ERIN", "--role", "viewer"), PASSWORD, "already named 'erin'"),
        (("add", "bo", "--role", "embryologist"), PASSWORD, "needs a full name"),
        (("add", "bo", "--role", "admin"), PASSWORD, "The roles are viewer,"),
        (("add", "the node", "--role", "viewer"), PASSWORD, "with no space"),
        (("add", "bo", "--role", "viewer"), "", "12 to 256 characters"),
        (("change", "erin", "--full-name", " "), "", "needs a full name"),
        (("change", "erin", "--full-name", "A\\B"), "", "DICOM limits a full name"),
        (("disable", "bo"), "", "No account is named 'bo'"),
        (("token", "erin", "--days", "0"), "", "from 1 to 3650 days"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(users, arguments, typed, message):
    users("add", *ERIN, "--no-password")
    before = users("list")
    status, _, error = users(*arguments, typed=typed)
    assert (status, message in error, users("list")) == (1, True, before)
