"""Signed reports and withdrawals to render and deliver."""

from datetime import UTC, timedelta

from embryonode.domain.cohort import Member
from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.review import BY_A_PERSON, Review, Reviewer, Verdict
from embryonode.domain.withdrawal import Withdrawal, Withdrawn
from embryonode.report.attachments import attachments_of
from embryonode.report.versions import issue, reference_to
from tests.report.samples import PATIENT, analysis_of, found, report_of, stack_at
from tests.report.summaries import DISH, report_for, reported, summary_of

ADA = Reviewer(account="ada", name="Ada Okafor", organisation="Riverside Fertility")
HOSTILE = Reviewer(account="a\\\x07", name="<b>x^y=z\\ ![](u) " + "é" * 90 + "\n")
GRADED = (
    found("stage", "blastocyst", confidence=0.9, at_hours=44.0, evidence=(2,)),
    found("gardner-icm", "B", confidence=0.7, evidence=(2,)),
    found("gardner-te", withheld="The microscope is unfamiliar."),
    found("quality", "good", alternatives=("poor",)),
    found("stage-reversal", "seen"),
    found("t2", 25.8, interval=(25.5, 26.0), evidence=(1,)),
)
ENTRIES = {"gardner-icm": "D", "gardner-te": "A", "stage-reversal": None, "t2": 26.0}


def following(report, analysis=None, *, specimen=None, **fields):
    """The next version, on the same images."""
    stacks = tuple(report.key_stacks.get(index, report.newest_stack) for index in range(3))
    return issue(
        EmbryoRecord(specimen=specimen or report.specimen, stacks=stacks),
        analysis or report.analysis,
        report.rationale,
        version=report.version + 1,
        issued_at=report.issued_at + timedelta(hours=1),
        **{"predecessor": report, "assessment": report.assessment} | fields,
    )


def signed(report, entries=(), *, by=ADA, comment="", at=None):
    """`entries` has a value for each code that is changed, or None to remove it."""
    machine = report.review.machine if report.review else report.analysis.findings
    findings, entries = {each.code: each for each in machine}, dict(entries)
    actions = {e.code: "confirmed" for e in machine if not (e.withheld or e.alternatives)}
    for code, value in entries.items():
        said = findings.get(code)
        actions[code] = "corrected" if said and not said.withheld else "filled-in"
        findings[code] = value and found(code, value, plugin=BY_A_PERSON)
        if value is None:
            actions[code] = "removed"
    review = Review(
        reviewer=by,
        signed_at=at or report.issued_at + timedelta(hours=1),
        comment=comment,
        machine=machine,
        verdicts=tuple(Verdict(code=code, action=action) for code, action in actions.items()),
        amends=report.review is not None,
    )
    return following(report, analysis_of([*filter(None, findings.values())]), review=review)


def graded(**fields):
    return report_of(analysis_of(GRADED), **fields)


def reassigned(patient_id):
    """Its images still lie in the first patient's study."""
    stacks = []
    for stack in (stack_at(index, 44) for index in range(3)):
        planes = tuple(each.model_copy(update={"misfiled": True}) for each in stack.planes)
        stacks.append(stack.model_copy(update={"planes": planes}))
    return graded(stacks=stacks, patient=PATIENT.model_copy(update={"id": patient_id}))


def awkward_signatures():
    usual = signed(graded(), ENTRIES, comment="Collapsed once.\nRe-expanded by 120 h.")
    at = usual.issued_at.astimezone(UTC)
    return {
        "usual": usual,
        "hostile-amendment": signed(usual, by=HOSTILE, comment="<script>\x00\\ " * 300, at=at),
        "carried-on": following(usual, analysis_of(usual.analysis.findings[-1:]), assessment=2),
    }


def signed_summary(count, **fields):
    """The summary of a dish whose first `count` embryos are signed, and their reports."""
    reports = [signed(report_for(each)) for each in DISH[:count]]
    members = [
        Member(specimen=r.specimen, analysis=r.analysis, report=reference_to(r), signed=True)
        for r in reports
    ]
    return summary_of([*members, *map(reported, DISH[count:])], **fields), reports


def withdrawal_of(*documents, cause="retraction", by=ADA):
    return Withdrawal(
        uid=derived_uid("withdrawal", *(each.uid for each in documents)),
        issued_at=documents[-1].issued_at + timedelta(minutes=30),
        by=by,
        cause=cause,
        reason="It is Mrs Lindqvist's.",
        items=tuple(Withdrawn(document=d, attachments=attachments_of(d)) for d in documents),
    )
