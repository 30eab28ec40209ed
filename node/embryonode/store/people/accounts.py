"""Who may use the console. Each change is in the audit trail, in the same transaction."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Frozen
from embryonode.store.database.index import Index
from embryonode.store.people.audit import Action, Actor, Entry, record
from embryonode.store.tables.accounts import accounts, credentials

_NAME = re.compile(r"\w[\w.@+-]{0,127}")
_LONGEST_FULL_NAME = 64  # A DICOM person name, PS3.5 table 6.2-1.


class Role(StrEnum):
    """All but a sender may look at patients. Beyond that, none includes another."""

    VIEWER = "viewer"
    EMBRYOLOGIST = "embryologist"
    ADMINISTRATOR = "administrator"
    SENDER = "sender"
    """A PACS, which stores by STOW-RS."""


class Account(Frozen):
    id: int
    name: str
    """What they log in with. It is never changed, or given to another person."""
    full_name: str
    """What a signature shows. Never empty for an embryologist."""
    roles: frozenset[Role]
    blind: bool = False
    disabled: bool = False
    is_local: bool = True

    @property
    def signs(self) -> bool:
        return Role.EMBRYOLOGIST in self.roles

    @property
    def administers(self) -> bool:
        return Role.ADMINISTRATOR in self.roles

    @property
    def role_names(self) -> str:
        return ", ".join(role for role in Role if role in self.roles)

    def require_local(self) -> None:
        if not self.is_local:
            raise EmbryonodeError(
                f"The identity provider decides the name, roles and login of {self.name}. Here "
                "the account can only be disabled."
            )


def plain_name(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().lower()


def account_of(row: sa.Row[Any]) -> Account:
    return Account(
        id=row.id,
        name=row.name,
        full_name=row.full_name,
        roles=row.roles.split(),
        blind=row.blind,
        disabled=row.disabled,
        is_local=row.identity is None,
    )


class Accounts:
    def __init__(self, index: Index) -> None:
        self._index = index

    def all(self) -> list[Account]:
        with self._index.reading() as connection:
            rows = connection.execute(sa.select(accounts).order_by(accounts.c.name))
            return [account_of(row) for row in rows]

    def any_has_a_password(self) -> bool:
        query = sa.select(accounts.c.id).where(accounts.c.password_hash.is_not(None))
        with self._index.reading() as connection:
            return connection.scalar(query.limit(1)) is not None

    def named(self, name: str) -> Account:
        account, _ = self.with_password_hash(name)
        if account is None:
            raise EmbryonodeError(f"No account is named {name!r}.")
        return account

    def with_password_hash(self, name: str) -> tuple[Account | None, str | None]:
        row = self._row(name=plain_name(name)) if _NAME.fullmatch(plain_name(name)) else None
        return (account_of(row), row.password_hash) if row else (None, None)

    def with_identity(self, identity: str) -> Account | None:
        row = self._row(identity=identity)
        return account_of(row) if row else None

    def check_new(self, name: str, full_name: str, roles: Iterable[Role]) -> None:
        """What `add` would refuse, for saying so before a password is typed."""
        if not _NAME.fullmatch(name := plain_name(name)):
            raise EmbryonodeError(
                "A user name has up to 128 letters, digits and the signs . @ + - _, with no "
                "space, and starts with a letter or digit."
            )
        if self._row(name=name):
            raise _taken(name)
        _checked(full_name, roles)

    def add(
        self,
        name: str,
        full_name: str,
        roles: Iterable[Role],
        by: Actor,
        *,
        password_hash: str | None = None,
        identity: str | None = None,
    ) -> Account:
        name, roles = plain_name(name), set(roles)
        self.check_new(name, full_name, roles)
        values = _checked(full_name, roles) | {"password_hash": password_hash, "identity": identity}
        try:
            with self._index.writing() as connection:
                insert = sa.insert(accounts).values(
                    name=name, blind=False, disabled=False, **values
                )
                added = account_of(connection.execute(insert.returning(accounts)).one())
                record(connection, _entry(by, added, f"added as {_described(added)}"))
        except sa.exc.IntegrityError:
            raise _taken(name) from None
        return added

    def describe(self, account: Account, full_name: str, roles: Iterable[Role], by: Actor) -> None:
        roles = frozenset(roles)
        values = _checked(full_name, roles)
        changed = account.model_copy(update=values | {"roles": roles})
        if changed != account:
            self._update(account, by, f"now {_described(changed)}", None, **values)

    def set_password(self, account: Account, password_hash: str, by: Actor) -> None:
        """It ends the account's sessions. Its API tokens stay."""
        account.require_local()
        sessions = credentials.c.kind != "token"
        self._update(account, by, "new password", sessions, password_hash=password_hash)

    def set_disabled(self, account: Account, disabled: bool, by: Actor) -> None:
        """Disabling ends its sessions and revokes its tokens."""
        ended = sa.true() if disabled else None
        self._update(account, by, "disabled" if disabled else "enabled", ended, disabled=disabled)

    def set_blind(self, account: Account, blind: bool, by: Actor) -> None:
        self._update(account, by, f"blind mode {'on' if blind else 'off'}", blind=blind)

    def _row(self, **equal: str) -> sa.Row[Any] | None:
        with self._index.reading() as connection:
            return connection.execute(sa.select(accounts).filter_by(**equal)).first()

    def _update(
        self,
        account: Account,
        by: Actor,
        what: str,
        ended: sa.ColumnElement[bool] | None = None,
        **values: object,
    ) -> None:
        with self._index.writing() as connection:
            connection.execute(sa.update(accounts).filter_by(id=account.id).values(**values))
            if ended is not None:
                theirs = sa.delete(credentials).filter_by(account_id=account.id)
                connection.execute(theirs.where(ended))
            record(connection, _entry(by, account, what))


def _checked(full_name: str, roles: Iterable[Role]) -> dict[str, str | None]:
    roles, full_name = set(roles), " ".join(unicodedata.normalize("NFC", full_name).split())
    if not roles:
        raise EmbryonodeError(f"An account needs a role: {', '.join(Role)}.")
    if Role.EMBRYOLOGIST in roles and not full_name:
        raise EmbryonodeError("An embryologist needs a full name, since a signature shows it.")
    unfit = any(each in "\\=" or unicodedata.category(each) in ("Cc", "Cs") for each in full_name)
    if unfit or len(full_name) > _LONGEST_FULL_NAME:
        raise EmbryonodeError(
            f"DICOM limits a full name to {_LONGEST_FULL_NAME} characters, without \\ or =."
        )
    return {"full_name": full_name, "roles": " ".join(sorted(roles))}


def _taken(name: str) -> EmbryonodeError:
    return EmbryonodeError(f"Another account is already named {name!r}.")


def _described(account: Account) -> str:
    return f"{account.role_names} ({account.full_name or 'no full name'})"


def _entry(by: Actor, account: Account, what: str) -> Entry:
    return by.did(Action.ACCOUNT_CHANGED, detail=f"{account.name}: {what}")
