"""Which of an embryo's versions its cohort is ranked by."""

from embryonode.domain.cohort import Member
from embryonode.domain.embryo import FocalStack
from embryonode.domain.history import History
from embryonode.domain.results import Analysis, Report
from embryonode.ranking.criteria import SAME_AGE_HOURS
from embryonode.ranking.evidence import Evidence
from embryonode.ranking.remarks import described
from embryonode.report.versions import reference_to
from embryonode.sdk import Facts


def member_of(history: History, facts: Facts) -> Member:
    """Its newest, unless that is the machine's view of what a person has just signed.

    `facts` may have been entered since either.
    """
    latest, signed = history.latest, history.signed
    assert latest
    holds = signed and is_of_the_same_check(signed, latest.analysis, latest.newest_stack)
    report = signed if signed and holds else latest
    return Member(
        specimen=latest.specimen.model_copy(update={"facts": facts}),
        analysis=report.analysis,
        report=reference_to(report),
        signed=bool(report.review) and facts == report.specimen.facts,
        signed_earlier=in_brief(signed) if signed and not report.review else None,
    )


def in_brief(signed: Report) -> str:
    without_facts = signed.specimen.model_copy(update={"facts": Facts()})
    return described(Evidence.of(Member(specimen=without_facts, analysis=signed.analysis)))


def is_of_the_same_check(signed: Report, analysis: Analysis, newest: FocalStack) -> bool:
    """A recording that runs on for an hour must not hand its rank back to the machine."""
    then, now = (each.hours_post_insemination for each in (signed.newest_stack, newest))
    if signed.review is None or then is None or now is None or now - then > SAME_AGE_HOURS:
        return False
    stage = analysis.finding("stage")
    known = (signed.analysis.finding("stage"), signed.review.machine_finding("stage"))
    return stage is None or any(each and each.value == stage.value for each in known)
