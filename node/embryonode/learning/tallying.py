"""What each embryo adds to the Quality page, kept in step with the store."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache

from embryonode.domain import gardner
from embryonode.domain.blinding import is_grade
from embryonode.domain.embryo import Timed
from embryonode.domain.following import EVENTS
from embryonode.domain.results import Analysis, Report
from embryonode.domain.review import Review
from embryonode.learning.development import INDICATORS, has_reached
from embryonode.pipeline.desk import Desk
from embryonode.sdk import Finding, FindingDefinition
from embryonode.sdk.findings import Value
from embryonode.store.assessed import dossiers
from embryonode.store.folder import Store
from embryonode.store.learnt.tallies import Key, Tallies
from embryonode.store.received import outlines
from embryonode.store.tables import EmbryoState

DIVISIONS, SAME_TIME_HOURS = "divisions", 1
_COUNTED = (EmbryoState.WAITING, EmbryoState.LIVE, EmbryoState.REPORTED, EmbryoState.NO_EMBRYO)
_UNCOUNTED = ("gardner", "blastocyst-basis")
"""The whole grade is followed by its parts, and a forecast's basis is no judgement of an embryo."""


@dataclass(frozen=True)
class Tallying:
    store: Store
    desk: Desk
    zone: tzinfo
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, most: int) -> bool:
        """Whether all are counted. It gives way at once to a thread that is already counting."""
        if not self._turn.acquire(blocking=False):
            return False
        try:
            tallies = Tallies(self.store.index)
            if stale := tallies.stale(most):
                tallies.put([(each, list(self._keys(each.embryo_id))) for each in stale])
            return len(stale) < most
        finally:
            self._turn.release()

    def _keys(self, embryo_id: int) -> Iterator[Key]:
        with self.store.index.reading() as connection:
            dossier = dossiers.load(connection, self.store.files, embryo_id)
        if dossier.state not in _COUNTED or not (analysed := dossier.analysed):
            return
        specimen, machine = dossier.history.with_facts(analysed.basis.specimen), analysed.analysis
        month = self._month(analysed.basis.newest_stack.acquired_at or dossier.last_received_at)
        yield Key(month, "embryos", "", "simulated" if specimen.simulated else "real")
        if specimen.simulated:
            return
        yield from (Key(month, *each) for each in _answers(machine))
        reports = self._standing(embryo_id)
        firsts = {each.assessment: each.review for each in reversed(reports) if each.review}
        for report in {each.assessment: each for each in reports if each.review}.values():
            first = firsts[report.assessment]
            signed = self._month(first.signed_at)
            yield Key(signed, "reviews", "", "blind" if first.blind else "open")
            yield from (Key(signed, *each) for each in _agreements(first, report))
        if (
            dossier.state == EmbryoState.LIVE
            or not reports
            or specimen.facts.pronuclei not in (2, None)
        ):
            return
        topic = "development-2pn" if specimen.facts.pronuclei else "development-unstated"
        analyses = [each.analysis for each in reports]
        stacks = cache(lambda: self._stacks(embryo_id))
        for code, indicator in INDICATORS.items():
            reached = has_reached(indicator, analyses, stacks)
            yield Key(month, topic, code, {True: "yes", False: "no", None: "unseen"}[reached])

    def _stacks(self, embryo_id: int) -> Sequence[Timed]:
        with self.store.index.reading() as connection:
            outline = outlines.of(connection, embryo_id)
        if outline:
            return outline.moments
        return record.stacks if (record := self.desk.case(embryo_id).record) else ()

    def _standing(self, embryo_id: int) -> list[Report]:
        """Oldest first, with an assessment's signatures after the machine's versions."""
        versions = [each for each in self.desk.versions(embryo_id) if not each.withdrawn_at]
        versions.sort(key=lambda each: (each.assessment, bool(each.signed_by), each.version))
        found = (self.store.reports.get(each.uid) for each in versions)
        return [each for each in found if isinstance(each, Report)]

    def _month(self, instant: datetime) -> str:
        return f"{instant.astimezone(self.zone):%Y-%m}"


def _is_followed(definition: FindingDefinition) -> bool:
    """Flags are there only when raised."""
    code = definition.code
    return code == "stage" or bool(definition.choices and is_grade(code) and code not in _UNCOUNTED)


def _answers(machine: Analysis) -> Iterator[tuple[str, str, str]]:
    for finding in machine.findings:
        if _is_followed(machine.definition(finding)):
            answered = "uncertain" if finding.alternatives else "sure"
            yield "answers", finding.code, "withheld" if finding.withheld else answered
            if finding.value is not None and is_grade(finding.code):
                yield "values", finding.code, str(finding.value)
    for model in {each for run in machine.plugins for each in run.models[:1]}:
        yield "models", model.name, model.version


def _agreements(first: Review, amended: Report) -> Iterator[tuple[str, str, str]]:
    """A blind grade counts as it was first entered. The stage and the times are never hidden."""
    blind, review, signed = _in_parts(first.blind_values), amended.review or first, amended.analysis
    followed = {each.code for each in signed.definitions if _is_followed(each)}
    for said in review.machine:
        code, found = said.code, signed.finding(said.code)
        is_removed = review.action(code) == "removed" and _was_a_choice(said)
        if said.value is None or not (code in followed or code in EVENTS or is_removed):
            continue
        if code in blind:
            yield "blind", code, "yes" if blind[code] == said.value else "no"
        elif review.action(code):
            agreed = _is_same(said, found.value if found else None)
            yield "open", DIVISIONS if code in EVENTS else code, "yes" if agreed else "no"


def _was_a_choice(said: Finding) -> bool:
    """A finding that was removed has lost its definition."""
    return is_grade(said.code) and said.unit is None and said.code not in _UNCOUNTED


def _is_same(said: Finding, signed: Value | None) -> bool:
    if said.code in EVENTS and signed is not None and said.value is not None:
        return abs(float(signed) - float(said.value)) <= SAME_TIME_HOURS
    return signed == said.value


def _in_parts(values: Mapping[str, Value]) -> dict[str, Value]:
    whole = values.get("gardner")
    return {**(gardner.parts_of(whole) if whole else {}), **values}
