"""The audit trail: who did what, to which embryo or cohort. The database keeps it append-only."""

from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from embryonode.store.database.index import Index
from embryonode.store.tables.accounts import audit

THE_NODE = "the node"


class Action(StrEnum):
    LOGGED_IN = "logged-in"
    LOGIN_FAILED = "login-failed"
    LOGGED_OUT = "logged-out"
    REFUSED = "refused"
    ACCOUNT_CHANGED = "account-changed"
    VIEWED = "viewed"
    EXPORTED = "exported"
    UPLOADED = "uploaded"
    CHANGED = "changed"
    SIGNED = "signed"
    RETRIED = "retried"
    DISCARDED = "discarded"
    RECEIVED = "received"
    PULLED = "pulled"
    ANALYSED = "analysed"
    SUMMARISED = "summarised"
    DELIVERED = "delivered"
    GAVE_UP = "gave-up"
    EXPIRED = "expired"
    ERASED = "erased"
    BACKED_UP = "backed-up"
    RESTORED = "restored"
    ASKED_FOR_LIME = "asked-for-lime"
    TRAINING_STARTED = "training-started"
    TRAINING_STOPPED = "training-stopped"
    MODEL_PROMOTED = "model-promoted"
    MODEL_ROLLED_BACK = "model-rolled-back"


@dataclass(frozen=True)
class Actor:
    """Who acts, and when."""

    name: str
    """An account's name. Whatever is no account has a space in its name, as "the node" does."""
    at: datetime
    origin: str = ""
    """A network address, or a sender's AE title."""

    def did(
        self, action: str, *, embryo: int | None = None, cohort: int | None = None, detail: str = ""
    ) -> "Entry":
        return Entry(self.at, self.name, action, embryo, cohort, detail, self.origin)


@dataclass(frozen=True)
class Entry:
    at: datetime
    actor: str
    action: str
    embryo: int | None
    cohort: int | None
    detail: str
    """Nothing can be taken out of the trail, so it should hold no patient's name or ID."""
    origin: str


def record(connection: sa.Connection, entry: Entry) -> None:
    """In the transaction that makes the change, so that neither is kept without the other."""
    connection.execute(sa.insert(audit).values(**asdict(entry)))


def last_detail(connection: sa.Connection, action: str, embryo: int) -> str | None:
    query = sa.select(audit.c.detail).filter_by(action=action, embryo=embryo)
    detail: str | None = connection.scalar(query.order_by(audit.c.id.desc()).limit(1))
    return detail


class AuditTrail:
    def __init__(self, index: Index) -> None:
        self._index = index

    def add(self, entry: Entry) -> None:
        with self._index.writing() as connection:
            record(connection, entry)

    def find(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        before: int | None = None,
        limit: int = 100,
        **equal: str | int | None,
    ) -> dict[int, Entry]:
        """By number, newest first. `equal` names fields of an entry, and None matches any."""
        query = sa.select(audit).order_by(audit.c.id.desc()).limit(limit)
        query = query.filter_by(**{key: value for key, value in equal.items() if value is not None})
        if since:
            query = query.where(audit.c.at >= since)
        if until:
            query = query.where(audit.c.at < until)
        if before:
            query = query.where(audit.c.id < before)
        with self._index.reading() as connection:
            return {number: Entry(*fields) for number, *fields in connection.execute(query)}
