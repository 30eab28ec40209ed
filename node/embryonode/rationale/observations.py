"""States what was found. What a rationale leaves out is in the report's table."""

from collections.abc import Iterator

from embryonode.domain import wording
from embryonode.domain.disagreements import disagreements
from embryonode.domain.stages import BLASTOCYSTS
from embryonode.rationale.corpus import topics
from embryonode.rationale.phrases import CLOCK_FLAGS, GARDNER_NAMES, Case, confidence, doubt, stated
from embryonode.rationale.statements import Statement
from embryonode.sdk import STANDARD_FINDINGS, Finding

_KNOWN = {each.code for each in STANDARD_FINDINGS} | {"blastocyst-basis", "tSB-forecast"}
_UNEARNED = "does not beat the base rate"
"""The built-in forecast's note says so, and a full page leaves notes out."""


def flags(case: Case) -> Iterator[Statement]:
    """What a reader must check before trusting the rest."""
    for fault in filter(None, map(case.reported, CLOCK_FLAGS)):
        what = case.analysis.definition(fault).meaning
        if fault.value != "seen":
            what += f": {case.value(fault)}"
        yield stated(f"{what}, so no hour is compared with the consensus", [fault])
        yield from _noted(case, fault)
    if flag := case.reported("direct-cleavage"):
        yield stated(f"Direct cleavage: {case.value(flag)}", [flag], case.on(*topics(flag)))
        yield from _noted(case, flag)
    if flag := case.reported("well-emptied"):
        yield stated(f"The well was empty from {case.value(flag)}", [flag])
    if (pronuclei := case.specimen.facts.pronuclei) not in (None, 2):
        entry = f"{pronuclei}PN" if pronuclei else "no pronuclei"
        text = f"The laboratory entered {entry}; the consensus ranks 2PN first"
        yield stated(text, passages=case.on("pronuclei"))
    if any(disagreements(case.analysis)):
        yield stated("Plugins disagree about this embryo, so check the images")
    if failed := list(dict.fromkeys(run.name for run in case.analysis.plugins if run.failure)):
        plugins = "plugin" if len(failed) == 1 else "plugins"
        names = wording.listed(failed, "and")
        yield stated(f"Results are missing because the {plugins} {names} failed")


def stage(case: Case) -> Iterator[Statement]:
    if finding := case.reported("stage"):
        is_embryo = finding.value != "empty"
        text = f"Stage: {case.value(finding)}"
        yield stated(text, [finding], may_be_reworded=is_embryo)
        yield from _noted(case, finding)


def grades(case: Case) -> Iterator[Statement]:
    yield from _gardner(case)
    if finding := case.reported("quality"):
        yield stated(f"Blastocyst quality: {case.value(finding)}", [finding], may_be_reworded=True)
    if finding := case.reported("video-grade"):
        yield stated(f"Grade of development (local scale): {case.value(finding)}", [finding])
    yield from _blastulation(case)


def plugins_own(case: Case) -> Iterator[Statement]:
    for finding in case.analysis.findings:
        if finding.code not in _KNOWN and not finding.withheld:
            yield plainly(case, finding)


def plainly(case: Case, finding: Finding) -> Statement:
    definition = case.analysis.definition(finding)
    return stated(f"{definition.meaning}: {wording.result_text(finding, definition)}", [finding])


def _gardner(case: Case) -> Iterator[Statement]:
    """Doubt is told by part, because three doubtful parts make eight grades."""
    whole, parts = case.reported("gardner"), list(filter(None, map(case.reported, GARDNER_NAMES)))
    if whole:
        others = [f"{GARDNER_NAMES[it.code]} {_marks(it)}" for it in parts if it.alternatives]
        if whole.alternatives and not others:
            others = list(map(str, whole.alternatives))
        text = f"Gardner grade: {whole.value}{confidence(whole)}{doubt(others)}"
        yield stated(text, [whole, *parts], case.on("gardner"), may_be_reworded=True)
        return
    for part in parts:
        others = [str(each) for each in part.alternatives]
        text = f"Gardner {GARDNER_NAMES[part.code]}: {part.value}{confidence(part)}{doubt(others)}"
        yield stated(text, [part], case.on("gardner"), may_be_reworded=True)


def _marks(part: Finding) -> str:
    return "/".join(map(str, part.alternatives))


def _blastulation(case: Case) -> Iterator[Statement]:
    if not (chance := case.reported("blastocyst-probability")):
        return
    basis, seen = case.reported("blastocyst-basis"), case.reported("stage")
    if not (basis and basis.value == "observation"):
        value, *others = map(float, (chance.value or 0, *chance.alternatives))
        extremes = sorted({min(value, *others), max(value, *others)} - {value}) if others else []
        text = f"{'Forecast' if basis else 'Probability'} of blastulation by day 6"
        if _UNEARNED in (chance.note or ""):
            text += " (no better than a base rate)"
        yield stated(f"{text}: {_percent(value)}{doubt([*map(_percent, extremes)])}", [chance])
    elif not (chance.value and seen and seen.value in BLASTOCYSTS):  # Else the stage has said it.
        text = f"Blastulation by day 6: {'seen' if chance.value else 'not seen'}"
        text += ", but uncertain" if chance.alternatives else confidence(chance)
        yield stated(text, [chance])


def _percent(chance: float | str) -> str:
    return wording.confidence_text(float(chance))


def _noted(case: Case, finding: Finding) -> Iterator[Statement]:
    """A note on a flag or on the stage is a warning. Other notes give the method."""
    if finding.note:
        yield stated(case.without_names(finding.note), [finding])
