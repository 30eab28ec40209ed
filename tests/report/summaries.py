"""Cohort summaries to render and deliver."""

from datetime import timedelta

from embryonode.domain.cohort import Member
from embryonode.domain.embryo import Study
from embryonode.report.versions import issue_summary, reference_to
from tests.ranking.members import blastocyst, ranked
from tests.report.samples import INSEMINATED_AT, found, report_of, specimen_of, stack_at

DISH = (
    blastocyst("E1", pronuclei=2),
    blastocyst("E2"),
    blastocyst("E3", "4AA", 130, found("quality", "poor", plugin="acme"), pronuclei=2),
    blastocyst("E4", pronuclei=3),
)


def report_for(one, **fields):
    return report_of(one.analysis, **dict(one.specimen) | fields)


def reported(one, **fields):
    report = report_for(one, **fields)
    return Member(specimen=report.specimen, analysis=one.analysis, report=reference_to(report))


def summary_of(members=None, *, after=None):
    members = map(reported, DISH) if members is None else members
    issued_at = INSEMINATED_AT + timedelta(days=6 + (after.version if after else 0))
    return issue_summary(ranked(*members), issued_at=issued_at, predecessor=after)


def awkward_summaries():
    elsewhere = [stack_at(n, 116, study=Study(uid="2.25.101")) for n in range(3)]
    odd = [
        reported(DISH[0], identifier="é\\\x07" * 40, simulated=True, patient=None),
        reported(DISH[1], stacks=elsewhere, simulated=True, patient=None),
        Member(specimen=specimen_of(patient=None), obstacle="Its analysis\nfailed."),
    ]
    return {
        "usual": summary_of(),
        "two-studies-and-no-patient": summary_of(odd),
        "nothing-left": summary_of([], after=summary_of()),
    }
