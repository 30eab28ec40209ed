"""The worker's role: analysing, ranking, drawing, explaining and delivering."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from functools import partial

from embryonode.analysis.worker import AnalysisWorker, ExplanationWorker, Runs
from embryonode.config import Config
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.analysing.rehearsal import LateComposer, rehearsing
from embryonode.pipeline.analysing.resuming import Resuming
from embryonode.pipeline.analysing.yielding import Yielding
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.jobs.allocator import give_back_freed_memory
from embryonode.pipeline.jobs.chores import repeating
from embryonode.pipeline.jobs.dispatching import Jobs, Stage
from embryonode.pipeline.keeping import tidy
from embryonode.pipeline.reporting.delivering import Delivering
from embryonode.pipeline.reporting.summarising import Summarising
from embryonode.pipeline.reporting.supplementing import Supplementing, renderer
from embryonode.rationale.composer import Composer
from embryonode.rationale.corpus import passages_of
from embryonode.rationale.writing import open_writer
from embryonode.store.folder import Store
from embryonode.store.running.presence import Presence
from embryonode.worker import Worker

_DRAWING_SECONDS = 600
_HOUR = timedelta(hours=1)
_HEAD_START = timedelta(seconds=0.3)
"""Of a report's deliveries over its supplements, with which they would share the interpreter."""
_Due = Callable[[datetime], Sequence[int]]


@contextmanager
def working(
    config: Config,
    store: Store,
    presence: Presence,
    analyst: AnalysisWorker,
    make_runner: Callable[[], Runs],
    clock: Clock,
) -> Iterator[Callable[[], bool]]:
    """Gives a probe of whether the first report would be as quick as any other."""
    give_back_freed_memory()
    with ExitStack() as stack:
        writer = stack.enter_context(open_writer(config.rationale, config.models_dir))
        composing = partial(
            Composer, config.models_dir, guidelines_dir=config.guidelines_dir, writer=writer
        )
        composer = LateComposer(lambda: composing(passages=passages_of(analyst.guidance())))
        painter = Worker(renderer, _DRAWING_SECONDS, job="drawing", at_once=False, niceness=10)
        explainer = ExplanationWorker(make_runner)

        unasked = Yielding(explainer)
        resuming = Resuming(analyst, store.place, unasked.making_room)

        def after_a_report() -> None:
            jobs.look_again()
            resuming.let_go()

        assessing = Assessing(config, store, resuming, composer, clock, after_a_report)
        summarising = Summarising(config, store, clock)
        supplementing = Supplementing(store, painter.ask, explainer, explainer.rest, clock, unasked)
        stages = {
            "analysis": Stage(store.embryos.due, assessing.assess, store.embryos.next_due),
            "summary": Stage(summarising.due, summarising.summarise),
            "pictures": Stage(_later(supplementing.due_pictures), supplementing.make),
            "explanations": Stage(_later(supplementing.due_explanations), supplementing.make),
        }
        deliver = Delivering(config, store, clock).attempt
        names = [destination.name for destination in config.destinations]
        jobs = Jobs(store, presence, stages, deliver, names, clock)
        stack.enter_context(jobs.running())
        is_rehearsed = stack.enter_context(rehearsing(config, composer))
        for stop in (analyst.stop, painter.stop, explainer.stop):
            stack.callback(stop)  # Before the jobs, which would wait for the work in hand.
        stack.enter_context(repeating("retention", partial(tidy, config, store, clock), _HOUR))
        yield is_rehearsed


def _later(due: _Due) -> _Due:
    return lambda now: due(now - _HEAD_START)
