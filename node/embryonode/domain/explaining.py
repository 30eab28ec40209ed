"""Which of an embryo's findings is worth the cost of an explanation, and on which images."""

from embryonode.domain.embryo import EmbryoRecord
from embryonode.domain.results import Analysis, Report
from embryonode.sdk import STANDARD_FINDINGS, Finding

_GRADES = ("quality", "gardner-icm", "gardner-te", "gardner-expansion")


def explainable(analysis: Analysis) -> list[Finding]:
    """Never a value that a person gave, nor one whose analyser offers no batch prediction."""
    able = {run.name for run in analysis.plugins if run.can_be_explained}
    machines = (each for each in analysis.findings if each.plugin in able)
    return [each for each in machines if each.value is not None and each.evidence]


def lead_finding(analysis: Analysis) -> Finding | None:
    """The most specific that is uncertain or, if none is, the most specific of all."""
    standard = {each.code for each in STANDARD_FINDINGS}
    added = [
        each.code for each in analysis.definitions if each.code not in standard and each.choices
    ]
    order = [*_GRADES, *added, "stage"]
    return min(
        (each for each in explainable(analysis) if each.code in order),
        key=lambda each: (not each.alternatives, order.index(each.code)),
        default=None,
    )


def key_record(report: Report) -> tuple[EmbryoRecord, Analysis]:
    """The images that a report cites, in order, and its analysis renumbered to fit them.

    Images that came since may have shifted the numbers of the embryo's own time points.
    """
    numbers = {old: new for new, old in enumerate(sorted(report.key_stacks))}
    findings = tuple(
        each.model_copy(
            update={
                "evidence": tuple(numbers[at] for at in each.evidence if at in numbers),
                "weights": (),
            }
        )
        for each in report.analysis.findings
    )
    stacks = tuple(report.key_stacks[old] for old in numbers) or (report.newest_stack,)
    analysis = report.analysis.model_copy(update={"findings": findings})
    return EmbryoRecord(specimen=report.specimen, stacks=stacks), analysis
