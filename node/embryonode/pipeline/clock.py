"""The time, and how long to wait after a failure."""

from collections.abc import Callable
from datetime import UTC, datetime

from embryonode.store.outbox.outages import back_off

__all__ = ["MAX_ATTEMPTS", "Clock", "back_off", "system_clock"]

Clock = Callable[[], datetime]
MAX_ATTEMPTS = 3
"""At work that a worker does. A destination has a setting of its own."""


def system_clock() -> datetime:
    return datetime.now(UTC)
