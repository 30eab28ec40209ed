"""Housekeeping, at a node's start and then at intervals."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import structlog

from embryonode import logs

log = structlog.get_logger()
_FINISH_SECONDS = 10


@contextmanager
def repeating(name: str, chore: Callable[[], None], interval: timedelta) -> Iterator[None]:
    """A long one is not waited for on leaving, so it must be safe to cut short."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:
                log.error("chore failed", chore=name, error=logs.origin(error))
            stopping.wait(interval.total_seconds())

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_FINISH_SECONDS)
