"""What the gate learns about a request, for the routes behind it."""

import hmac
import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from cachetools import LRUCache
from starlette.requests import Request

from embryonode.config import Config
from embryonode.pipeline.clock import Clock
from embryonode.store.folder import Store
from embryonode.store.people.audit import Action, Actor, AuditTrail, Entry
from embryonode.store.people.credentials import Credential

_ONE_LOOK = timedelta(minutes=10)
_REPEATED = (Action.VIEWED, Action.REFUSED)


class Recorder:
    """Writes the audit trail. Looking at the same thing again soon after is one entry."""

    def __init__(self, trail: AuditTrail) -> None:
        self._trail = trail
        self._lock = threading.Lock()
        self._last: LRUCache[Entry, datetime] = LRUCache(4096)

    def add(self, entry: Entry) -> None:
        if entry.action not in _REPEATED:
            self._trail.add(entry)
            return
        same = replace(entry, at=datetime.min)  # noqa: DTZ901
        with self._lock:
            if same not in self._last or entry.at - self._last[same] >= _ONE_LOOK:
                self._trail.add(entry)
                self._last[same] = entry.at


@dataclass(frozen=True)
class Console:
    """What every request shares."""

    store: Store
    config: Config
    clock: Clock
    recorder: Recorder


@dataclass(frozen=True)
class Visit:
    credential: Credential | None = None
    secret: str = field(default="", repr=False)

    @property
    def csrf_token(self) -> str:
        return csrf_token_of(self.secret) if self.credential else ""


def csrf_token_of(session_secret: str) -> str:
    return hmac.new(session_secret.encode(), b"csrf", "sha256").hexdigest()


def console_of(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


def visit_of(request: Request) -> Visit:
    return getattr(request.state, "visit", Visit())


def actor_of(request: Request, name: str | None = None) -> Actor:
    origin = request.client.host if request.client else ""
    if credential := visit_of(request).credential:
        name = name or credential.account.name
        origin += f" (token {credential.number})" * (credential.kind == "token")
    return Actor(name or "an unknown person", console_of(request).clock(), origin)
