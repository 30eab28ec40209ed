"""Assembled records, kept for the pages: a long recording takes longer than a page may."""

import threading
from collections import OrderedDict
from contextlib import suppress

import sqlalchemy as sa

from embryonode.domain.embryo import EmbryoRecord
from embryonode.intake.grouping import HeldError, assemble, continued
from embryonode.store import corrections, holdings
from embryonode.store.folder import Store
from embryonode.store.tables import embryos

KEPT_IMAGES = 100_000
"""Twenty embryos of five days, with seven planes every ten minutes."""
_Key = tuple[int, int, int]


class Records:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: OrderedDict[_Key, tuple[EmbryoRecord, int]] = OrderedDict()
        self._images = 0
        self._lock = threading.Lock()
        self._assembling = threading.Lock()

    def get(self, embryo_id: int, corrected: int, last_object: int) -> EmbryoRecord | None:
        """As it was once that object had come.

        None if it had no images that agree, or if it has been corrected since.
        """
        key = embryo_id, corrected, last_object
        if record := self._recall(key):
            return record
        with self._assembling:  # A page asks for many images of one record at once.
            record = self._recall(key) or self._grown(key) or self._assembled(key)
            if record:
                self._keep(key, record)
        return record

    def _grown(self, key: _Key) -> EmbryoRecord | None:
        """A live recording gains a stack every few minutes, and only that is read."""
        with self._lock:
            before = max((k for k in self._kept if k[:2] == key[:2] and k < key), default=None)
        if before is None or (old := self._recall(before)) is None:
            return None
        gained = self._assembled(key, after=before[2])
        if record := gained and continued(old, gained):
            with self._lock:
                self._images -= self._kept.pop(before)[1]
        return record

    def _assembled(self, key: _Key, after: int = 0) -> EmbryoRecord | None:
        (embryo_id, corrected, last), files = key, self._store.files
        with self._store.index.reading() as connection:
            now = connection.scalar(sa.select(embryos.c.corrected).where(embryos.c.id == embryo_id))
            made = corrections.around(connection, embryo_id)
            stored = holdings.in_use(connection, files, embryo_id, made, after=after, through=last)
        if now == corrected and any(each.instance.frames for each in stored):
            with suppress(HeldError):
                return assemble(stored)
        return None

    def _recall(self, key: _Key) -> EmbryoRecord | None:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def _keep(self, key: _Key, record: EmbryoRecord) -> None:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = record, sum(len(stack.planes) for stack in record.stacks)
                self._images += self._kept[key][1]
            while self._images > KEPT_IMAGES and len(self._kept) > 1:
                self._images -= self._kept.popitem(last=False)[1][1]
