"""A running node: every stage, started in order and stopped in reverse."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import structlog

from embryonode.analysis.worker import AnalysisWorker, ExplanationWorker, Runs, warm_runner
from embryonode.config import Config
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.pipeline.clock import Clock, system_clock
from embryonode.store.folder import Store, own
from embryonode.store.learning import live_models
from embryonode.worker import Worker

if TYPE_CHECKING:
    from embryonode.rationale.composer import Composer

log = structlog.get_logger()
_DRAWING_SECONDS = 600


@dataclass(frozen=True)
class Node:
    port: int
    store: Store


@dataclass(frozen=True)
class _LateComposer:
    """It needs the plugins' passages, and the listener must not wait for plugins to load."""

    composer: Callable[[], "Composer"]

    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale:
        return self.composer().compose(analysis, specimen)


@contextmanager
def running_node(
    config: Config,
    *,
    make_runner: Callable[[], Runs] | None = None,
    clock: Clock = system_clock,
) -> Iterator[Node]:
    with ExitStack() as stack:
        store = stack.enter_context(own(config.place))
        models = partial(live_models, config.place, config.models)
        make_runner = make_runner or partial(warm_runner, config.models_dir, models, config.plugins)
        worker = AnalysisWorker(make_runner, config.analysis.timeout_seconds)
        stack.callback(worker.stop)

        # These take seconds to import, and the worker warms up on another core meanwhile.
        from embryonode.pipeline.assessing import Assessing
        from embryonode.pipeline.delivering import Delivering
        from embryonode.pipeline.jobs import Jobs, Stage
        from embryonode.pipeline.listening import listening
        from embryonode.pipeline.summarising import Summarising
        from embryonode.pipeline.supplementing import Supplementing, renderer
        from embryonode.rationale.composer import Composer
        from embryonode.rationale.corpus import passages_of
        from embryonode.rationale.writing import open_writer

        writer = stack.enter_context(open_writer(config.rationale, config.models_dir))
        composing = partial(
            Composer, config.models_dir, guidelines_dir=config.guidelines_dir, writer=writer
        )
        composer = _LateComposer(cache(lambda: composing(passages=passages_of(worker.guidance()))))
        painter = Worker(renderer, _DRAWING_SECONDS, job="drawing", at_once=False)
        explainer = ExplanationWorker(make_runner)

        assessing = Assessing(config, store, worker, composer, clock)
        delivering = Delivering(config, store, clock)
        summarising = Summarising(config, store, clock)
        supplementing = Supplementing(store, painter.ask, explainer, explainer.rest, clock)
        stages = {
            "analysis": Stage(store.embryos.due, assessing.assess),
            "summary": Stage(summarising.due, summarising.summarise),
            "pictures": Stage(supplementing.due_pictures, supplementing.make, is_urgent=False),
            "explanations": Stage(
                supplementing.due_explanations, supplementing.make, is_urgent=False
            ),
        }
        jobs = Jobs(store, stages, delivering.attempt, clock)
        names = [destination.name for destination in config.destinations]
        stack.enter_context(jobs.running(config.data_dir / "jobs.sqlite", names))
        for stop in (worker.stop, painter.stop, explainer.stop):
            stack.callback(stop)  # Before the jobs, which would wait for the work in hand.

        yield Node(stack.enter_context(listening(config, store, clock)), store)
    log.info("stopped")
