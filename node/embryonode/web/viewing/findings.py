"""An analysis in the words and groups that the pages show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from embryonode.domain import consensus, signature_wording, wording
from embryonode.domain.case import Case
from embryonode.domain.caveats import caveat
from embryonode.domain.disagreements import disagreements
from embryonode.domain.explaining import explainable, lead_finding
from embryonode.domain.results import Analysis, Rationale
from embryonode.domain.signature_wording import Standing
from embryonode.domain.stages import BLASTOCYSTS
from embryonode.sdk import Finding
from embryonode.sdk.standard import (
    DURATIONS,
    EVENT_TIMES,
    FLAGS,
    GARDNER_PARTS,
    GRADES,
    SIZES,
    STAGE,
)

SIZE_CODES = {each.code for each in SIZES}
"""Withheld for every embryo of a camera whose pixel size is not known, so no overview has them."""
_ORDER = {each.code: n for n, each in enumerate((STAGE, *FLAGS, *GRADES))}
_EVENTS = [each.code for each in EVENT_TIMES]
_MEASURES = {each.code for each in (*DURATIONS, *SIZES)}
_FLAGS = {each.code for each in FLAGS}
_AUTHORS: dict[Standing | None, str] = {
    None: "",
    "left": "left open",
    "derived": "from signed values",
}
_SHORT_NAMES = {
    "stage": "Stage",
    "gardner": "Gardner",
    "gardner-expansion": "Expansion",
    "gardner-icm": "ICM",
    "gardner-te": "TE",
    "quality": "Quality",
    "video-grade": "Development",
    "blastocyst-probability": "Blastulation by day 6",
}


@dataclass(frozen=True)
class Line:
    finding: Finding
    name: str
    value: str
    others: str
    """The values that cannot be excluded."""
    interval: str
    confidence: str
    author: str
    """What a signer did with it. Empty for a machine's finding that nobody has seen."""
    caveat: str

    @property
    def short_name(self) -> str:
        return _SHORT_NAMES.get(self.finding.code, self.name)

    @property
    def is_flag(self) -> bool:
        return self.finding.code in _FLAGS


@dataclass(frozen=True)
class Timing:
    line: Line
    hours: float
    medians: tuple[float, ...]
    """The consensus's. Two, where they differ by a method that is not known."""


@dataclass(frozen=True)
class Findings:
    lines: list[Line]
    """The stage, flags and grades, and then those of other plugins."""
    timings: list[Timing]
    measures: list[Line]
    withheld: dict[str, list[str]]
    """Names by reason: one reason often withholds every division time."""
    warnings: list[str]

    @property
    def in_brief(self) -> list[Line]:
        """Without the parts of a whole Gardner grade, or a forecast of what has happened."""
        stage = self.line("stage")
        left_out = {"blastocyst-basis"}
        if stage and {stage.finding.value, *stage.finding.alternatives} <= set(BLASTOCYSTS):
            left_out.add("blastocyst-probability")
        if self.line("gardner"):
            left_out |= set(GARDNER_PARTS)
        return [each for each in self.lines if each.finding.code not in left_out]

    def line(self, code: str) -> Line | None:
        return next((each for each in self.lines if each.finding.code == code), None)


def findings_of(case: Case) -> Findings:
    if (analysis := case.analysis) is None:
        return Findings([], [], [], {}, [])
    withheld, answered = defaultdict(list), {}
    for each in sorted(analysis.findings, key=lambda it: _ORDER.get(it.code, len(_ORDER))):
        if each.withheld:
            name = each.code if each.code in _EVENTS else analysis.definition(each).meaning
            withheld[each.withheld].append(name)
        else:
            answered[each.code] = _line(case, analysis, each)
    timings = [_timing(case, answered.pop(code)) for code in _EVENTS if code in answered]
    return Findings(
        lines=[line for code, line in answered.items() if code not in _MEASURES],
        timings=timings,
        measures=[line for code, line in answered.items() if code in _MEASURES],
        withheld=dict(withheld),
        warnings=warnings_of(analysis),
    )


def warnings_of(analysis: Analysis) -> list[str]:
    return [*disagreements(analysis), *wording.problems(analysis)]


def explainable_names(case: Case) -> dict[str, str]:
    """By code, the most telling first. LIME explains a report's findings."""
    if case.report is None or case.expired:
        return {}
    analysis = case.report.analysis
    return {
        each.code: analysis.definition(each).meaning
        for each in sorted(explainable(analysis), key=lambda it: it != lead_finding(analysis))
        if analysis.definition(each).choices and each.code not in _FLAGS
    }


def cited(paragraph: str, rationale: Rationale) -> Iterator[tuple[str, int | None]]:
    """Stretches of text, each with the number of the citation that follows it."""
    numbers = {f"[{each.id}]": n for n, each in enumerate(rationale.citations, start=1)}
    for part in re.split(r"(\[[^][]*\])", paragraph):
        yield ("", numbers[part]) if part in numbers else (part, None)


def _line(case: Case, analysis: Analysis, finding: Finding) -> Line:
    assert finding.value is not None
    definition = analysis.definition(finding)
    others = [
        str(each) if finding.code == "gardner-expansion" else wording.value_text(each, definition)
        for each in finding.alternatives
    ]
    standing = signature_wording.standing(case.review, finding)
    return Line(
        finding,
        name=definition.meaning,
        value=wording.value_text(finding.value, definition),
        others=wording.listed(others, "or"),
        interval=wording.interval_text(finding.interval, definition) if finding.interval else "",
        confidence=""
        if finding.confidence is None
        else wording.confidence_text(finding.confidence),
        author=_AUTHORS.get(standing, str(standing)),
        caveat=caveat(finding),
    )


def _timing(case: Case, line: Line) -> Timing:
    median = consensus.MEDIANS.get(line.finding.code)
    method = case.specimen.method if case.specimen else None
    medians = sorted(set(median.span(method))) if median else ()
    return Timing(line, float(line.finding.value or 0), tuple(medians))
