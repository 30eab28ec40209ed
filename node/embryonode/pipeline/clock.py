"""The time, and how long to wait after a failure."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]
LONGEST_WAIT_SECONDS = 900
MAX_ATTEMPTS = 3
"""At work that a worker does. A destination has a setting of its own."""


def system_clock() -> datetime:
    return datetime.now(UTC)


def back_off(failures: int) -> timedelta:
    """1, 3, 9 seconds and so on: soon after a blip, and seldom during an outage."""
    return timedelta(seconds=min(3 ** (failures - 1), LONGEST_WAIT_SECONDS))
