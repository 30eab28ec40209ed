"""From an embryo's stored images to a report in the outbox."""

from dataclasses import dataclass, replace
from typing import Protocol

import structlog

from embryonode import logs
from embryonode.analysis.worker import Analyses, WorkerError, WorkerStoppedError
from embryonode.config import Config
from embryonode.domain.embryo import EmbryoRecord, Specimen
from embryonode.domain.results import Analysis, Rationale
from embryonode.intake.grouping import HeldError, assemble
from embryonode.pipeline.clock import Clock, back_off
from embryonode.pipeline.release import postponed_until
from embryonode.report.versions import issue
from embryonode.store.embryos import DueEmbryo, Outcome
from embryonode.store.folder import Store
from embryonode.store.tables import EmbryoState

log = structlog.get_logger()
MAX_ATTEMPTS = 3


class Composes(Protocol):
    def compose(self, analysis: Analysis, specimen: Specimen) -> Rationale: ...


@dataclass(frozen=True)
class Assessing:
    config: Config
    store: Store
    worker: Analyses
    composer: Composes
    clock: Clock

    def assess(self, embryo_id: int) -> None:
        """Safe to repeat: it does nothing unless the embryo is due, and records all or nothing."""
        embryo = self.store.embryos.load_if_due(embryo_id, self.clock())
        if embryo is None:
            return
        try:
            outcome = self._outcome(embryo)
        except WorkerStoppedError:
            return
        except HeldError as error:
            outcome = Outcome(EmbryoState.HELD, str(error))
        except WorkerError as error:
            outcome = self._failure(embryo, str(error))
        except Exception as error:
            log.error("assessment crashed", embryo=embryo.id, error=logs.origin(error))
            outcome = self._failure(embryo, f"{type(error).__name__}: {error}")
        destinations = [each.name for each in self.config.destinations if each.takes_unreviewed]
        if self.store.embryos.conclude(embryo, outcome, destinations, self.clock()):
            write = log.warning if outcome.reason else log.info
            write("assessed", embryo=embryo.id, images=len(embryo.instances), state=outcome.state)

    def _outcome(self, embryo: DueEmbryo) -> Outcome:
        if embryo.dispute:
            raise HeldError(embryo.dispute)
        record = assemble(embryo.instances)
        analysis = self.worker.analyse(record)
        return replace(self._decide(embryo, record, analysis), analysis=analysis)

    def _decide(self, embryo: DueEmbryo, record: EmbryoRecord, analysis: Analysis) -> Outcome:
        faults = _faults(analysis)
        if not analysis.findings:
            return self._failure(embryo, faults or "No plugin gave a finding.")
        if analysis.shows_no_embryo:
            stage = analysis.finding("stage")
            reason = (stage and stage.withheld) or "The well is empty."
            return Outcome(EmbryoState.NO_EMBRYO, f"{reason} {faults or ''}".strip())
        now = self.clock()
        released = self.store.reports.latest(embryo.id)
        if end := postponed_until(record, released, received_at=embryo.last_received_at, now=now):
            return Outcome(EmbryoState.LIVE, faults, due_at=end)
        report = issue(
            record,
            analysis,
            self.composer.compose(analysis, record.specimen),
            version=released.version + 1 if released else 1,
            issued_at=now.astimezone(self.config.time_zone),
            predecessor=released,
        )
        return Outcome(EmbryoState.REPORTED, faults, report=report)

    def _failure(self, embryo: DueEmbryo, reason: str) -> Outcome:
        attempts = embryo.attempts + 1
        if attempts >= MAX_ATTEMPTS:
            return Outcome(EmbryoState.FAILED, reason, attempts=attempts)
        return Outcome(EmbryoState.WAITING, reason, self.clock() + back_off(attempts), attempts)


def _faults(analysis: Analysis) -> str | None:
    faults = [f"Plugin {run.name} failed: {run.failure}" for run in analysis.plugins if run.failure]
    if skipped := analysis.skipped:
        faults.append(f"Images skipped: {len(skipped)}. {skipped[0].name}: {skipped[0].reason}")
    return " ".join(faults) or None
