"""The plugins in processes of their own: a warm one to analyse, and an idle one to explain."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, Protocol, cast

from embryonode.analysis.allowance import ALLOWANCE, Allowance
from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.loading.settings import Settings
from embryonode.analysis.sealed import Record, SealedRecord
from embryonode.analysis.starting import import_monai, starting
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.sdk import Explanation, Guidance
from embryonode.worker import Worker

_EXPLANATION_SECONDS = 3600
"""Long, since it gets no share of a busy processor."""
_EXPLANATION_PATIENCE = 10


class Resumes(Protocol):
    def resume(
        self, record: SealedRecord, memo: str | None, only: Collection[str] | None
    ) -> tuple[Analysis, str]: ...

    def shadow(self, record: SealedRecord, live: Analysis, plugin: str) -> Analysis: ...

    def let_go(self) -> None: ...


class Explains(Protocol):
    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation: ...


class Runs(Resumes, Explains, Protocol):
    def analyse(self, record: Record, *, only: Collection[str] | None = None) -> Analysis: ...

    def guidance(self) -> Sequence[Guidance]: ...


def warm_runner(
    models_dir: Path, models: Callable[[], Mapping[str, Path]], settings: Settings
) -> Runs:
    """The enabled plugins, ready to run. It imports torch, so only a worker calls it."""
    with starting():
        import_monai()
        from embryonode.analysis.runner import Runner

        runner = Runner(load_plugins(settings=settings), models_dir, current=models)
        runner.warm_up()
    return runner


_Job = tuple[Allowance, methodcaller]


class AnalysisWorker(Worker[_Job, Any]):
    def __init__(self, make_runner: Callable[[], Runs], timeout_seconds: float) -> None:
        make = partial(_serving, make_runner, timeout_seconds, 1)
        self._queue = threading.Lock()
        setting = "analysis.timeout_seconds"
        # A sender waits for each image to be stored, and nobody waits so for an analysis.
        super().__init__(make, timeout_seconds, job="analysis", setting=setting, niceness=5)

    def analyse(self, record: EmbryoRecord, only: Collection[str] | None = None) -> Analysis:
        routed = {} if only is None else {"only": tuple(only)}
        sealed = SealedRecord.of(record, travels=True)
        return cast(Analysis, self._in_turn(methodcaller("analyse", sealed, **routed)))

    def resume(
        self, record: SealedRecord, memo: str | None, only: Collection[str] | None
    ) -> tuple[Analysis, str]:
        return cast(tuple[Analysis, str], self._in_turn(methodcaller("resume", record, memo, only)))

    def shadow(self, record: SealedRecord, live: Analysis, plugin: str) -> Analysis:
        return cast(Analysis, self._in_turn(methodcaller("shadow", record, live, plugin)))

    def let_go(self) -> None:
        self._in_turn(methodcaller("let_go"))

    def guidance(self) -> Sequence[Guidance]:
        return cast(Sequence[Guidance], self._in_turn(methodcaller("guidance")))

    def _in_turn(self, call: methodcaller) -> Any:
        with self._queue:  # Its time runs from its turn, not from when it joined the queue.
            return self.ask((_from_now(self._timeout_seconds, 1), call))


class ExplanationWorker(Worker[_Job, Explanation]):
    def __init__(self, make_runner: Callable[[], Runs]) -> None:
        make = partial(_serving, make_runner, _EXPLANATION_SECONDS, _EXPLANATION_PATIENCE)
        super().__init__(
            make, _EXPLANATION_SECONDS, job="explanation", at_once=False, background=True
        )

    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation:
        allowance = _from_now(_EXPLANATION_SECONDS, _EXPLANATION_PATIENCE)
        return self.ask((allowance, methodcaller("explain", record, analysis, code)))

    def interrupt(self) -> None:
        """The explanation in hand ends with a `WorkerError`."""
        if process := self._process:
            process.kill()


def _from_now(seconds: float, patience: float) -> Allowance:
    return Allowance(time.monotonic() + seconds, patience)


def _serving(
    make_runner: Callable[[], Runs], seconds: float, patience: float
) -> Callable[[_Job], Any]:
    ALLOWANCE.set(_from_now(seconds, patience))  # The first job may already be waiting.
    runner = make_runner()

    def answer(job: _Job) -> Any:
        allowance, call = job
        ALLOWANCE.set(allowance)
        return call(runner)

    return answer
