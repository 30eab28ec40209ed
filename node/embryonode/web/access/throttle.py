"""Limits guesses at passwords."""

import math
import threading
from datetime import datetime, timedelta

from cachetools import LRUCache

WINDOW = timedelta(minutes=5)
FOR_A_NAME_FROM_AN_ADDRESS = 5
FOR_A_NAME = 20
"""Higher, so that one machine cannot lock a person out of the others."""
FROM_AN_ADDRESS = 30

_Key = tuple[str | None, str | None]


class Throttle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._attempts: LRUCache[_Key, list[datetime]] = LRUCache(100_000)

    def attempt(self, name: str, address: str, now: datetime) -> int:
        """The seconds to wait, or 0. It counts at once, so that parallel guesses gain nothing."""
        limits = _limits(name, address)
        with self._lock:
            recent = {
                key: [at for at in self._attempts.get(key, ()) if now - at < WINDOW]
                for key in limits
            }
            if full := [times[0] for key, times in recent.items() if len(times) >= limits[key]]:
                return math.ceil((max(full) + WINDOW - now).total_seconds())
            self._attempts.update({key: [*times, now] for key, times in recent.items()})
            return 0

    def succeeded(self, name: str, address: str, at: datetime) -> None:
        """Forgives this person's slips here, but no guess at another name or from elsewhere."""
        with self._lock:
            forgiven = {at, *self._attempts.get((name[:128], address), ())}
            for key in _limits(name, address):
                self._attempts[key] = [t for t in self._attempts.get(key, ()) if t not in forgiven]


def _limits(name: str, address: str) -> dict[_Key, int]:
    return {
        (name[:128], address): FOR_A_NAME_FROM_AN_ADDRESS,
        (name[:128], None): FOR_A_NAME,
        (None, address): FROM_AN_ADDRESS,
    }
