"""Takes a kept record to the analysis worker as its outline and memo."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from embryonode.analysis import resuming
from embryonode.analysis.worker import AnalysisWorker
from embryonode.domain.results import Analysis
from embryonode.pipeline.kept import KeptRecord
from embryonode.store.place import Place
from embryonode.worker import WorkerError, WorkerStoppedError


@dataclass(frozen=True)
class Resuming:
    worker: AnalysisWorker
    place: Place

    def analyse(self, record: KeptRecord, *, only: Collection[str] | None = None) -> Analysis:
        names = None if only is None else tuple(only)
        call: Any = partial(resuming.analyse, self._indexed(record), record.memo.text, names)
        analysis, record.memo.text = self.worker._in_turn(call)
        return cast(Analysis, analysis)

    def shadow(self, record: KeptRecord, live: Analysis, plugin: str) -> Analysis:
        call: Any = partial(resuming.shadow, self._indexed(record), live, plugin)
        return cast(Analysis, self.worker._in_turn(call))

    def _indexed(self, record: KeptRecord) -> resuming.IndexedRecord:
        return resuming.IndexedRecord(record.specimen, record.outline.moments, self.place)

    def let_go(self) -> None:
        with suppress(WorkerError, WorkerStoppedError):
            self.worker._in_turn(cast(Any, resuming.let_go))
