"""Secrets that stand for an account: sessions, API tokens and one-time logins."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.store.database.index import Index
from embryonode.store.people.accounts import Account, account_of
from embryonode.store.people.audit import Action, Actor, record
from embryonode.store.tables.accounts import accounts, credentials

_LONGEST_LABEL = 64
_LONGEST_DAYS = 3650
_HELD = sa.select(
    accounts,
    credentials.c.id.label("number"),
    *credentials.c["kind", "label", "created_at", "used_at", "expires_at"],
).join_from(credentials, accounts)
_BY_DIGEST = _HELD.where(credentials.c.digest == sa.bindparam("digest"))


class Kind(StrEnum):
    SESSION = "session"
    TOKEN = "token"
    ONE_TIME = "one-time"


@dataclass(frozen=True)
class Credential:
    number: int
    account: Account
    kind: Kind
    label: str
    created_at: datetime
    used_at: datetime
    expires_at: datetime


class Credentials:
    def __init__(self, index: Index) -> None:
        self._index = index

    def issue(
        self, account: Account, kind: Kind, lifetime: timedelta, by: Actor, label: str = ""
    ) -> str:
        """The secret, which cannot be had again."""
        if account.disabled:
            raise EmbryonodeError(f"The account {account.name} is disabled.")
        secret = f"en_{secrets.token_urlsafe(32)}"
        values = {"account_id": account.id, "kind": kind, "label": label, "digest": _digest(secret)}
        times = {"created_at": by.at, "used_at": by.at, "expires_at": by.at + lifetime}
        spent = (credentials.c.expires_at < by.at) & (credentials.c.kind != Kind.TOKEN)
        made = {Kind.TOKEN: f"token {label!r}", Kind.ONE_TIME: "one-time login"}
        entry = (
            by.did(Action.ACCOUNT_CHANGED, detail=f"{account.name}: new {made[kind]}")
            if kind in made
            else by.did(Action.LOGGED_IN, detail=label)
        )
        with self._index.writing() as connection:
            connection.execute(sa.delete(credentials).where(spent))
            connection.execute(sa.insert(credentials).values(**values, **times))
            record(connection, entry)
        return secret

    def issue_token(self, account: Account, label: str, days: int, by: Actor) -> str:
        label = label.strip()
        account.require_local()  # The provider could not revoke a token.
        if not (0 < len(label) <= _LONGEST_LABEL and label.isprintable()):
            raise EmbryonodeError(f"Say what the token is for, in up to {_LONGEST_LABEL} letters.")
        if not 1 <= days <= _LONGEST_DAYS:
            raise EmbryonodeError(f"A token lasts from 1 to {_LONGEST_DAYS} days.")
        return self.issue(account, Kind.TOKEN, timedelta(days=days), by, label)

    def find(self, secret: str, kind: Kind, now: datetime) -> Credential | None:
        with self._index.reading() as connection:
            row = connection.execute(_BY_DIGEST, {"digest": _digest(secret)}).first()
        valid = row and row.kind == kind and now < row.expires_at and not row.disabled
        return _credential(row) if row and valid else None

    def tokens(self) -> list[Credential]:
        query = _HELD.where(credentials.c.kind == Kind.TOKEN).order_by(credentials.c.id)
        with self._index.reading() as connection:
            return [_credential(row) for row in connection.execute(query)]

    def touch(self, credential: Credential, now: datetime) -> None:
        with self._index.writing() as connection:
            its = sa.update(credentials).filter_by(id=credential.number)
            connection.execute(its.values(used_at=now))

    def end(self, credential: Credential, by: Actor) -> bool:
        """False if it had been ended already."""
        name = credential.account.name
        entry = {
            Kind.SESSION: by.did(Action.LOGGED_OUT),
            Kind.TOKEN: by.did(
                Action.ACCOUNT_CHANGED, detail=f"{name}: revoked token {credential.label!r}"
            ),
        }.get(credential.kind)
        with self._index.writing() as connection:
            ended = connection.execute(sa.delete(credentials).filter_by(id=credential.number))
            if ended.rowcount and entry:
                record(connection, entry)
            return bool(ended.rowcount)

    def revoke_token(self, number: int, by: Actor) -> None:
        if not any(self.end(each, by) for each in self.tokens() if each.number == number):
            raise EmbryonodeError(f"No token has the number {number}.")


def _digest(secret: str) -> str:
    """A random 256-bit secret needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _credential(row: sa.Row[Any]) -> Credential:
    times = (row.created_at, row.used_at, row.expires_at)
    return Credential(row.number, account_of(row), Kind(row.kind), row.label, *times)
