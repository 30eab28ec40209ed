"""Which of an embryo's versions its cohort is ranked by."""

from embryonode.domain.cohort import Member
from embryonode.domain.history import History
from embryonode.domain.results import Report
from embryonode.ranking.criteria import SAME_AGE_HOURS
from embryonode.ranking.remarks import described
from embryonode.report.versions import reference_to
from embryonode.sdk import Facts


def member_of(history: History, facts: Facts) -> Member:
    """Its newest, unless that is the machine's view of what a person has just signed.

    `facts` may have been entered since either.
    """
    latest, signed = history.latest, history.signed
    assert latest
    report = signed if signed and _is_of_the_same_check(signed, latest) else latest
    earlier = None
    if signed and not report.review:
        without_facts = signed.specimen.model_copy(update={"facts": Facts()})
        earlier = described(Member(specimen=without_facts, analysis=signed.analysis))
    return Member(
        specimen=latest.specimen.model_copy(update={"facts": facts}),
        analysis=report.analysis,
        report=reference_to(report),
        signed=bool(report.review) and facts == report.specimen.facts,
        signed_earlier=earlier,
    )


def _is_of_the_same_check(signed: Report, latest: Report) -> bool:
    """A recording that runs on for an hour must not hand its rank back to the machine."""
    then, now = (each.newest_stack.hours_post_insemination for each in (signed, latest))
    if signed.review is None or then is None or now is None or now - then > SAME_AGE_HOURS:
        return False
    stage = latest.analysis.finding("stage")
    known = (signed.analysis.finding("stage"), signed.review.machine_finding("stage"))
    return stage is None or any(each and each.value == stage.value for each in known)
