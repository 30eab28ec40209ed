"""How an uploaded embryo is getting on, in a sentence. It tells no grade, so blind mode holds."""

from dataclasses import dataclass

from embryonode.domain import wording
from embryonode.domain.case import Case
from embryonode.store.tables import EmbryoState


@dataclass(frozen=True)
class Outcome:
    text: str
    is_waiting: bool = False
    is_problem: bool = False


_WAITING = Outcome("Analysing…", is_waiting=True)


def outcome_of(case: Case, hours: float | None = None) -> Outcome:
    """`hours` are those of the uploaded image."""
    analysis = case.analysis
    if case.state == EmbryoState.WAITING:
        return _WAITING
    if case.state not in (EmbryoState.LIVE, EmbryoState.REPORTED, EmbryoState.NO_EMBRYO):
        return Outcome(f"{case.state.capitalize()}. {case.reason or ''}", is_problem=True)
    if case.unanalysed:
        return _WAITING
    stage = analysis and analysis.finding("stage")
    if case.state == EmbryoState.NO_EMBRYO:
        why = stage.withheld if stage and stage.withheld else "The well looks empty."
        return Outcome(f"{why} Nothing is sent for it.", is_problem=True)
    if not (analysis and stage):
        return Outcome("It has been analysed.")
    result = wording.sentence(wording.result_text(stage, analysis.definition(stage)))
    if hours is not None and stage.at_hours is not None and stage.at_hours < hours - 0.05:
        text = f"No embryo was found in this image. The result is from an earlier one: {result}"
        return Outcome(text, is_problem=True)
    return Outcome(result)
