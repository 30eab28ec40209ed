"""Assembled records, kept for the pages: a long recording takes longer than a page may."""

import threading
from collections import OrderedDict
from contextlib import suppress

import sqlalchemy as sa
from cachetools import LRUCache

from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.outline import Outline
from embryonode.intake.assembly.continuing import Assembly, continued, outlined
from embryonode.intake.refusals import HeldError
from embryonode.pipeline.analysing.kept import KeptRecord, kept_record
from embryonode.store.folder import Store
from embryonode.store.received import outlines
from embryonode.store.received.holdings import RemovedError
from embryonode.store.received.outlines import Holding
from embryonode.store.reviewed import corrections
from embryonode.store.tables import embryos

KEPT_IMAGES = 100_000
"""Twenty embryos of five days, with seven planes every ten minutes."""
_KEPT_OUTLINES = 16
"""For recordings that are arriving, and have no outline in the index yet."""
_Key = tuple[int, int, int]


class Records:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: OrderedDict[_Key, Assembly] = OrderedDict()
        self._unassessed: LRUCache[tuple[int, int], Outline] = LRUCache(_KEPT_OUTLINES)
        self._images = 0
        self._lock = threading.Lock()
        self._assembling = threading.Lock()

    def get(self, embryo_id: int, corrected: int, last_object: int) -> EmbryoRecord | None:
        """As it was once that object had come.

        None if it had no images that agree, or if it has been corrected since.
        """
        key = embryo_id, corrected, last_object
        if kept := self._recall(key):
            return kept.record
        with self._assembling:  # A page asks for many images of one record at once.
            if kept := self._recall(key) or self._assembled(key):
                self._keep(key, kept)
        return kept and kept.record

    def lazy(self, embryo_id: int, corrected: int, last_object: int) -> KeptRecord | None:
        """The same, for a worklist that reads few stacks of each of many embryos."""
        with self._store.index.reading() as connection:
            stored = outlines.of(connection, embryo_id)
        key = embryo_id, corrected, last_object
        with self._lock:
            known = stored, self._unassessed.get(key[:2])
        earlier = (each for each in known if each and each.last_object <= last_object)
        outline = max(earlier, key=lambda each: each.last_object, default=None)
        holding, record = self._holding(key), None
        with suppress(HeldError, RemovedError):
            record = kept_record(holding, outline) if holding else None
        if record is None or not self._holding(key):
            return None
        with self._lock:
            self._unassessed[key[:2]] = record.outline
        return record

    def _assembled(self, key: _Key) -> Assembly | None:
        """A live recording gains a stack every few minutes, and only that is read."""
        with self._lock:
            before = max((k for k in self._kept if k[:2] == key[:2] and k < key), default=None)
        old = self._recall(before) if before else None
        holding, found = self._holding(key), None
        with suppress(HeldError, RemovedError):
            if holding and old:
                gained = holding.after(old.outline.last_object)
                if grown := continued(old.outline, gained, holding.numbered):
                    found = grown.after(old.record)
            if holding and not found:
                found = outlined(holding.after(0))
        if found and before and old:
            with self._lock:
                self._images -= self._kept.pop(before).outline.images
        return found if found and self._holding(key) else None

    def _holding(self, key: _Key) -> Holding | None:
        (embryo_id, corrected, last), store = key, self._store
        with store.index.reading() as connection:
            now = connection.scalar(sa.select(embryos.c.corrected).where(embryos.c.id == embryo_id))
            made = corrections.around(connection, embryo_id)
        return (
            Holding(store.index, store.files, embryo_id, made, last) if now == corrected else None
        )

    def _recall(self, key: _Key) -> Assembly | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def _keep(self, key: _Key, assembly: Assembly) -> None:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = assembly
                self._images += assembly.outline.images
            while self._images > KEPT_IMAGES and len(self._kept) > 1:
                self._images -= self._kept.popitem(last=False)[1].outline.images
