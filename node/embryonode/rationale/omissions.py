"""States what was withheld and why, and the limits of the rest."""

import re
from collections.abc import Iterator, Sequence

from embryonode.rationale.phrases import GARDNER_NAMES, Case, lower, stated
from embryonode.rationale.statements import Statement
from embryonode.sdk import Finding
from embryonode.sdk.standard import EVENT_TIMES

_SHARED_CAUSES = {
    r"Give the insemination time or start hour\.$": "The hours post insemination are not known.",
    r"\bThe (last )?(image|microscope) is unlike th": "The images are unlike the training images.",
    r"^No image is near t\d or t\d\.$": "The images are too far apart.",
    r"table needs:( [^;(]+\(not entered\)[;.])+$": "It needs the laboratory's entries.",
}
"""Built-in plugins word these at length, each in its own way."""
_ADVICE = re.compile(r"(?<=\.) (Assess|Check|Give|Grade|Judge|Take|Train) [^.]*\.$")
_EVENTS = [each.code for each in EVENT_TIMES]
_BETWEEN = {"cc2": ("t2", "t3"), "s2": ("t3", "t4")}
_NAMES = {code: code for code in (*_EVENTS, *_BETWEEN, "stage", "diameter", "area", "quality")} | {
    "gardner": "Gardner grade",
    **GARDNER_NAMES,
    "video-grade": "grade of development",
    "blastocyst-probability": "forecast",
    "tSB-forecast": "tSB forecast",
    "well-emptied": "time at which the well emptied",
}
_PAIRS = {("diameter", "area"): "size", ("forecast", "tSB forecast"): "forecasts"}


def withheld(case: Case) -> Iterator[Statement]:
    """One statement for each cause. A built-in plugin's advice is in the report's table."""
    reasons = {each.code: each.withheld for each in case.analysis.findings if each.withheld}
    groups: dict[str, list[Finding]] = {}
    for finding in case.analysis.findings:
        if finding.withheld:
            groups.setdefault(_cause(case, finding, reasons), []).append(finding)
    for cause, findings in groups.items():
        yield stated(f"Withheld ({', '.join(_names(case, findings))}): {cause}", findings)


def _cause(case: Case, finding: Finding, reasons: dict[str, str]) -> str:
    # A duration is withheld because one of its ends was, and a whole grade because a part was.
    own = reasons[finding.code]
    ends = [reasons[code] for code in _BETWEEN.get(finding.code, ()) if code in reasons]
    shorter = [each for each in reasons.values() if own.endswith(f". {each}")]
    reason = (*ends, *shorter, own)[0]
    if finding.code not in _NAMES:
        return case.without_names(reason)
    for pattern, cause in _SHARED_CAUSES.items():
        if re.search(pattern, reason):
            return cause
    return _ADVICE.sub("", case.without_names(reason))


def _names(case: Case, findings: Sequence[Finding]) -> list[str]:
    codes = [each.code for each in findings]
    names = [_NAMES.get(f.code) or lower(case.analysis.definition(f).meaning) for f in findings]
    for (one, other), both in _PAIRS.items():
        if one in names and other in names:
            names = [both if name == one else name for name in names if name != other]
    events = [code for code in _EVENTS if code in codes]
    first = _EVENTS.index(events[0]) if events else 0
    if len(events) > 2 and events == _EVENTS[first : first + len(events)]:
        return [f"{events[0]} to {events[-1]}", *(each for each in names if each not in events)]
    return names


def limits(case: Case, *, compared: bool) -> Iterator[Statement]:
    analysis = case.analysis
    if skipped := len(analysis.skipped):
        yield stated(f"{skipped} {'image' if skipped == 1 else 'images'} could not be used")
    reported = [each for each in analysis.findings if not each.withheld]
    bearing = (
        limit
        for run in analysis.plugins
        for limit in run.limits
        if _bears_on(limit, [each for each in reported if each.plugin == run.name])
    )
    yield from map(stated, dict.fromkeys(bearing))
    if compared:
        yield stated("Medians are not normal limits, and no clinical outcome is predicted")
    elif reported and not analysis.shows_no_embryo:
        yield stated("No clinical outcome is predicted")


def _bears_on(limit: str, findings: Sequence[Finding]) -> bool:
    """A limit that says what a grade is "(reported as B)" matters only where B is possible."""
    possible = {str(value) for each in findings for value in (each.value, *each.alternatives)}
    stand_ins = re.findall(r"\(reported as (\w+)\)", limit)
    return bool(possible & set(stand_ins) if stand_ins else possible)
