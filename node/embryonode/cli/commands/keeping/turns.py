"""A backup, an erasure and retention never run at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from embryonode.store.folder import Store


@contextmanager
def in_turn(store: "Store") -> Iterator[None]:
    from filelock import Timeout

    from embryonode.store.keeping.turn import turn

    lock = turn(store.place.data_dir)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        print("Waiting for a backup, an erasure or retention to end.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield
