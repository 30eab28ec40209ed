"""The plugins in processes of their own: a warm one to analyse, and an idle one to explain."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

from embryonode.analysis.plugins import Settings, load_plugins
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis
from embryonode.sdk import Explanation
from embryonode.worker import Worker

_EXPLANATION_SECONDS = 3600
"""Long, since it gets no share of a busy processor."""
_Question = tuple[EmbryoRecord, Analysis, str]


class Analyses(Protocol):
    def analyse(self, record: EmbryoRecord) -> Analysis: ...


class Explains(Protocol):
    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation: ...


class Runs(Analyses, Explains, Protocol):
    pass


def warm_runner(models_dir: Path, models: Mapping[str, Path], settings: Settings) -> Runs:
    """The installed plugins, ready to run. It imports torch, so only a worker calls it."""
    from embryonode.analysis.runner import Runner

    runner = Runner(load_plugins(settings=settings), models_dir, models)
    runner.warm_up()
    return runner


class AnalysisWorker(Worker[EmbryoRecord, Analysis]):
    def __init__(self, make_runner: Callable[[], Runs], timeout_seconds: float) -> None:
        make = partial(_analysing, make_runner)
        super().__init__(make, timeout_seconds, job="analysis", setting="analysis.timeout_seconds")

    def analyse(self, record: EmbryoRecord) -> Analysis:
        return self.ask(record)


class ExplanationWorker(Worker[_Question, Explanation]):
    def __init__(self, make_runner: Callable[[], Runs]) -> None:
        make = partial(_explaining, make_runner)
        super().__init__(
            make, _EXPLANATION_SECONDS, job="explanation", at_once=False, background=True
        )

    def explain(self, record: EmbryoRecord, analysis: Analysis, code: str) -> Explanation:
        return self.ask((record, analysis, code))


def _analysing(make_runner: Callable[[], Runs]) -> Callable[[EmbryoRecord], Analysis]:
    return make_runner().analyse


def _explaining(make_runner: Callable[[], Runs]) -> Callable[[_Question], Explanation]:
    runner = make_runner()
    return lambda question: runner.explain(*question)
