"""From what a person saw and entered to a signed version in the outbox."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sa
import structlog

from embryonode.config import Config
from embryonode.domain import wording
from embryonode.domain.blinding import is_grade, without_grades
from embryonode.domain.case import Case
from embryonode.domain.cohort import cohort_of_record
from embryonode.domain.differences import differences
from embryonode.domain.editing import edited, facts_after, verdicts
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.history import until
from embryonode.domain.results import Analysis, Report
from embryonode.domain.review import ChangedError, Draft, Review, Reviewer, ReviewError
from embryonode.errors import EmbryonodeError
from embryonode.pipeline.analysing.assessing import Composes
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.desk.cases import CORRECTED, Cases, Token, token_of
from embryonode.pipeline.reporting.membership import member_of
from embryonode.pipeline.reporting.release import destinations_for, live_until
from embryonode.report.versions import issue
from embryonode.routing import named
from embryonode.store.assessed import analyses, dossiers
from embryonode.store.assessed.analyses import Analysed
from embryonode.store.assessed.dossiers import Dossier
from embryonode.store.received import holdings
from embryonode.store.reviewed import signatures
from embryonode.store.tables import EmbryoState

log = structlog.get_logger()
Also = Callable[[sa.Connection], object] | None
"""Runs in the transaction that makes the change, and only if it is made: an audit entry, say."""
_RACES_LOST = 5
_BULK = {"evidence": (), "weights": (), "outline": (), "evidence_map": None}


@dataclass(frozen=True)
class Signing:
    config: Config
    cases: Cases
    composer: Callable[[], Composes]
    clock: Clock

    def sign(self, by: Reviewer, seen: Token, draft: Draft, also: Also) -> Report:
        """The work is done outside the transaction, so that it holds up no image."""
        store = self.cases.store
        for _ in range(_RACES_LOST):
            dossier = self.cases.dossier(seen.embryo_id)
            analysed, case, record = self._as_seen(dossier, seen, draft)
            report = self._report(dossier, analysed, case, record, by, draft, bool(seen.blinded))
            try:
                route = named(self.config.routes, analysed.basis.route)
            except EmbryonodeError as error:
                raise ReviewError(str(error)) from error
            member = member_of(dossier.history.after(report), report.specimen.facts)
            member = member.model_copy(update={"route": analysed.basis.route})
            cohort = cohort_of_record(record, self.config.time_zone)
            destinations = destinations_for(report, self.config, route)
            with store.index.writing() as connection:
                if dossiers.load(connection, store.files, dossier.id) != dossier:
                    continue
                signatures.add(connection, dossier, report, destinations, cohort, member)
                if also:
                    also(connection)
            log.info("signed", embryo=dossier.id, version=report.version)
            return report
        raise ChangedError("Images are arriving at this moment.")

    def _as_seen(
        self, dossier: Dossier, seen: Token, draft: Draft
    ) -> tuple[Analysed, Case, EmbryoRecord]:
        """Raises `ChangedError` unless it may still be signed."""
        now = self.cases.case(dossier)
        if seen.corrected != dossier.corrected:
            raise ChangedError(CORRECTED)
        if obstacle := now.obstacle or now.expired:
            raise ReviewError(f"It cannot be signed. {obstacle}")
        analysed = dossier.analysed
        if analysed and analysed.digest != seen.digest:
            with self.cases.store.index.reading() as connection:
                analysed = analyses.earlier(connection, dossier.id, seen.digest)
        is_hidden = bool(seen.blinded) and not draft.has_graded
        if seen.signatures != token_of(dossier, 0).signatures:
            raise ChangedError(*_signed_meanwhile(dossier, is_hidden))
        if analysed is None:
            raise ChangedError("It has been analysed again since it was shown.")
        then = replace(dossier, analysed=analysed, last_object=analysed.basis.last_object)
        case = self.cases.case(then, seen.assessment)
        if (record := case.record) is None:
            raise ChangedError(CORRECTED)
        if news := list(self._news(dossier, record, case, now, is_hidden)):
            raise ChangedError(*news)
        return analysed, case, record

    def _news(
        self, dossier: Dossier, record: EmbryoRecord, case: Case, now: Case, is_hidden: bool
    ) -> Iterator[str]:
        """A recording may have grown meanwhile. What it has gained opens the next assessment."""
        if now.specimen and case.specimen and now.specimen.facts != case.specimen.facts:
            yield f"New entries have come. {wording.facts_text(now.specimen.facts)}"
        if case.review:
            return  # An amendment is of the images that were signed for.
        if case.analysis and now.analysis:
            shown = without_grades if is_hidden else lambda analysis: analysis
            yield from differences(shown(case.analysis), shown(now.analysis))
        if not dossier.unanalysed and now.token == case.token:
            return
        with self.cases.store.index.reading() as connection:
            last = holdings.last_number(connection, dossier.id)
        whole = self.cases.records.get(dossier.id, dossier.corrected, last)
        if whole is None:
            yield "Images have come that do not agree with the others."
        elif dossier.unanalysed and whole.specimen.facts != (now.record or record).specimen.facts:
            yield "New entries have come, and will be shown in a moment."
        elif gained := _images(whole) - _images(record):
            end = live_until(whole, dossier.last_received_at)
            has_only_grown = whole.stacks[: len(record.stacks)] == record.stacks
            if not (end and self.clock() < end and has_only_grown):
                yield f"{gained} more {'image has' if gained == 1 else 'images have'} come."
                if dossier.state is EmbryoState.FAILED:
                    yield "The analysis failed, and an administrator must retry it."

    def _report(
        self,
        dossier: Dossier,
        analysed: Analysed,
        case: Case,
        record: EmbryoRecord,
        by: Reviewer,
        draft: Draft,
        was_blinded: bool,
    ) -> Report:
        assert case.analysis
        assert case.specimen
        changes, amended = draft.changes, case.report if case.review else None
        record = until(record, amended) if amended else record
        shown = record.specimen.model_copy(update={"facts": case.specimen.facts})
        record = record.model_copy(update={"specimen": shown})
        analysis = edited(case.analysis, changes, case.definitions, record)
        specimen = shown.model_copy(update={"facts": facts_after(shown.facts, changes)})
        if was_blinded:
            _refuse_unseen_grades(case.analysis, analysis, draft)
        machine = [each.model_copy(update=_BULK) for each in analysed.analysis.findings]
        now, first = self.clock().astimezone(self.config.time_zone), case.review
        blind_values = draft.blind_values if draft.assessment == case.assessment else None
        review = Review(
            reviewer=by,
            signed_at=now,
            comment=changes.comment.strip(),
            machine=first.machine if first else tuple(machine),
            verdicts=tuple(verdicts(first.machine if first else machine, analysis)),
            blind=blind_values is not None,
            blind_values=blind_values or {},
            amends=bool(first),
            received_facts=analysed.basis.specimen.facts,
            last_object=analysed.basis.last_object,
        )
        return issue(
            record.model_copy(update={"specimen": specimen}),
            analysis,
            self.composer().compose(analysis, specimen),
            version=dossier.history.next_version,
            issued_at=now,
            predecessor=case.report or dossier.history.latest,
            assessment=case.assessment,
            review=review,
        )


def _images(record: EmbryoRecord) -> int:
    return sum(len(stack.planes) for stack in record.stacks)


def _signed_meanwhile(dossier: Dossier, is_hidden: bool) -> Iterator[str]:
    report = dossier.history.signatures[-1] if dossier.history.signed else None
    if report is None or (review := report.review) is None:
        yield CORRECTED
        return
    when = f"{review.signed_at:%Y-%m-%d %H:%M}"
    yield wording.printable(f"{review.reviewer.name} signed version {report.version} at {when}.")
    for each in review.verdicts:
        if each.action != "confirmed" and not (is_hidden and is_grade(each.code)):
            found = report.analysis.finding(each.code)
            value = "" if found is None or found.value is None else f": {found.value}"
            yield wording.sentence(f"It has {each.code} {each.action.replace('-', ' ')}{value}")


def _refuse_unseen_grades(hidden: Analysis, result: Analysis, draft: Draft) -> None:
    graded = (each for each in result.findings if is_grade(each.code) and each.value is not None)
    unseen = {each.code for each in graded if hidden.finding(each.code)} - {*draft.changes.values}
    if unseen - {"gardner"} and draft.has_graded:
        raise ChangedError("Now that you have graded it, the grades that were hidden are shown.")
    if unseen and not draft.has_graded:
        raise ReviewError(
            "Blind mode hides grades that you would be signing. Enter your own grade, or turn "
            "blind mode off."
        )
