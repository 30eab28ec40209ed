"""From an embryo's stored images to a report in the outbox."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Protocol

import structlog

from embryonode import logs
from embryonode.config import Config
from embryonode.domain.cohort import Member, cohort_of_record
from embryonode.domain.embryo import EmbryoRecord, Specimen
from embryonode.domain.explaining import lead_finding
from embryonode.domain.following import with_signed_times
from embryonode.domain.history import History
from embryonode.domain.results import Analysis, PluginRun, Rationale, Report
from embryonode.errors import EmbryonodeError
from embryonode.intake.refusals import HeldError
from embryonode.pipeline.analysing.kept import KeptRecord, Slot, kept_record
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.jobs.attempts import next_attempt
from embryonode.pipeline.reporting.membership import member_of
from embryonode.pipeline.reporting.release import postponed_until
from embryonode.report.versions import issue
from embryonode.routing import EVERYWHERE, Route, named
from embryonode.sdk import Finding
from embryonode.sdk.standard import STAGE
from embryonode.store.assessed.analyses import Basis
from embryonode.store.assessed.embryos import DueEmbryo, Outcome
from embryonode.store.folder import Store
from embryonode.store.tables import EmbryoState
from embryonode.worker import WorkerStoppedError

log = structlog.get_logger()
_OBSTACLES = {
    EmbryoState.LIVE: "It is being recorded, and awaits its next report.",
    EmbryoState.FAILED: "Its analysis failed.",
}


class Analyses(Protocol):
    def analyse(self, record: KeptRecord, *, only: Collection[str] | None = None) -> Analysis: ...

    def shadow(self, record: KeptRecord, live: Analysis, plugin: str) -> Analysis: ...


class Composes(Protocol):
    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale: ...


@dataclass(frozen=True)
class Assessing:
    config: Config
    store: Store
    worker: Analyses
    composer: Composes
    clock: Clock
    after_a_report: Callable[[], None] = lambda: None

    def assess(self, embryo_id: int) -> None:
        """Safe to repeat: it does nothing unless the embryo is due, and records all or nothing."""
        started = time.monotonic()
        if embryo := self.store.embryos.load_if_due(embryo_id, self.clock()):
            with logs.about(embryo=embryo.id):
                self._assess(embryo, started)

    def _assess(self, embryo: DueEmbryo, started: float) -> None:
        record, cohort, route = None, None, EVERYWHERE
        try:
            if record := None if embryo.is_retracted else _record(embryo):
                first = EmbryoRecord(specimen=record.specimen, stacks=(record.stacks[0],))
                cohort = cohort_of_record(first, self.config.time_zone)
                route = named(self.config.routes, record.outline.route)
            outcome = self._outcome(embryo, record, route)
        except WorkerStoppedError:
            return
        except HeldError as error:
            outcome = Outcome(EmbryoState.HELD, str(error))
        except EmbryonodeError as error:
            outcome = self._failure(embryo, str(error))
        except Exception as error:
            log.error("assessment crashed", error=logs.origin(error))
            outcome = self._failure(embryo, f"{type(error).__name__}: {error}")
        if record:
            member = _member(embryo.history, record.specimen, outcome)
            member = member and member.model_copy(update={"route": record.outline.route})
            outcome = replace(outcome, cohort=cohort, member=member, outline=record.outline)
        destinations = self.config.destinations_on(route)
        if self.store.embryos.conclude(embryo, outcome, destinations, self.clock()):
            write = log.warning if outcome.reason else log.info
            images = record.outline.images if record else 0
            seconds = logs.since(started)
            write("assessed", embryo=embryo.id, images=images, state=outcome.state, seconds=seconds)
            if record and outcome.report:
                self._shadow(record, outcome.report, route)
                self.after_a_report()

    def _shadow(self, record: KeptRecord, report: Report, route: Route) -> None:
        """After the report is in the outbox, and while the shared work is still cached."""
        for plugin in self.config.shadows_on(route):
            try:
                analysis = self.worker.shadow(record, report.analysis, plugin)
            except WorkerStoppedError:
                return
            except EmbryonodeError as error:
                failed = PluginRun(name=plugin, version="unknown", failure=str(error))
                analysis = Analysis(findings=(), definitions=(), plugins=(failed,))
            self.store.shadows.add(report.uid, plugin, analysis)

    def _outcome(self, embryo: DueEmbryo, record: KeptRecord | None, route: Route) -> Outcome:
        if embryo.is_retracted:
            return Outcome(EmbryoState.RETRACTED)
        if record is None:
            return Outcome(EmbryoState.NO_EMBRYO, "Its entries have come, but no image yet.")
        only = None if route.plugins is None else self.config.plugins_on(route)
        basis = Basis(
            last_object=record.outline.last_object,
            specimen=record.specimen,
            newest_stack=record.stacks[-1],
            route=record.outline.route,
        )
        if embryo.expired:
            return _without_images(embryo, basis)
        memo = Slot(embryo.memo)
        record = replace(record, specimen=embryo.history.with_facts(record.specimen), memo=memo)
        analysis = self.worker.analyse(record, only=only)
        outcome = self._decide(embryo, record, analysis)
        return replace(outcome, analysis=analysis, basis=basis, memo=memo.text)

    def _decide(self, embryo: DueEmbryo, record: KeptRecord, analysis: Analysis) -> Outcome:
        faults, history = _faults(analysis), embryo.history
        if history.covering(analysis, record.stacks[-1]):
            return Outcome(EmbryoState.REPORTED)
        if not analysis.findings:
            return self._failure(embryo, faults or "No plugin gave a finding.")
        if analysis.shows_no_embryo:
            stage = analysis.finding("stage")
            reason = (stage and stage.withheld) or "The well is empty."
            return Outcome(EmbryoState.NO_EMBRYO, f"{reason} {faults or ''}".strip())
        now, released = self.clock(), history.latest
        if end := postponed_until(record, released, received_at=embryo.last_received_at, now=now):
            return Outcome(EmbryoState.LIVE, faults, due_at=end)
        if history.signed:
            analysis = with_signed_times(analysis, history.signed, record)
        report = issue(
            record,
            analysis,
            self.composer.compose(analysis, record.specimen),
            version=history.next_version,
            issued_at=now.astimezone(self.config.time_zone),
            predecessor=released,
            assessment=history.open_assessment,
        )
        lead = lead_finding(analysis) if self.config.explains_unasked else None
        in_doubt = {report.uid: lead.code} if lead and lead.alternatives else {}
        return Outcome(EmbryoState.REPORTED, faults, report=report, to_explain=in_doubt)

    def _failure(self, embryo: DueEmbryo, reason: str) -> Outcome:
        attempts = embryo.attempts + 1
        again = next_attempt(attempts, self.clock())
        state = EmbryoState.WAITING if again else EmbryoState.FAILED
        return Outcome(state, reason, again, attempts)


def _without_images(embryo: DueEmbryo, basis: Basis) -> Outcome:
    """What is left of a recording is never analysed as if it were the whole."""
    if old := embryo.analysed:
        has_only_entries = not embryo.holding.has_images_after(old.basis.last_object)
        # A genetic test may come months after the signature, and needs no analysis.
        if has_only_entries and embryo.history.covering(old.analysis, basis.newest_stack):
            return Outcome(EmbryoState.REPORTED, analysis=old.analysis, basis=basis)
    return Outcome(
        EmbryoState.FAILED,
        f"Retention has removed {embryo.expired} of its images, so it cannot be analysed again. "
        "Send them again, as they were first sent.",
    )


def _record(embryo: DueEmbryo) -> KeptRecord | None:
    if embryo.dispute:
        raise HeldError(embryo.dispute)
    return kept_record(embryo.holding, embryo.outline)


def _member(history: History, specimen: Specimen, outcome: Outcome) -> Member | None:
    """A summary rests on released reports, so that it never says more than the chart does."""
    specimen = history.with_facts(specimen)
    if outcome.report or history.signed:
        history = history.after(outcome.report) if outcome.report else history
        return member_of(history, specimen.facts)
    if outcome.state is EmbryoState.NO_EMBRYO and outcome.analysis:
        # Without its hour and confidence, an empty well's next image changes nothing.
        stage = [
            Finding(code=each.code, value=each.value, withheld=each.withheld)
            for each in outcome.analysis.findings
            if each.code == "stage"
        ]
        bare = Analysis(findings=tuple(stage), definitions=(STAGE,), plugins=())
        return Member(specimen=specimen, analysis=bare)
    obstacle = _OBSTACLES.get(outcome.state)
    return Member(specimen=specimen, obstacle=obstacle) if obstacle else None


def _faults(analysis: Analysis) -> str | None:
    faults = [f"Plugin {run.name} failed: {run.failure}" for run in analysis.plugins if run.failure]
    if skipped := analysis.skipped:
        faults.append(f"Images skipped: {len(skipped)}. {skipped[0].name}: {skipped[0].reason}")
    return " ".join(faults) or None
