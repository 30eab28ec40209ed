import pytest
from argon2 import PasswordHasher

from embryonode.store.people.accounts import Accounts
from embryonode.store.people.audit import Actor
from embryonode.web.access import passwords
from tests.web.laboratory import PASSWORD


@pytest.fixture
def erin(stages, monkeypatch):
    """A local account whose password is quick to check."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))
    by, hashed = Actor("the test", stages.clock()), passwords.hash_of(PASSWORD, "erin")
    accounts = Accounts(stages.store.index)
    return accounts.add("erin", "Erin Okafor", ["embryologist"], by, password_hash=hashed)
