"""Pieces that the statements of a rationale share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from embryonode.domain import wording
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Analysis
from embryonode.rationale.corpus import Passage
from embryonode.rationale.statements import Statement
from embryonode.sdk import Finding

CLOCK_FLAGS = ("stage-reversal", "implausible-timing")
"""After one of these, no hour can be trusted."""
GARDNER_NAMES = {"gardner-expansion": "expansion", "gardner-icm": "ICM", "gardner-te": "TE"}


@dataclass(frozen=True)
class Case:
    """An embryo's results, with the built-in passages that were retrieved for them."""

    analysis: Analysis
    specimen: Specimen
    passages: Sequence[Passage]

    def reported(self, code: str) -> Finding | None:
        finding = self.analysis.finding(code)
        return finding if finding and not finding.withheld else None

    def on(self, *topics: str) -> tuple[Passage, ...]:
        """The nearest passage on each topic that has one."""
        nearest = (next((p for p in self.passages if each in p.about), None) for each in topics)
        return tuple(dict.fromkeys(filter(None, nearest)))

    def without_names(self, text: str) -> str:
        """A plugin may repeat why an image was skipped, and that holds the sender's file name."""
        for image in self.analysis.skipped:
            text = text.replace(image.reason, "") if image.name in image.reason else text
        return text.strip() or "An image could not be read."

    def value(self, finding: Finding) -> str:
        """Such as "4 cells at 44 h (confidence 60%); uncertain, possibly 3 cells"."""
        definition = self.analysis.definition(finding)
        value, *others = (
            lower(wording.value_text(each, definition))
            for each in (finding.value, *finding.alternatives)
            if each is not None
        )
        if finding.code == "stage" and finding.at_hours is not None:
            value += f" at {wording.number(finding.at_hours)} h"
        return value + confidence(finding) + doubt(others)


def confidence(finding: Finding) -> str:
    if finding.confidence is None:
        return ""
    return f" (confidence {wording.confidence_text(finding.confidence)})"


def doubt(others: Sequence[str]) -> str:
    return f"; uncertain, possibly {wording.listed(others, 'or')}" if others else ""


def lower(text: str) -> str:
    """For the middle of a sentence. Grades and abbreviations keep their capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def stated(
    text: str,
    findings: Iterable[Finding] = (),
    passages: Sequence[Passage] = (),
    *,
    may_be_reworded: bool = False,
) -> Statement:
    """A sentence that ends with the marks of the passages that it cites."""
    marks = "".join(f" [{each}]" for each in dict.fromkeys(p.citation.id for p in passages))
    text = wording.sentence(text.removesuffix(".") + marks)
    return Statement(text, tuple(findings), tuple(passages), may_be_reworded)
