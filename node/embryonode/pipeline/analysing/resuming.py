"""Takes a kept record to the analysis worker, which reads only the stacks that it decodes."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial

from embryonode.analysis.sealed import SealedRecord, SealedStack
from embryonode.analysis.worker import Resumes
from embryonode.domain.embryo import FocalStack
from embryonode.domain.outline import Moment
from embryonode.domain.results import Analysis
from embryonode.intake.assembly.continuing import opened
from embryonode.pipeline.analysing.kept import KeptRecord
from embryonode.store.database.index import Index
from embryonode.store.files import Files
from embryonode.store.place import Place
from embryonode.store.received import holdings
from embryonode.worker import WorkerError, WorkerStoppedError

_FEW_STACKS = 24
_index_at = cache(Index)


@dataclass(frozen=True)
class Resuming:
    worker: Resumes
    place: Place
    making_room: Callable[[], AbstractContextManager[None]] = nullcontext
    """For many stacks that the memo does not know, whose tokens fill the worker's caches."""

    def analyse(self, record: KeptRecord, *, only: Collection[str] | None = None) -> Analysis:
        unknown = record.gained if record.memo.text else len(record.stacks)
        with self.making_room() if unknown > _FEW_STACKS else nullcontext():
            analysis, memo = self.worker.resume(self._sealed(record), record.memo.text, only)
        record.memo.text = memo if len(record.stacks) > 1 else None  # Most stills stay alone.
        return analysis

    def shadow(self, record: KeptRecord, live: Analysis, plugin: str) -> Analysis:
        return self.worker.shadow(self._sealed(record), live, plugin)

    def let_go(self) -> None:
        with suppress(WorkerError, WorkerStoppedError):
            self.worker.let_go()

    def _sealed(self, record: KeptRecord) -> SealedRecord:
        def sealed(moment: Moment) -> SealedStack:
            hours, read = moment.hours_post_insemination, partial(_read, self.place, moment)
            return SealedStack(hours, moment.pixel_size_um, moment.content, read)

        return SealedRecord(record.specimen, tuple(map(sealed, record.outline.moments)))


def _read(place: Place, moment: Moment) -> FocalStack:
    """In the worker. Without corrections, none of which changes what a plane shows."""
    with _index_at(place).reading() as connection:
        stored = holdings.numbered(connection, Files(place.data_dir), moment.objects, ())
    return opened(moment, stored)
