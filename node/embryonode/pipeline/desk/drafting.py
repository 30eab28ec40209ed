"""Keeps what a person has entered, whatever has happened to the embryo meanwhile."""

from contextlib import suppress
from dataclasses import dataclass

from embryonode.domain.blinding import is_grade
from embryonode.domain.case import Case
from embryonode.domain.editing import changes_morphology
from embryonode.domain.following import EVENTS
from embryonode.domain.review import Changes, Draft, ReviewError
from embryonode.domain.stages import BLASTOCYSTS
from embryonode.domain.typed_values import definition_of, hours_at, parsed
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.desk.cases import Cases, Token
from embryonode.sdk.findings import Value
from embryonode.store.reviewed import drafts


@dataclass(frozen=True)
class Drafting:
    cases: Cases
    clock: Clock

    def save(self, account: str, seen: Token, changes: Changes) -> Draft:
        """A frame that cannot be timed raises `ReviewError`, once the rest has been kept."""
        dossier = self.cases.dossier(seen.embryo_id)
        case, values, fault = self.cases.case(dossier), dict(changes.values), None
        shown = seen.embryo_id, seen.corrected, seen.last_object
        if changes.frames and (record := self.cases.records.get(*shown)):
            for code, frame in changes.frames.items():
                try:
                    values[code] = hours_at(code, frame, record)
                except ReviewError as error:
                    fault = error
        changes = changes.model_copy(update={"values": values, "frames": {}})
        if seen.corrected != dossier.corrected:
            changes = changes.without(EVENTS)
        grades = _grades(changes, case)
        with self.cases.store.index.writing() as connection:
            old = drafts.get(connection, dossier.id, account)
            if old and old.has_graded and old.assessment >= seen.assessment:
                draft = old.model_copy(update={"changes": changes, "saved_at": self.clock()})
            else:
                draft = Draft(
                    changes=changes,
                    saved_at=self.clock(),
                    assessment=min(seen.assessment, case.assessment),
                    has_graded=grades is not None,
                    blind_values=grades if seen.blinded else None,
                )
            drafts.put(connection, dossier.id, account, draft)
        if fault:
            raise fault
        return draft


def _grades(changes: Changes, case: Case) -> dict[str, Value] | None:
    """None if it has none. Before blastulation, an embryo's morphology is its grade."""
    grades = {}
    for code in filter(is_grade, changes.values):
        with suppress(ReviewError):
            grades[code] = parsed(changes.values[code], definition_of(code, case.definitions))
    stage = case.analysis and case.analysis.finding("stage")
    is_cleaving = not (stage and stage.value in BLASTOCYSTS)
    if is_cleaving and case.specimen and changes_morphology(case.specimen.facts, changes):
        return grades
    return grades or None
