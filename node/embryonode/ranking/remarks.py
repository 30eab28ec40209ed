"""What is said of each embryo beside its rank: a description, flags, or why it has no rank."""

from collections.abc import Iterator

from embryonode.domain import wording
from embryonode.domain.cohort import Member
from embryonode.domain.disagreements import disagreements
from embryonode.ranking.criteria import CRITERIA
from embryonode.ranking.evidence import CONTRADICTIONS, FULL, Evidence
from embryonode.ranking.settings import CohortSettings

NOT_CHECKED = "Fertilisation was not checked: no pronuclei were entered."
_CHECK_THE_CLOCK = "Check the insemination time, and that the images show one embryo, in order."
_LAGGING_HOURS = 12
_GRADES = {"quality": "quality", "video-grade": "development"}
_PARTS = {"gardner-expansion": "expansion", "gardner-icm": "ICM", "gardner-te": "TE"}


def why_unranked(evidence: Evidence, settings: CohortSettings) -> str | None:
    member, facts = evidence.member, evidence.facts
    entered = []
    if facts.fate in ("transferred", "discarded", "excluded"):
        entered.append(f"The laboratory has {facts.fate} it.")
    if (facts.pronuclei or 0) >= 3:
        entered.append(f"It was abnormally fertilised ({facts.pronuclei}PN).")
    if facts.genetic_test == "aneuploid" and not settings.rank_aneuploid:
        entered.append("Its genetic test was entered as aneuploid.")
    if parts := [name for code, name in _PARTS.items() if evidence.value(code) == "D"]:
        entered.append(f"Grade D ({' and '.join(parts)}) marks it as not viable.")
    if entered or member.analysis is None:
        return " ".join(entered) or member.obstacle or "It has not been analysed."
    # Without a stage, a good grade on day 3 could put an embryo above a blastocyst.
    if not evidence.stages:
        return f"There is nothing to rank it by. {_no_stage(member)}"
    if not any(
        not CRITERIA[name].entered and CRITERIA[name].read(evidence) for name in settings.order
    ):
        return "There is nothing to rank it by. No criterion has a finding for it."
    return None


def _no_stage(member: Member) -> str:
    stage = member.analysis.finding("stage") if member.analysis else None
    if stage is None or member.analysis is None:
        return "Its stage was not assessed."
    if stage.value == "empty":
        return "The well is empty."
    result = wording.result_text(stage, member.analysis.definition(stage))
    return wording.sentence(f"Its stage is {result}")


def described(evidence: Evidence) -> str:
    parts = []
    if evidence.stages:
        parts.append(evidence.stage_text)
        if day := CRITERIA["blastulation-day"].read(evidence):
            parts.append(day.text)
    grades = ({"gardner": "Gardner"} if evidence.value("gardner") else _PARTS) | _GRADES
    parts += [f"{name} {value}" for code, name in grades.items() if (value := evidence.text(code))]
    found = ", ".join(parts)
    entered = wording.facts_text(evidence.facts)
    return " ".join(filter(None, (found and f"{found[0].upper()}{found[1:]}.", entered)))


def flags(evidence: Evidence, *, ranked: bool, newest_hours: float | None) -> Iterator[str]:
    member, pronuclei = evidence.member, evidence.facts.pronuclei
    if ranked and pronuclei is None:
        yield NOT_CHECKED
    elif ranked and pronuclei != 2:
        yield f"Normal fertilisation was not seen ({pronuclei}PN)."
    if member.signed_earlier:
        yield f"Its newest images are not reviewed. Signed earlier: {member.signed_earlier}"
    if member.analysis:
        yield from disagreements(member.analysis)
        yield from (wording.failure_text(run) for run in member.analysis.plugins if run.failure)
    for code, contradiction in CONTRADICTIONS.items():
        if code in evidence.findings:
            yield f"{contradiction}, so no day or time of it is used. {_CHECK_THE_CLOCK}"
    if ranked and evidence.value("stage") is None:
        yield _no_stage(member)
    emptied = evidence.value("well-emptied")
    if ranked and emptied and evidence.facts.fate in (None, "culture"):
        yield f"Its well was empty at {wording.number(float(emptied))} h. Enter its fate."
    hours = last_seen_hours(evidence)
    lags = hours is not None and newest_hours is not None and newest_hours - hours > _LAGGING_HOURS
    if ranked and lags and evidence.stages != (FULL,):
        yield (
            f"Last seen at {wording.number(hours or 0)} h, and others at up to "
            f"{wording.number(newest_hours or 0)} h. It may have developed since."
        )


def last_seen_hours(evidence: Evidence) -> float | None:
    stage = evidence.findings.get("stage")
    return stage.at_hours if stage and stage.value != "empty" else None
