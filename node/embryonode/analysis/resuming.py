"""What the worker does with an outline: it reads from the index only the stacks that it decodes."""

import ctypes
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple, cast

from embryonode.analysis.memo import Memo
from embryonode.analysis.sealed import SealedRecord
from embryonode.domain.embryo import FocalStack, Specimen
from embryonode.domain.outline import Moment
from embryonode.domain.results import Analysis
from embryonode.intake.continuing import opened
from embryonode.store import holdings
from embryonode.store.files import Files
from embryonode.store.index import Index
from embryonode.store.place import Place

_index_at = cache(Index)
_node_version = cache(lambda: metadata.version("embryonode"))


@dataclass(frozen=True, slots=True)
class _IndexedStack:
    hours_post_insemination: float | None
    pixel_size_um: float | None
    content: str
    moment: Moment
    place: Place

    def open(self) -> FocalStack:
        """Without corrections, none of which changes what a plane shows."""
        with _index_at(self.place).reading() as connection:
            files = Files(self.place.data_dir)
            return opened(
                self.moment, holdings.numbered(connection, files, self.moment.objects, ())
            )


class IndexedRecord(NamedTuple):
    specimen: Specimen
    moments: tuple[Moment, ...]
    place: Place

    def sealed(self) -> SealedRecord:
        stacks = (
            _IndexedStack(m.hours_post_insemination, m.pixel_size_um, m.content, m, self.place)
            for m in self.moments
        )
        return SealedRecord(self.specimen, cast(Any, tuple(stacks)))


def analyse(
    record: IndexedRecord, memo: str | None, only: Collection[str] | None, runner: Any
) -> tuple[Analysis, str | None]:
    """And the memo for its next analysis. A still has no next."""
    results = None
    if work := getattr(runner, "_work", None):
        plugins = sorted((each.name, each.version) for each in runner._plugins.analysers)
        shared = [each.identity.sha256 for each in (work.localiser, work.backbone, work.draft)]
        results = work.results = Memo(repr((_node_version(), plugins, shared)), memo)
    analysis = runner.analyse(record.sealed(), only=only)
    return analysis, results.written() if results is not None and len(record.moments) > 1 else None


def let_go(runner: Any) -> None:
    """Of the last embryo's pictures and tokens, whose results its memo has.

    The allocator would keep their memory, which the explanation that may follow needs.
    """
    if work := getattr(runner, "_work", None):
        work.turn_to("")
        ctypes.CDLL(None).malloc_trim(0)


def shadow(record: IndexedRecord, live: Analysis, plugin: str, runner: Any) -> Analysis:
    return cast(Analysis, runner.shadow(record.sealed(), live, plugin))
