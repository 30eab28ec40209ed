"""From an issued report to the pictures, pages and explanations that follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import structlog

from embryonode import logs
from embryonode.analysis.worker import Explains
from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.explaining import key_record
from embryonode.domain.results import Report
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.jobs.attempts import next_attempt
from embryonode.sdk import Explanation
from embryonode.store.assessed.supplements import PICTURES, Supplement
from embryonode.store.folder import Store
from embryonode.worker import WorkerError, WorkerStoppedError

log = structlog.get_logger()


@dataclass(frozen=True)
class Drawing:
    """What to draw: a document with the reports that it names, or one explanation."""

    document: Document
    members: Sequence[Report] = ()
    explanation: Explanation | None = None


def renderer() -> Callable[[Drawing], list[Rendered]]:
    """For a worker, since drawing decodes images and would hold up the listener's threads."""
    from embryonode.rendering.documents import render, render_explanation

    def draw(drawing: Drawing) -> list[Rendered]:
        if drawing.explanation and isinstance(drawing.document, Report):
            return [render_explanation(drawing.document, drawing.explanation)]
        return render(drawing.document, drawing.members)

    return draw


@dataclass(frozen=True)
class Supplementing:
    store: Store
    draw: Callable[[Drawing], list[Rendered]]
    explainer: Explains
    rest_explainer: Callable[[], None]
    clock: Clock
    unasked: Explains | None = None
    """In place of the `explainer`, where no person waits."""

    def due_pictures(self, now: datetime) -> Sequence[int]:
        return self.store.supplements.due(now, explanations=False)

    def due_explanations(self, now: datetime) -> Sequence[int]:
        """Only the next, so that one which a person asks for does not queue behind a backlog."""
        return self.store.supplements.due(now, explanations=True)[:1]

    def make(self, supplement_id: int) -> None:
        """Safe to repeat: it does nothing unless it is due, and records all or nothing."""
        if supplement := self.store.supplements.get(supplement_id, due_by=self.clock()):
            embryo = supplement.embryo_id
            with logs.about(**{"embryo": embryo} if embryo else {"cohort": supplement.cohort_id}):
                self._make(supplement)

    def _make(self, supplement: Supplement) -> None:
        try:
            self.store.supplements.conclude(supplement.id, *self._made(supplement), self.clock())
        except WorkerStoppedError:
            return
        except WorkerError as error:
            self._fail(supplement, str(error), may_pass=True)
        except EmbryonodeError as error:
            self._fail(supplement, str(error), may_pass=False)
        except Exception as error:
            log.error("supplement crashed", supplement=supplement.id, error=logs.origin(error))
            self._fail(supplement, f"{type(error).__name__}: {error}", may_pass=False)
        if supplement.code != PICTURES and not self.due_explanations(self.clock()):
            self.rest_explainer()

    def _made(self, supplement: Supplement) -> tuple[list[Rendered], Explanation | None]:
        document = self.store.reports.get(supplement.report_uid)
        if isinstance(document, Summary):
            named = (place.report.uid for place in document.ranking.places if place.report)
            members = [
                each for each in map(self.store.reports.get, named) if isinstance(each, Report)
            ]
            return self.draw(Drawing(document, members)), None
        if supplement.code == PICTURES:
            return self.draw(Drawing(document)), None
        explainer = self.unasked if self.unasked and not supplement.asked else self.explainer
        found = explainer.explain(*key_record(document), supplement.code)
        found = found.model_copy(
            update={"time_point": sorted(document.key_stacks)[found.time_point]}
        )
        return [] if found.withheld else self.draw(Drawing(document, explanation=found)), found

    def _fail(self, supplement: Supplement, reason: str, *, may_pass: bool) -> None:
        due_at = next_attempt(supplement.attempts + 1, self.clock()) if may_pass else None
        self.store.supplements.record_failure(supplement.id, reason, due_at)
        log.warning("supplement failed", supplement=supplement.id, attempt=supplement.attempts + 1)
