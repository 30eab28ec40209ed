"""Sets the stage and the division times against the consensus's medians."""

from collections.abc import Iterator

from embryonode.domain.consensus import CHECKS, MEDIANS
from embryonode.domain.embryo import InseminationMethod
from embryonode.domain.stages import BLASTOCYSTS, STAGES
from embryonode.domain.wording import listed, number
from embryonode.rationale.phrases import CLOCK_FLAGS, Case, stated
from embryonode.rationale.statements import Statement
from embryonode.sdk import Finding
from embryonode.sdk.standard import PHASES

_STAGE_AT = {phase.begins: phase.stage for phase in PHASES}
_REACHING = {
    "t2": "2 cells",
    "t4": "4 cells",
    "t8": "8 cells",
    "tM": "morula",
    "tB": "full blastocyst",
}
"""The medians at which the stage changes."""
_AFTER = {"icsi": " after ICSI", "ivf": " after IVF", None: ""}
_ROUNDING_HOURS = 0.5
"""The medians are published in whole hours."""
_NEAR = 0.05
"""Within this share of a median's hours, the stages on both sides of it are equally ordinary."""
_IMPOSSIBLE = 0.5
"""Half the median for t2 is 13 h, which is before the check for pronuclei."""
_FULL_EXPANSION = 3
_END_OF_DAY_5_HOURS = 120
_WIDE_HOURS = 6
"""An interval wider than this is given instead of its value."""
_LEAST_CONFIDENCE = 0.8


def comparisons(case: Case) -> Iterator[Statement]:
    stage = case.reported("stage")
    if any(map(case.reported, CLOCK_FLAGS)) or (stage and stage.value == "empty"):
        return
    timed = [finding for code in MEDIANS if (finding := case.reported(code))]
    if impossible := _impossibly_early(case, stage, timed):
        yield impossible
        return
    if stage and stage.at_hours is None:
        yield _untimed(case, stage)
    elif stage and stage.at_hours is not None:
        verdict, statement = _by_stage(case, stage, stage.at_hours)
        # Times say more than the stage, but an event that has not happened has no time.
        if verdict == "behind" or not timed:
            yield statement
    yield from _by_times(case, timed)


def _impossibly_early(case: Case, stage: Finding | None, timed: list[Finding]) -> Statement | None:
    """A wrong clock would otherwise pass for a fast embryo."""
    latest = {each.code: (_span(each)[1], each) for each in timed}
    if stage and stage.at_hours is not None:
        for event in min(map(_reached, (stage.value, *stage.alternatives)), key=len):
            latest.setdefault(event, (stage.at_hours, stage))
    for event, medians in MEDIANS.items():
        if event in latest and latest[event][0] < _IMPOSSIBLE * min(medians):
            text = (
                f"Check the insemination time: {event} came in under half the consensus median of "
                f"{_median(event, case.specimen.method)} h, so no hour is compared"
            )
            return stated(text, [latest[event][1]], case.on(event))
    return None


def _reached(stage: object) -> list[str]:
    return [e for e in _REACHING if STAGES.index(_STAGE_AT[e]) <= STAGES.index(str(stage))]


def _untimed(case: Case, stage: Finding) -> Statement:
    check = next((each for each in CHECKS if each.stage == stage.value), None)
    if check is None or stage.alternatives:
        text = "Its age is unknown, so it is not compared with the consensus"
        return stated(text, [stage], case.on("hours"))
    text = f"Its age is unknown; the consensus expects this stage at the {check.name} check"
    return stated(text, [stage], case.on(f"stage={stage.value}"))


def _by_stage(case: Case, stage: Finding, hours: float) -> tuple[str, Statement]:
    """Behind or ahead only if that holds for every stage that cannot be excluded."""
    method = case.specimen.method
    due = [e for e in _REACHING if MEDIANS[e].span(method)[1] * (1 + _NEAR) < hours]
    later = [e for e in _REACHING if MEDIANS[e].span(method)[0] * (1 - _NEAR) > hours]
    nearest = min(_REACHING, key=lambda event: abs(MEDIANS[event].span(method)[0] - hours))

    def judged(value: object) -> tuple[str, str]:
        reached = _reached(value)
        if missed := [each for each in due if each not in reached]:
            return "behind", missed[0]
        if early := [each for each in later if each in reached]:
            return "ahead of", early[-1]
        return "consistent with", nearest

    verdicts = [judged(value) for value in _not_excluded(case, stage)]
    verdict = verdicts[0][0]
    # Of the medians that the possible stages miss or beat, the one that all of them do.
    events = sorted((event for _, event in verdicts), key=list(_REACHING).index)
    event = events[-1] if verdict == "behind" else events[0]
    if any(other != verdict for other, _ in verdicts):
        verdict, event = "too uncertain to compare with", nearest
    elif verdict == "consistent with" and hours > _END_OF_DAY_5_HOURS:
        verdict = "seen too late to compare with"
    text = (
        f"The stage is {verdict} the consensus median of {_median(event, method)} h to "
        f"{_REACHING[event]}{_AFTER[method]}"
    )
    is_verdict = not verdict.endswith("compare with")
    return verdict, stated(text, [stage], case.on(event), may_be_reworded=is_verdict)


def _not_excluded(case: Case, stage: Finding) -> Iterator[object]:
    """The Gardner expansion also says whether a blastocyst is full, and may say otherwise."""
    yield from (stage.value, *stage.alternatives)
    expansion = case.reported("gardner-expansion")
    if expansion and expansion.at_hours == stage.at_hours and stage.value in BLASTOCYSTS:
        yield "blastocyst" if int(expansion.value or 0) >= _FULL_EXPANSION else "early-blastocyst"


def _by_times(case: Case, timed: list[Finding]) -> Iterator[Statement]:
    method = case.specimen.method
    groups: dict[str, list[Finding]] = {"Later than": [], "Earlier than": [], "Consistent with": []}
    loose = []
    for finding in timed:
        (early, late), (low, high) = _span(finding), MEDIANS[finding.code].span(method)
        if finding.confidence is not None and finding.confidence < _LEAST_CONFIDENCE:
            loose.append(finding)
        elif early > high + _ROUNDING_HOURS:
            groups["Later than"].append(finding)
        elif late < low - _ROUNDING_HOURS:
            groups["Earlier than"].append(finding)
        elif _is_vague(finding):
            loose.append(finding)
        else:
            groups["Consistent with"].append(finding)
    median = f"the consensus median{_AFTER[method]}"
    for verdict, findings in groups.items():
        if findings:
            by_interval = verdict == "Consistent with"  # Its value alone may be hours away.
            times = ", ".join(_against(each, method, by_interval=by_interval) for each in findings)
            passages = case.on(*(each.code for each in findings))
            yield stated(f"{verdict} {median}: {times}", findings, passages, may_be_reworded=True)
            median = "the median"
    if loose:
        codes = listed([each.code for each in loose], "and")
        if any(groups.values()):
            yield stated(f"Too loosely timed to compare: {codes}", loose)
        else:
            text = f"Too loosely timed to compare with the consensus: {codes}"
            yield stated(text, loose, case.on("medians"))


def _span(finding: Finding) -> tuple[float, float]:
    hours = (finding.value or 0, *finding.alternatives, *(finding.interval or ()))
    return min(map(float, hours)), max(map(float, hours))


def _is_vague(finding: Finding) -> bool:
    early, late = _span(finding)
    return late - early > _WIDE_HOURS or bool(finding.alternatives)


def _against(finding: Finding, method: InseminationMethod | None, *, by_interval: bool) -> str:
    hours = _span(finding) if by_interval or _is_vague(finding) else (float(finding.value or 0),)
    return f"{finding.code} {_ranged(hours)} h (median {_median(finding.code, method)})"


def _median(event: str, method: InseminationMethod | None) -> str:
    return _ranged(MEDIANS[event].span(method))


def _ranged(hours: tuple[float, ...]) -> str:
    return "\N{EN DASH}".join(dict.fromkeys(map(number, hours)))
