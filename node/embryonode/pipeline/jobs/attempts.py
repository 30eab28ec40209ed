"""When a worker's failed work is tried again. A destination has settings of its own."""

from datetime import datetime

from embryonode.store.outbox.outages import back_off

MAX_ATTEMPTS = 3


def next_attempt(failures: int, now: datetime) -> datetime | None:
    """None once it is given up."""
    return now + back_off(failures) if failures < MAX_ATTEMPTS else None
