"""Values that are computed once, and kept while there is room. Threads may share them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from embryonode.sdk import Location

_ENTRY_OVERHEAD_BYTES = 448
"""A key of 16 bytes, an array's header, and their places in the cache's three tables."""
T = TypeVar("T")


def _size(value: Any) -> int:
    held = value.outline if isinstance(value, Location) else value
    return int(getattr(held, "nbytes", 0)) + _ENTRY_OVERHEAD_BYTES


class Cache:
    def __init__(self, most_bytes: int) -> None:
        self._values: LRUCache[Hashable, Any] = LRUCache(most_bytes, _size)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._values)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._values.get(key)

    def keep(self, key: Hashable, value: object) -> None:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False  # Every plugin is given this same array.
        if _size(value) <= self._values.maxsize:
            with self._lock:
                self._values[key] = value

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T | None = self.get(key)
        if value is None:
            self.keep(key, value := compute())
        return value
